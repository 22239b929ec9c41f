"""Topic coherence (NPMI) and topic diversity, over each topic's top words."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse


def leading_words(weights: np.ndarray, count: int = 10) -> list[np.ndarray]:
    """The indices of each topic's top words. `weights` is words x topics, and ten words is the usual choice."""
    ranked = (np.argsort(-column, kind="stable")[:count] for column in weights.T)
    return [rows[column[rows] > 0] for rows, column in zip(ranked, weights.T, strict=True)]


def npmi(topics: Sequence[np.ndarray], texts: sparse.csr_array) -> float:
    """Normalised pointwise mutual information of a topic's pairs of words, averaged over the topics.

    `texts` is texts x words. A pair scores from -1 (never in one text) to 1 (never apart).
    """
    present = (texts > 0).astype(np.float64).tocsc()
    scores = []
    for words in (words for words in topics if len(words) > 1):
        joint = (present[:, words].T @ present[:, words]).toarray() / present.shape[0]
        first, second = np.triu_indices(len(words), 1)
        together, independent = joint[first, second], joint[first, first] * joint[second, second]
        with np.errstate(divide="ignore", invalid="ignore"):
            pairs = np.log(together / independent) / -np.log(together)
        scores.append(np.select([together == 0, together == 1], [-1, 1], pairs).mean())
    return float(np.mean(scores)) if scores else np.nan


def diversity(topics: Sequence[np.ndarray]) -> float:
    """The share of distinct words among all topics' leading words."""
    words = np.concatenate(topics)
    return len(np.unique(words)) / len(words) if len(words) else np.nan
