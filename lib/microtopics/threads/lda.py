"""LDA features, from the project's topic model with every facet but the words switched off."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from microtopics.inference.corpus import HeldCorpus
from microtopics.inference.documents import Documents
from microtopics.inference.local_step import LocalStep
from microtopics.inference.settings import ModelSettings
from microtopics.inference.training import train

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
    documents = Documents.of_terms(keys, counts)
    return LocalStep.of(train(HeldCorpus(documents), settings))


def topic_shares(lda: LocalStep, keys: pa.Array, counts: sparse.csr_array) -> sparse.csr_array:
    mixtures = lda.place(Documents.of_terms(keys, counts).over(lda.vocabulary))
    shares = mixtures / np.maximum(mixtures.sum(axis=1, keepdims=True), 1e-9)
    return sparse.csr_array(shares * (shares >= _LEAST_SHARE))
