"""What the stages of one run share."""

import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from microtopics import schemas
from microtopics.config import Config
from microtopics.distributed.meaning import Meaning
from microtopics.engine.frames import Hold, hold_in_memory
from microtopics.enrichment.repeats import first_copies
from microtopics.model.topic_model import TopicModel
from microtopics.progress import Progress, silent
from microtopics.store.draft import Draft


@dataclass
class Work:
    """A stage works on what arrived, or on everything if `redo` names it. In a first run everything arrives."""

    spark: SparkSession
    config: Config
    draft: Draft
    hold: Hold = hold_in_memory
    progress: Progress = silent
    exchange: str | None = None
    run: int = 1
    redo: frozenset[str] = frozenset()
    holds: set[str] = field(default_factory=set)
    """What the store has ever held (hashtags, threads, pages, ...), to skip the work for the rest."""
    counts: Counter[str] = field(default_factory=Counter)
    seconds: dict[str, float] = field(default_factory=dict)
    started: float = field(default_factory=time.perf_counter)
    notes: dict[str, Any] = field(default_factory=dict)
    model: TopicModel | None = None
    meaning: Meaning = field(default_factory=Meaning)
    thread_topics: dict[str, Any] | None = None
    """The `topics` and `seed`, if any, that `microtopics threads` was last given. None if it never ran."""
    given_pages: DataFrame | None = None

    new: DataFrame = field(init=False)
    """The posts that are new or edited."""
    removed: DataFrame = field(init=False)
    """The stored posts that are deleted or replaced."""
    members: DataFrame | None = None
    """All posts of the threads that `new` and `removed` touch."""
    touched: DataFrame | None = None
    """The ids of the stored posts that were in those threads."""
    new_pages: DataFrame | None = None
    stale_pages: DataFrame | None = None
    """The `url` of each page that `new_pages` replace, or that only a removed post's link card gave."""
    chatter: DataFrame | None = None

    def __post_init__(self) -> None:
        self.new = self.removed = schemas.empty(self.spark, schemas.POSTS)
        self._first_copies: DataFrame | None = None
        self._lock = threading.Lock()

    def first_copies(self) -> DataFrame:
        with self._lock:  # stages that run side by side both ask
            if self._first_copies is None:
                self._first_copies = self.hold(first_copies(self.draft.read("posts")))
            return self._first_copies

    @property
    def posts_changed(self) -> bool:
        return bool(self.counts["posts"] or self.counts["removed"])

    def with_their_threads(self) -> DataFrame:
        """The new posts, and the older ones of the threads that changed."""
        if self.members is None:
            return self.new
        return self.new.unionByName(self.members.join(self.new, "id", "left_anti"))

    def with_removed(self, ids: DataFrame | None = None) -> DataFrame | None:
        """The stale ids of a table with rows per post: these, and those of the removed posts."""
        if not self.counts["removed"]:
            return ids
        return self.removed.select("id") if ids is None else self.removed.select("id").union(ids)
