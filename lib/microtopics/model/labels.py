"""Topics for posts, from a fitted model."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import special

from microtopics.model import facets, weights
from microtopics.model.catalogue import VECTORS, WORDS
from microtopics.model.documents import Documents, features, flags, groups, masked, pool
from microtopics.model.settings import ModelSettings
from microtopics.model.topic_model import TopicModel

NEXT_TOPICS = 3  # runners-up stored with each post; all K probabilities would make the table too wide
NOTHING_KNOWN = "the model knows none of its words or pages"
# Terms are not independent, so the log likelihood of n terms is divided by 0.8 sqrt(n). Meaning overlaps with the
# terms, and adds half its concentration to n. Both were chosen on the labelled sets.
_TEMPERATURE, _TERMS_PER_CONCENTRATION = 0.8, 0.5
_FITTING_COSINE = 0.73  # times the mean cosine to a topic; 19 in 20 correctly assigned posts fit, and few others
_MEANING_IN_FITTING = 5  # the concentration is low so that words help choose a topic, but meaning best tells a misfit
_LEAVING = 0.1  # the prior probability that an off-topic reply leaves its thread's topic


class _Posterior(NamedTuple):
    ratios: np.ndarray  # documents x topics: calibrated log likelihood ratios
    probabilities: np.ndarray
    fits: np.ndarray
    assigned: np.ndarray


class Labeller(NamedTuple):
    """All that a partition needs of the model."""

    settings: ModelSettings
    vocabulary: pa.Array
    evidence: np.ndarray
    shares: np.ndarray
    topic_ids: np.ndarray
    days: np.ndarray
    row_weights: np.ndarray  # V: the weight of each row's facet
    concentration: float  # kappa
    mean_cosine: float  # of a document to its topic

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
            weights.row_weights(model.vocabulary, model.weights),
            VECTORS.strength * model.weights.get(facets.MEANING, 0),
            float(np.linalg.norm(sums, axis=0).sum() / max(model.sizes.sum(), 1)),
        )

    def label(self, posts: pa.Table, vectors: bool = False) -> pa.Table:
        """The rows of POST_TOPICS. Each thread, named by `document`, must be whole in `posts`."""
        everyone = np.ones(len(posts), bool)
        extracted = features(self._without_unseen_times(posts), self.settings, everyone, everyone)
        own = self._infer(pool(extracted, np.arange(len(posts)), ~everyone, self.settings))
        if (is_reply := flags(posts, "is_reply")).any():
            kept, threads = flags(posts, "kept"), groups(posts["document"])
            counts = masked(extracted.counts, np.repeat(kept, np.diff(extracted.counts.indptr)))
            on_topic = extracted._replace(counts=counts, vectors=extracted.vectors * kept[:, None])
            thread = self._infer(pool(on_topic, threads, is_reply, self.settings))
            follows, off_topic = is_reply & kept, is_reply & ~kept
            prior = (1 - _LEAVING) * thread.probabilities[threads[off_topic]] + _LEAVING * self.shares
            own.probabilities[off_topic] = special.softmax(np.log(prior) + own.ratios[off_topic], axis=1)
            own.probabilities[follows] = thread.probabilities[threads[follows]]
            own.fits[follows] = thread.fits[threads[follows]]
            own.assigned[is_reply] |= thread.assigned[threads[is_reply]]
        return self._table(posts, own, vectors)

    def _infer(self, documents: Documents) -> _Posterior:
        known = documents.over(self.vocabulary)
        is_content = facets.within(self.vocabulary, facets.CONTENT)
        content, context = (masked(known.counts, rows[known.counts.indices]) for rows in (is_content, ~is_content))
        by_terms, length = content @ self.evidence, content.sum(axis=1)
        # In float32, BLAS would round a post's score differently in a batch of another size.
        by_meaning = (known.vectors.astype(np.float64) @ self.evidence[known.meaning]).astype(np.float32)
        concentration = self.concentration * known.vectors.any(axis=1)
        terms = known.counts @ self.row_weights + _TERMS_PER_CONCENTRATION * concentration
        temperature = np.maximum(_TEMPERATURE * np.sqrt(terms), 1).astype(np.float32)[:, None]
        ratios = (by_terms + by_meaning + context @ self.evidence) / temperature
        probabilities = special.softmax(ratios + np.log(self.shares) / temperature, axis=1)
        # An unknown word can only have come from the background.
        unknown = documents.counts @ facets.within(documents.keys, facets.CONTENT) - length
        needed = _MEANING_IN_FITTING * _FITTING_COSINE * self.mean_cosine * concentration
        needed -= unknown * np.log(WORDS.background)
        # An author or a date says nothing of what a post is about.
        has_evidence = (length > 0) | (concentration > 0)
        fits = has_evidence & ((by_terms + _MEANING_IN_FITTING * by_meaning).max(axis=1) > needed - 1e-3)
        assigned = fits | (has_evidence & (length + unknown > 0))  # "it is what it is" has no nearest topic
        return _Posterior(ratios, probabilities, fits, assigned)

    def _without_unseen_times(self, posts: pa.Table) -> pa.Table:
        if not len(self.days):
            return posts
        day = posts["day"].to_numpy()
        seen = pc.if_else((day >= self.days[0]) & (day <= self.days[-1]), posts["day"], None)
        return posts.drop_columns("day").append_column("day", seen)

    def _table(self, posts: pa.Table, posterior: _Posterior, vectors: bool) -> pa.Table:
        _, probabilities, fits, assigned = posterior
        ranked, top = _top_columns(probabilities, NEXT_TOPICS + 1)
        topics = self.topic_ids[ranked].astype(np.int32)
        columns = {
            "id": posts["id"],
            "day": posts["day"],
            "topic": pa.array(topics[:, 0], mask=~assigned),
            "probability": pa.array(top[:, 0], mask=~assigned),
            "next_topics": _lists(topics[:, 1:], assigned),
            "next_probabilities": _lists(top[:, 1:], assigned),
            "fits": pa.array(fits),
            "reason": pc.if_else(assigned, pa.scalar(None, pa.string()), NOTHING_KNOWN),
        }
        if vectors:
            columns["vector"] = _lists(probabilities.astype(np.float64), np.ones(len(posts), bool))
        return pa.table(columns)


def _top_columns(probabilities: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns and values of each row's largest entries. A few passes cost less than a sort."""
    left, rows = probabilities.copy(), np.arange(len(probabilities))
    ranked = np.empty((len(probabilities), min(count, probabilities.shape[1])), np.int64)
    for column in ranked.T:
        column[:] = left.argmax(axis=1)
        left[rows, column] = -1
    return ranked, np.take_along_axis(probabilities, ranked, 1).astype(np.float64)


def _lists(values: np.ndarray, filled: np.ndarray) -> pa.Array:
    offsets = np.append(0, np.cumsum(filled * values.shape[1])).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, values[filled].ravel())
