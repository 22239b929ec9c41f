"""Topics for posts, from a fitted model."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import special

from microtopics.inference import facets, weights
from microtopics.inference.documents import features, flags, groups, pool, renumber
from microtopics.inference.model import TopicModel
from microtopics.inference.settings import ModelSettings

NEXT_TOPICS = 3
NOTHING_KNOWN = "the model knows none of its words, pages, author or day"
# The chance that a reply leaves its thread's topic, if cleaning kept it and if not.
_STRAYING_KEPT, _STRAYING_OFF_TOPIC = 1e-4, 0.05


class Labeller(NamedTuple):
    """All that a partition needs of the model."""

    settings: ModelSettings
    vocabulary: pa.Array
    evidence: np.ndarray
    shares: np.ndarray
    temperature: float
    topic_ids: np.ndarray
    days: np.ndarray

    @staticmethod
    def of(model: TopicModel) -> "Labeller":
        table, shares, days = weights.evidence(model), weights.shares(model), model.day_counts()[0]
        return Labeller(
            model.settings, model.vocabulary, table, shares, model.temperature, model.topic_ids, days
        )

    def label(self, posts: pa.Table, vectors: bool = False) -> pa.Table:
        """POST_TOPICS for posts among which every thread, named by `document`, is whole."""
        everyone = np.ones(len(posts), bool)
        keys, counts = features(self._within_range(posts), self.settings, everyone, everyone)
        is_reply, kept, threads = flags(posts, "is_reply"), flags(posts, "kept"), groups(posts["document"])

        def read(counts):
            known = renumber(counts, keys, self.vocabulary)
            content = known.multiply(facets.within(self.vocabulary, facets.CONTENT)).tocsr() @ self.evidence
            return known @ self.evidence / self.temperature, content, np.diff(known.indptr) > 0

        scores, content, placed = read(pool(counts, keys, np.arange(len(posts)), ~everyone, self.settings))
        prior = np.tile(self.shares, (len(posts), 1))
        if is_reply.any():
            pooled = pool(counts.multiply(kept[:, None]).tocsr(), keys, threads, is_reply, self.settings)
            thread_scores, thread_content, thread_placed = read(pooled)
            own = threads[is_reply]
            straying = np.where(kept[is_reply], _STRAYING_KEPT, _STRAYING_OFF_TOPIC)[:, None]
            thread_topics = special.softmax(thread_scores + np.log(self.shares), axis=1)
            prior[is_reply] = (1 - straying) * thread_topics[own] + straying * self.shares
            placed[is_reply] |= thread_placed[own]
            content[is_reply] += thread_content[own] * kept[is_reply, None]
        chances = special.softmax(scores + np.log(prior), axis=1)
        return self._table(posts, chances, content.max(axis=1) > 0, placed, vectors)

    def _within_range(self, posts: pa.Table) -> pa.Table:
        if not len(self.days):
            return posts
        day = posts["day"].to_numpy()
        known = pc.if_else((day >= self.days[0]) & (day <= self.days[-1]), posts["day"], None)
        return posts.drop_columns("day").append_column("day", known)

    def _table(
        self, posts: pa.Table, chances: np.ndarray, fits: np.ndarray, placed: np.ndarray, vectors: bool
    ) -> pa.Table:
        def lists(values: np.ndarray, filled: np.ndarray) -> pa.Array:
            offsets = np.append(0, np.cumsum(filled * values.shape[1])).astype(np.int32)
            return pa.ListArray.from_arrays(offsets, values[filled].ravel())

        ranked = np.argsort(-chances, axis=1, kind="stable")[:, : NEXT_TOPICS + 1]
        topics, top = (
            self.topic_ids[ranked].astype(np.int32),
            np.take_along_axis(chances, ranked, 1).astype(float),
        )
        columns = {
            "id": posts["id"],
            "day": posts["day"],
            "topic": pa.array(topics[:, 0], mask=~placed),
            "probability": pa.array(top[:, 0], mask=~placed),
            "next_topics": lists(topics[:, 1:], placed),
            "next_probabilities": lists(top[:, 1:], placed),
            "fits": pa.array(fits & placed),
            "reason": pc.if_else(placed, pa.scalar(None, pa.string()), NOTHING_KNOWN),
        }
        if vectors:
            columns["vector"] = lists(chances.astype(float), np.ones(len(posts), bool))
        return pa.table(columns)
