"""LDA features, from the project's topic model on the words alone."""

import numpy as np
from scipy import sparse

from microtopics.model import facets
from microtopics.model.corpus import HeldCorpus
from microtopics.model.documents import Documents, damped
from microtopics.model.local_step import LocalStep
from microtopics.model.settings import ModelSettings
from microtopics.model.training import train

_MOST_TOPICS = 1_000  # inference holds a dense matrix of threads x topics
_LEAST_SHARE = 0.01  # smaller ones hardly change a cosine, and without them the vectors are sparse


def fit_lda(threads: Documents, topics: int, seed: int) -> LocalStep | None:
    """None if no thread has a word."""
    is_word = facets.within(threads.keys, facets.SOCIAL)
    counts = damped(threads.counts[threads.counts @ is_word > 0][:, is_word])
    if not counts.nnz:
        return None
    topics = min(topics, counts.shape[0], _MOST_TOPICS)
    settings = ModelSettings(topics=topics, seed=seed, local_step="collapsed", min_documents=1)
    return LocalStep.of(train(HeldCorpus(Documents.of_terms(threads.keys.filter(is_word), counts)), settings))


def topic_shares(lda: LocalStep, threads: Documents) -> sparse.csr_array:
    mixtures = lda.assign(threads._replace(counts=damped(threads.counts)).over(lda.vocabulary))
    shares = mixtures / np.maximum(mixtures.sum(axis=1, keepdims=True), 1e-9)
    return sparse.csr_array(shares * (shares >= _LEAST_SHARE))
