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

_IDF_POWER = 0.5  # for words; at 1, a rare word that two threads share by chance would dominate their cosine
_WORDS_PER_POST = 10  # roughly, once stop words are gone
_ONE_POST = HEAD_WEIGHT * _WORDS_PER_POST  # the words of a thread that is only its head


class ThreadSpace(NamedTuple):
    vocabulary: pa.Array
    idf: np.ndarray
    word_strengths: np.ndarray  # how strongly each word points to a few clusters; 1 until learned
    weights: dict[str, float]  # each facet's part in the cosine of two threads, by its letter; the words have 1
    lda: LocalStep | None
    least_words: float = 0  # a sampled thread with fewer words counts as this many, to make up for those not drawn

    def vectors(self, threads: Documents) -> tuple[sparse.csr_array, np.ndarray]:
        """The threads' unit vectors and weights. A weight grows with the number and the strength of the words."""
        text = self._facet(threads, facets.SOCIAL)
        text = with_values(text, text.data * self.word_strengths[text.indices])
        weights = self._sizes(threads) * row_lengths(text)
        if self.lda:
            text = topic_shares(self.lda, threads).sqrt()
        # Meaning helps where words are few. In a long thread it would blur events that their words tell apart.
        meaning = self.weights[facets.MEANING] * _ONE_POST / self._words(threads).clip(min=_ONE_POST)
        parts = [unit_rows(text), sparse.csr_array(threads.vectors * np.sqrt(meaning)[:, None])]
        for facet in facets.AUTHOR + facets.TIME:
            rows = facets.spans(self.vocabulary).get(facet, slice(0))
            parts.append(self._facet(threads, facet)[:, rows] * self.weights[facet] ** 0.5)
        return unit_rows(sparse.hstack(parts, "csr")), weights.clip(min=1e-3)

    def reweighted(self, threads: Documents, clusters: np.ndarray) -> "ThreadSpace":
        """Learns each word's strength from these clusters. IDF cannot tell `love` from a name that is as common."""
        if self.lda:
            return self
        counts = cluster_sums(damped(threads.counts), self._sizes(threads), clusters, max(clusters.max() + 1, 1))
        return self._replace(word_strengths=strengths(self.vocabulary, counts, weigh_terms=True, weights={}))

    def _sizes(self, threads: Documents) -> np.ndarray:
        """In posts of a usual length."""
        return self._words(threads).clip(min=self.least_words) / _WORDS_PER_POST

    def _words(self, threads: Documents) -> np.ndarray:
        return threads.counts @ facets.within(self.vocabulary, facets.SOCIAL)

    def _facet(self, threads: Documents, facet: str) -> sparse.csr_array:
        counts = damped(masked(threads.counts, facets.within(self.vocabulary, facet)[threads.counts.indices]))
        return unit_rows(with_values(counts, counts.data * self.idf[counts.indices]))


def fit_space(sample: Documents, lda_topics: int, seed: int, settings: ThreadSettings, meaning: float) -> ThreadSpace:
    """`meaning` is the weight that this facet has earned in the model."""
    frequencies = np.bincount(sample.counts.indices, minlength=len(sample.keys)).clip(min=1)
    is_word = facets.within(sample.keys, facets.SOCIAL)
    idf = np.log((len(sample.hashes) + 1) / frequencies) ** np.where(is_word, _IDF_POWER, 1)
    weights = dict.fromkeys(facets.TIME, settings.time_weight / len(facets.TIME))
    weights |= {facets.AUTHOR: settings.author_weight, facets.MEANING: meaning}
    lda = fit_lda(sample, lda_topics, seed) if settings.features == "lda" else None
    return ThreadSpace(sample.keys, idf.astype(np.float32), np.ones(len(idf), np.float32), weights, lda)
