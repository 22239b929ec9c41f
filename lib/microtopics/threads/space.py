"""Turns the model's documents into the unit vectors that are clustered."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from microtopics.model import facets
from microtopics.model.documents import Documents, damped, masked
from microtopics.model.local_step import LocalStep
from microtopics.model.weights import strengths
from microtopics.threads.block import HEAD_WEIGHT
from microtopics.threads.kmeans import cluster_sums
from microtopics.threads.lda import fit_lda, topic_shares
from microtopics.threads.matrices import row_lengths, unit_rows, with_values
from microtopics.threads.settings import ThreadSettings

_IDF_POWER = 0.5  # of words; at 1, those that two threads share by chance decide too much
_WORDS_PER_POST = 10  # roughly, once stop words are gone
_ONE_POST = HEAD_WEIGHT * _WORDS_PER_POST  # the words of a thread that is only its head


class ThreadSpace(NamedTuple):
    vocabulary: pa.Array
    rarity: np.ndarray
    focus: np.ndarray
    """How strongly each word points to a few clusters. It is 1 until learned."""
    weights: dict[str, float]
    """Each facet's part in the cosine of two threads, by its letter. The words have 1."""
    lda: LocalStep | None
    least_words: float = 0
    """In a sample, a smaller thread stands for those like it that were not drawn, and so counts as this large."""

    def vectors(self, threads: Documents) -> tuple[sparse.csr_array, np.ndarray]:
        """Unit vectors of threads over the vocabulary, and their weights: more for more words, and for telling ones."""
        text = self._facet(threads, facets.SOCIAL)
        text = with_values(text, text.data * self.focus[text.indices])
        weights = self._sizes(threads) * row_lengths(text)
        if self.lda:
            text = topic_shares(self.lda, threads).sqrt()
        # Meaning makes up for a lack of words. In a long thread it would only blur events that are told alike.
        meaning = self.weights[facets.MEANING] * _ONE_POST / self._words(threads).clip(min=_ONE_POST)
        parts = [unit_rows(text), sparse.csr_array(threads.vectors * np.sqrt(meaning)[:, None])]
        for facet in facets.AUTHOR + facets.TIME:
            rows = facets.spans(self.vocabulary).get(facet, slice(0))
            parts.append(self._facet(threads, facet)[:, rows] * self.weights[facet] ** 0.5)
        return unit_rows(sparse.hstack(parts, "csr")), weights.clip(min=1e-3)

    def focused_on(self, threads: Documents, clusters: np.ndarray) -> "ThreadSpace":
        """With each word at its strength in these clusters. IDF cannot tell `love` from a name that is as common."""
        if self.lda:
            return self
        counts = cluster_sums(damped(threads.counts), self._sizes(threads), clusters, max(clusters.max() + 1, 1))
        return self._replace(focus=strengths(self.vocabulary, counts, weigh_terms=True, weights={}))

    def _sizes(self, threads: Documents) -> np.ndarray:
        """In posts of a usual length."""
        return self._words(threads).clip(min=self.least_words) / _WORDS_PER_POST

    def _words(self, threads: Documents) -> np.ndarray:
        return threads.counts @ facets.within(self.vocabulary, facets.SOCIAL)

    def _facet(self, threads: Documents, facet: str) -> sparse.csr_array:
        counts = damped(masked(threads.counts, facets.within(self.vocabulary, facet)[threads.counts.indices]))
        return unit_rows(with_values(counts, counts.data * self.rarity[counts.indices]))


def fit_space(sample: Documents, lda_topics: int, seed: int, settings: ThreadSettings, meaning: float) -> ThreadSpace:
    """`meaning` is the weight that this facet has earned in the model."""
    frequencies = np.bincount(sample.counts.indices, minlength=len(sample.keys)).clip(min=1)
    is_word = facets.within(sample.keys, facets.SOCIAL)
    rarity = np.log((len(sample.hashes) + 1) / frequencies) ** np.where(is_word, _IDF_POWER, 1)
    weights = dict.fromkeys(facets.TIME, settings.time_weight / len(facets.TIME))
    weights |= {facets.AUTHOR: settings.author_weight, facets.MEANING: meaning}
    lda = fit_lda(sample, lda_topics, seed) if settings.features == "lda" else None
    return ThreadSpace(sample.keys, rarity.astype(np.float32), np.ones(len(rarity), np.float32), weights, lda)
