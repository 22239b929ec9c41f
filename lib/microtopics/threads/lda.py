"""LDA features, from the project's topic model with every facet but the words switched off."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from microtopics.inference.documents import Documents, renumber
from microtopics.inference.local_step import LocalStep, Statistics
from microtopics.inference.settings import ModelSettings
from microtopics.inference.training import Survey, train

_MOST_TOPICS, _LEAST_SHARE = 1_000, 0.01


def fit_lda(keys: pa.Array, counts: sparse.csr_array, topics: int, seed: int) -> LocalStep:
    counts = counts[np.diff(counts.indptr) > 0]
    settings = ModelSettings(
        topics=min(topics, counts.shape[0], _MOST_TOPICS),
        seed=seed,
        local_step="collapsed",
        time="none",
        author=False,
        auxiliary=False,
        entity_types=(),
        hashtag_weight=0,
        min_documents=1,
    )
    documents = Documents(keys, counts, np.arange(counts.shape[0], dtype=np.uint64))
    return LocalStep.of(train(_HeldCorpus(documents), settings))


def topic_shares(lda: LocalStep, keys: pa.Array, counts: sparse.csr_array) -> sparse.csr_array:
    mixtures = lda.place(renumber(counts, keys, lda.vocabulary))
    shares = mixtures / np.maximum(mixtures.sum(axis=1, keepdims=True), 1e-9)
    return sparse.csr_array(shares * (shares >= _LEAST_SHARE))


class _HeldCorpus:
    """Documents that are already on the driver."""

    def __init__(self, documents: Documents) -> None:
        self._documents = documents

    def survey(self, most_keys: int) -> Survey:
        keys, counts, _ = self._documents
        frequencies = np.bincount(counts.indices, minlength=len(keys))
        order = np.argsort(-frequencies, kind="stable")[: min(most_keys, np.count_nonzero(frequencies))]
        return Survey(counts.shape[0], counts.nnz, keys.take(order), frequencies[order])

    def sample(self, share: float, seed: int) -> list[Documents]:
        return [self._documents.take(self._documents.draws(seed, 0) < share)]

    def run(self, step: LocalStep) -> tuple[Statistics, int, int]:
        return step.run([self._documents]), 0, 0
