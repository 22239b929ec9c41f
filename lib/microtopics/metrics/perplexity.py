"""Held-out perplexity by document completion. It reads topics' word distributions and nothing else, so
models with different facets and different inference are measured alike."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

# Every topic gives this share to the corpus-wide distribution, so no word is impossible.
BACKGROUND = 0.1
_ITERATIONS = 30


class Tokens(NamedTuple):
    """Words in the order written, text after text."""

    texts: np.ndarray
    words: np.ndarray


def perplexity(weights: np.ndarray, shares: np.ndarray, frequencies: np.ndarray, held_out: Tokens) -> float:
    """Every other word of a text gives its mixture of topics, which then predicts the words between.

    `weights` is words x topics, `shares` the topics' sizes and `frequencies` the words' counts in training.
    """
    overall = frequencies / frequencies.sum()
    chances = weights + BACKGROUND / (1 - BACKGROUND) * np.outer(overall, weights.sum(axis=0) + 1e-12)
    chances = (chances / chances.sum(axis=0)).astype(np.float32)
    _, firsts, texts = np.unique(held_out.texts, return_index=True, return_inverse=True)
    hidden = (np.arange(len(texts)) - firsts[texts]) % 2 == 1
    prior = ((shares + 1e-9) / (shares + 1e-9).sum()).astype(np.float32)
    mixtures = _mixtures(chances[held_out.words[~hidden]], texts[~hidden], prior)
    predicted = (mixtures[texts[hidden]] * chances[held_out.words[hidden]]).sum(axis=1)
    return float(np.exp(-np.log(predicted).mean(dtype=np.float64)))


def _mixtures(chances: np.ndarray, texts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Texts x topics by EM, from each token's chance in each topic. The prior weighs as much as one word."""
    owners = sparse.csr_array((np.ones(len(texts), np.float32), (texts, np.arange(len(texts)))))
    mixtures = np.tile(prior, (owners.shape[0], 1))
    for _ in range(_ITERATIONS):
        parts = chances * mixtures[texts]
        mixtures = prior + owners @ (parts / parts.sum(axis=1, keepdims=True))
    return mixtures / mixtures.sum(axis=1, keepdims=True)
