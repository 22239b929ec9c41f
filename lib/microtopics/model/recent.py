"""The latest posts, among which new topics are looked for.

Each has the `topic` in which the model counts it, or null if it waits, and the `run` since which that is so.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from microtopics.model.documents import flags, groups
from microtopics.model.labels import Labeller
from microtopics.model.topic_model import TopicModel

MOST_RECENT = 5_000  # posts; every refresh reads and scores them all
_DAYS_MOVABLE = 14  # a counted post that is older than the new ones by more belongs to no new story
_STRAY_SHARE = 0.05  # of the new posts may be much older than the rest


class Recent(NamedTuple):
    """Posts, the latest first, and their documents."""

    posts: pa.Table
    owners: np.ndarray
    """Each post's document."""
    firsts: np.ndarray
    """Each document's first post."""

    @staticmethod
    def of(model: TopicModel, new: pa.Table, earlier: pa.Table | None, run: int) -> "Recent":
        posts = _with_state(new, np.full(len(new), -1), np.full(len(new), run))
        if earlier is not None:
            posts = pa.concat_tables(
                [posts, _movable(model, earlier, new).select(posts.column_names)], promote_options="permissive"
            )
        posts = posts.sort_by([("run", "descending"), ("day", "descending"), ("place", "ascending")])
        # Posts that were counted together stay one document, and a new reply joins a thread that waits.
        counted_in = np.where(numbers(posts["topic"]) < 0, 0, numbers(posts["run"])).astype(np.int64)
        keys = counted_in * len(posts) + groups(posts["document"])
        _, firsts, owners = np.unique(keys, return_index=True, return_inverse=True)
        return Recent(posts, owners, firsts)

    @property
    def since(self) -> np.ndarray:
        """Each document's `run`."""
        return numbers(self.posts["run"])[self.firsts]

    @property
    def have_room(self) -> np.ndarray:
        """The documents that are within the bound."""
        order, within = self.firsts.argsort(), np.zeros(len(self.firsts), bool)
        within[order] = np.bincount(self.owners)[order].cumsum() <= MOST_RECENT
        return within

    def columns(self, model: TopicModel, topics: pa.ChunkedArray) -> np.ndarray:
        """Each document's column in the model, or -1, from its posts' topics."""
        return numbers(pc.index_in(topics, pa.array(model.topic_ids, pa.int32())))[self.firsts]

    def judged(self, model: TopicModel, labels: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        """Each document's nearest column, and whether most of its posts fit, by the labels of some posts."""
        labels = labels.take(pc.index_in(self.posts["id"], labels["id"]))
        fits = np.bincount(self.owners, flags(labels, "fits")) > np.bincount(self.owners) / 2
        return self.columns(model, labels["topic"]), fits

    def of_documents(self, chosen: np.ndarray) -> pa.Table:
        return self.posts.filter(chosen[self.owners])

    def restated(self, topics: np.ndarray, since: np.ndarray) -> "Recent":
        """With each document's new topic, or -1, and run."""
        return self._replace(
            posts=_with_state(self.posts.drop_columns(["topic", "run"]), topics[self.owners], since[self.owners])
        )


def labelled(labeller: Labeller, posts: pa.Table) -> pa.Table:
    """Labelling reads a post with its `thread`, whatever its `document` in training."""
    posts = posts.drop_columns(["document", "hashtag_terms"]).rename_columns({"thread": "document"})
    return labeller.label(posts.sort_by("place"))


def numbers(column: pa.ChunkedArray) -> np.ndarray:
    return column.fill_null(-1).to_numpy()


def _movable(model: TopicModel, posts: pa.Table, new: pa.Table) -> pa.Table:
    """Those that wait, and those that a new topic might still take from their old one."""
    is_current = np.isin(numbers(posts["topic"]), model.topic_ids)
    if (first := pc.quantile(new["day"].cast(pa.int32()), _STRAY_SHARE)[0].as_py()) is not None:
        is_current &= posts["day"].cast(pa.int32()).fill_null(int(first)).to_numpy() >= first - _DAYS_MOVABLE
    return posts.filter(is_current | (numbers(posts["topic"]) < 0))


def _with_state(posts: pa.Table, topics: np.ndarray, runs: np.ndarray) -> pa.Table:
    posts = posts.append_column("topic", pa.array(topics, pa.int32(), mask=topics < 0))
    return posts.append_column("run", pa.array(runs, pa.int32()))
