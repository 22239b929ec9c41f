"""Topics for posts, from a fitted model."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import special

from microtopics.model import facets, weights
from microtopics.model.catalogue import VECTORS, WORDS
from microtopics.model.documents import Documents, features, flags, groups, only, pool
from microtopics.model.settings import ModelSettings
from microtopics.model.topic_model import TopicModel

NEXT_TOPICS = 3
NOTHING_KNOWN = "the model knows none of its words or pages"
# Terms are not independent, so n of them count as sqrt(n), over this. Meaning repeats what the terms say, and
# counts among them as half its concentration.
_TEMPERATURE, _TERMS_PER_CONCENTRATION = 0.8, 0.5
# Of the usual cosine between a document and its topic. 19 in 20 rightly placed posts then fit, and few others.
_FITTING_COSINE = 0.73
# The concentration is kept low so that words have a say among topics. Whether any topic fits, meaning tells best.
_MEANING_IN_FITTING = 5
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
    earned: np.ndarray
    """For each row, the weight of its facet."""
    concentration: float
    usual_cosine: float
    """Of a document with its topic."""

    @staticmethod
    def of(model: TopicModel) -> "Labeller":
        sums = model.counts[model.rows(facets.MEANING)]
        return Labeller(
            model.settings,
            model.vocabulary,
            weights.evidence(model),
            weights.shares(model),
            model.topic_ids,
            model.day_counts()[0],
            weights.earned(model.vocabulary, model.weights),
            VECTORS.strength * model.weights.get(facets.MEANING, 0),
            float(np.linalg.norm(sums, axis=0).sum() / max(model.sizes.sum(), 1)),
        )

    def label(self, posts: pa.Table, vectors: bool = False) -> pa.Table:
        """POST_TOPICS for posts among which every thread, named by `document`, is whole."""
        everyone = np.ones(len(posts), bool)
        drawn = features(self._without_unseen_times(posts), self.settings, everyone, everyone)
        own = self._read(pool(drawn, np.arange(len(posts)), ~everyone, self.settings))
        if (is_reply := flags(posts, "is_reply")).any():
            kept, threads = flags(posts, "kept"), groups(posts["document"])
            counts = only(drawn.counts, np.repeat(kept, np.diff(drawn.counts.indptr)))
            on_topic = drawn._replace(counts=counts, vectors=drawn.vectors * kept[:, None])
            thread = self._read(pool(on_topic, threads, is_reply, self.settings))
            follows, strays = is_reply & kept, is_reply & ~kept
            prior = (1 - _STRAYING) * thread.chances[threads[strays]] + _STRAYING * self.shares
            own.chances[strays] = special.softmax(np.log(prior) + own.ratios[strays], axis=1)
            own.chances[follows], own.fits[follows] = thread.chances[threads[follows]], thread.fits[threads[follows]]
            own.placed[is_reply] |= thread.placed[threads[is_reply]]
        return self._table(posts, own, vectors)

    def _read(self, documents: Documents) -> _Reading:
        known = documents.over(self.vocabulary)
        is_content = facets.within(self.vocabulary, facets.CONTENT)
        content, context = (only(known.counts, rows[known.counts.indices]) for rows in (is_content, ~is_content))
        gains, length = content @ self.evidence, content.sum(axis=1)
        # In double precision, since the library rounds a product differently for another number of rows.
        pulls = (known.vectors.astype(np.float64) @ self.evidence[known.meaning]).astype(np.float32)
        concentration = self.concentration * known.vectors.any(axis=1)
        terms = known.counts @ self.earned + _TERMS_PER_CONCENTRATION * concentration
        softness = np.maximum(_TEMPERATURE * np.sqrt(terms), 1).astype(np.float32)[:, None]
        ratios = (gains + pulls + context @ self.evidence) / softness
        chances = special.softmax(ratios + np.log(self.shares) / softness, axis=1)
        # An unknown word can only have come from the background.
        unknown = documents.counts @ facets.within(documents.keys, facets.CONTENT) - length
        needed = _MEANING_IN_FITTING * _FITTING_COSINE * self.usual_cosine * concentration
        needed -= unknown * np.log(WORDS.background)
        # An author or a date says nothing of what a post is about.
        placed = (length > 0) | (concentration > 0)
        fits = placed & ((gains + _MEANING_IN_FITTING * pulls).max(axis=1) > needed - 1e-3)
        return _Reading(ratios, chances, fits, placed)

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
