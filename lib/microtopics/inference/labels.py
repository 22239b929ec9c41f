"""Topics for posts, from a fitted model."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse, special

from microtopics.inference import facets, weights
from microtopics.inference.documents import features, flags, groups, only, pool, renumber
from microtopics.inference.model import TopicModel
from microtopics.inference.settings import ModelSettings

NEXT_TOPICS = 3
NOTHING_KNOWN = "the model knows none of its words, pages, author or day"
# Terms are not independent, so n of them count as sqrt(n), over this.
_TEMPERATURE = 0.8
_STRAYING = 0.1  # the chance, before its words are read, that an off-topic reply leaves its thread's topic


class _Reading(NamedTuple):
    ratios: np.ndarray  # documents x topics: calibrated log likelihood ratios
    chances: np.ndarray
    fits: np.ndarray
    placed: np.ndarray


class Labeller(NamedTuple):
    """All that a partition needs of the model."""

    settings: ModelSettings
    vocabulary: pa.Array
    evidence: np.ndarray
    shares: np.ndarray
    topic_ids: np.ndarray
    days: np.ndarray

    @staticmethod
    def of(model: TopicModel) -> "Labeller":
        evidence, shares, days = weights.evidence(model), weights.shares(model), model.day_counts()[0]
        return Labeller(model.settings, model.vocabulary, evidence, shares, model.topic_ids, days)

    def label(self, posts: pa.Table, vectors: bool = False) -> pa.Table:
        """POST_TOPICS for posts among which every thread, named by `document`, is whole."""
        everyone = np.ones(len(posts), bool)
        keys, counts = features(self._without_unseen_times(posts), self.settings, everyone, everyone)
        own = self._read(keys, pool(counts, keys, np.arange(len(posts)), ~everyone, self.settings))
        if (is_reply := flags(posts, "is_reply")).any():
            kept, threads = flags(posts, "kept"), groups(posts["document"])
            on_topic = only(counts, np.repeat(kept, np.diff(counts.indptr)))
            thread = self._read(keys, pool(on_topic, keys, threads, is_reply, self.settings))
            follows, strays = is_reply & kept, is_reply & ~kept
            prior = (1 - _STRAYING) * thread.chances[threads[strays]] + _STRAYING * self.shares
            own.chances[strays] = special.softmax(np.log(prior) + own.ratios[strays], axis=1)
            own.chances[follows], own.fits[follows] = thread.chances[threads[follows]], thread.fits[threads[follows]]
            own.placed[is_reply] |= thread.placed[threads[is_reply]]
        return self._table(posts, own, vectors)

    def _read(self, keys: pa.Array, counts: sparse.csr_array) -> _Reading:
        known = renumber(counts, keys, self.vocabulary)
        is_content = facets.within(self.vocabulary, facets.CONTENT)
        content, context = (only(known, rows[known.indices]) for rows in (is_content, ~is_content))
        gains, length = content @ self.evidence, content.sum(axis=1)
        softness = np.maximum(_TEMPERATURE * np.sqrt(known.sum(axis=1)), 1)[:, None]
        ratios = (gains + context @ self.evidence) / softness
        chances = special.softmax(ratios + np.log(self.shares) / softness, axis=1)
        # An unknown word can only have come from the background.
        unknown = counts @ facets.within(keys, facets.CONTENT) - length
        fits = (length > 0) & (gains.max(axis=1) + unknown * np.log(weights.WORDS.background) > -1e-3)
        return _Reading(ratios, chances, fits, np.diff(known.indptr) > 0)

    def _without_unseen_times(self, posts: pa.Table) -> pa.Table:
        if not len(self.days):
            return posts
        day = posts["day"].to_numpy()
        seen = pc.if_else((day >= self.days[0]) & (day <= self.days[-1]), posts["day"], None)
        return posts.drop_columns("day").append_column("day", seen)

    def _table(self, posts: pa.Table, reading: _Reading, vectors: bool) -> pa.Table:
        _, chances, fits, placed = reading
        ranked, top = _leaders(chances, NEXT_TOPICS + 1)
        topics = self.topic_ids[ranked].astype(np.int32)
        columns = {
            "id": posts["id"],
            "day": posts["day"],
            "topic": pa.array(topics[:, 0], mask=~placed),
            "probability": pa.array(top[:, 0], mask=~placed),
            "next_topics": _lists(topics[:, 1:], placed),
            "next_probabilities": _lists(top[:, 1:], placed),
            "fits": pa.array(fits),
            "reason": pc.if_else(placed, pa.scalar(None, pa.string()), NOTHING_KNOWN),
        }
        if vectors:
            columns["vector"] = _lists(chances.astype(np.float64), np.ones(len(posts), bool))
        return pa.table(columns)


def _leaders(chances: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns and values of each row's largest entries. A few passes cost less than a sort."""
    left, rows = chances.copy(), np.arange(len(chances))
    ranked = np.empty((len(chances), min(count, chances.shape[1])), np.int64)
    for place in ranked.T:
        place[:] = left.argmax(axis=1)
        left[rows, place] = -1
    return ranked, np.take_along_axis(chances, ranked, 1).astype(np.float64)


def _lists(values: np.ndarray, filled: np.ndarray) -> pa.Array:
    offsets = np.append(0, np.cumsum(filled * values.shape[1])).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, values[filled].ravel())
