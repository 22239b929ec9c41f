"""Held-out perplexity by document completion (Wallach et al., 2009).

It uses only the topics' word distributions, so models with different facets and inference are measured alike.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

# Jelinek-Mercer smoothing: each topic is mixed with this share of the corpus's distribution, so no word is impossible.
BACKGROUND = 0.1
_ITERATIONS = 30  # Fixed, so that every model gets the same effort.


class Tokens(NamedTuple):
    """The text and the word of each token, in the order written."""

    texts: np.ndarray
    words: np.ndarray


def perplexity(weights: np.ndarray, shares: np.ndarray, frequencies: np.ndarray, held_out: Tokens) -> float:
    """Estimate each text's topic mixture from every other word, and score the remaining words under it.

    `weights` is words x topics, `shares` the topics' sizes and `frequencies` the words' counts in training.
    """
    overall = frequencies / frequencies.sum()
    probabilities = weights + BACKGROUND / (1 - BACKGROUND) * np.outer(overall, weights.sum(axis=0) + 1e-12)
    probabilities = (probabilities / probabilities.sum(axis=0)).astype(np.float32)
    _, firsts, texts = np.unique(held_out.texts, return_index=True, return_inverse=True)
    hidden = (np.arange(len(texts)) - firsts[texts]) % 2 == 1
    prior = ((shares + 1e-9) / (shares + 1e-9).sum()).astype(np.float32)
    mixtures = _mixtures(probabilities[held_out.words[~hidden]], texts[~hidden], prior)
    predicted = (mixtures[texts[hidden]] * probabilities[held_out.words[hidden]]).sum(axis=1)
    return float(np.exp(-np.log(predicted).mean(dtype=np.float64)))


def _mixtures(probabilities: np.ndarray, texts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Topic mixtures (texts x topics) by EM, from `probabilities` (tokens x topics). The prior counts as one word."""
    owners = sparse.csr_array((np.ones(len(texts), np.float32), (texts, np.arange(len(texts)))))
    mixtures = np.tile(prior, (owners.shape[0], 1))
    for _ in range(_ITERATIONS):
        parts = probabilities * mixtures[texts]
        mixtures = prior + owners @ (parts / parts.sum(axis=1, keepdims=True))
    return mixtures / mixtures.sum(axis=1, keepdims=True)
