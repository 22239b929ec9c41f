"""The tables as a run will leave them. Nothing here reaches the store."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from microtopics import schemas

# In the order of publishing: a dashboard that reads the latest versions never meets a topic that is not there.
WAVES = (
    {
        "posts": schemas.POSTS,
        "hashtag_terms": schemas.HASHTAG_TERMS,
        "topics": schemas.TOPICS,
        "rejects": schemas.REJECTS,
        "deletions": schemas.DELETIONS,
        "words": schemas.WORDS,
        "pages": schemas.PAGES,
        "url_terms": schemas.URL_TERMS,
        "url_variance": schemas.URL_VARIANCE,
        "hashtag_days": schemas.HASHTAG_DAYS,
        "hashtag_recency": schemas.HASHTAG_RECENCY,
        "post_entities": schemas.POST_ENTITIES,
        "page_entities": schemas.PAGE_ENTITIES,
        "entity_names": schemas.ENTITY_NAMES,
        "thread_posts": schemas.THREAD_POSTS,
    },
    {
        "post_topics": schemas.POST_TOPICS,
        "topic_terms": schemas.TOPIC_TERMS,
        "topic_days": schemas.TOPIC_DAYS,
        "thread_topics": schemas.THREAD_TOPICS,
    },
)
SCHEMAS = {name: schema for wave in WAVES for name, schema in wave.items()}


@dataclass(frozen=True)
class Change:
    rows: DataFrame
    whole: bool
    stale: DataFrame | None = None
    within: str | None = None


class Draft:
    def __init__(self, spark: SparkSession, read_stored: Callable[[str], DataFrame] | None = None) -> None:
        self.is_first = read_stored is None
        self._read_stored = cache(read_stored or (lambda name: schemas.empty(spark, SCHEMAS[name])))
        self._restated: dict[str, DataFrame] = {}
        self.changes: dict[str, Change] = {}

    def stored(self, name: str) -> DataFrame:
        """The table as the last finished run left it."""
        return self._restated[name] if name in self._restated else self._read_stored(name)

    def restate(self, name: str, rows: DataFrame) -> None:
        """Go on as if the last run had left these rows. A migration does this before any stage."""
        self._restated[name] = schemas.conform(rows, SCHEMAS[name])

    def is_rewritten(self, name: str) -> bool:
        return self.is_first or name in self._restated or (name in self.changes and self.changes[name].whole)

    def read(self, name: str) -> DataFrame:
        """The table with this run's change."""
        change = self.changes.get(name)
        if change is None:
            return self.stored(name)
        if change.whole:
            return change.rows
        kept = self.stored(name)
        if change.stale is not None:
            stale = change.stale.toDF(*(f"stale_{key}" for key in change.stale.columns))
            matches = [F.col(key).eqNullSafe(F.col(f"stale_{key}")) for key in change.stale.columns]
            kept = kept.join(stale, matches, "left_anti")
        return kept.unionByName(change.rows)

    def replace(self, name: str, rows: DataFrame) -> None:
        self.changes[name] = Change(schemas.conform(rows, SCHEMAS[name]), whole=True)

    def update(self, name: str, rows: DataFrame, stale: DataFrame | None = None, within: str | None = None) -> None:
        """Add `rows`, in place of the stored rows that equal a row of `stale` in all its columns.

        `within` is an SQL condition on `stored` that all those rows meet; it spares Delta the other files.
        """
        self.changes[name] = Change(schemas.conform(rows, SCHEMAS[name]), self.is_first, stale, within)
