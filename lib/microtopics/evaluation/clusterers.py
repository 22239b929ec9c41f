"""Clusters from vectors: topic mixtures (dense) or TF-IDF (sparse), one row per post."""

import warnings
from typing import TypeAlias

import numpy as np
from scipy import sparse
from sklearn.cluster import DBSCAN, KMeans, kmeans_plusplus
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import cosine_distances
from sklearn.preprocessing import normalize

from microtopics.evaluation.settings import Clusterer, Distance

Vectors: TypeAlias = np.ndarray | sparse.csr_array

# The paper's thresholds, for topic mixtures and for TF-IDF.
RADII = {"dbscan": (0.1, 0.4), "single_pass": (0.7, 0.3)}
_EVEN_SHARE = 0.01  # of a mixture, spread over all topics so that no divergence is infinite
_ITERATIONS = 100


def cluster(
    vectors: Vectors, clusterer: Clusterer, distance: Distance, count: int, seed: int, radius: float | None
) -> np.ndarray:
    """Each row's cluster. Only k-means uses `count` and `seed`; the single pass reads the rows in order."""
    if clusterer == "kmeans":
        return _kmeans(vectors, distance, min(count, vectors.shape[0]), seed)
    radius = radius or RADII[clusterer][sparse.issparse(vectors)]
    apart = symmetric_kl(vectors, vectors) if distance == "kl" else cosine_distances(vectors)
    if clusterer == "dbscan":
        return DBSCAN(radius, min_samples=1, metric="precomputed").fit_predict(apart)
    return _single_pass(apart, radius)


def symmetric_kl(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The mean of the two divergences between every row of `first` and every row of `second`."""
    p, q = ((1 - _EVEN_SHARE) * side + _EVEN_SHARE / side.shape[1] for side in (first, second))
    log_p, log_q = np.log(p), np.log(q)
    both = np.hstack([p, log_p]) @ np.hstack([log_q, q]).T
    both -= (p * log_p).sum(axis=1)[:, None]
    both -= (q * log_q).sum(axis=1)
    both *= -0.5
    return np.maximum(both, 0, out=both)


def _kmeans(vectors: Vectors, distance: Distance, count: int, seed: int) -> np.ndarray:
    if distance == "cosine":
        # Too few distinct vectors are no fault: the result shows how many clusters there were.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return KMeans(count, n_init=1, random_state=seed).fit_predict(normalize(vectors))
    # scikit-learn's is Euclidean only. Between square roots that is Hellinger's distance, which is near KL.
    centres = vectors[kmeans_plusplus(np.sqrt(vectors), count, random_state=seed)[1]]
    clusters = np.full(len(vectors), -1)
    for _ in range(_ITERATIONS):
        previous, clusters = clusters, symmetric_kl(vectors, centres).argmin(axis=1)
        if np.array_equal(previous, clusters):
            break
        for filled in np.unique(clusters):
            centres[filled] = vectors[clusters == filled].mean(axis=0)
    return clusters


def _single_pass(apart: np.ndarray, radius: float) -> np.ndarray:
    """Each row joins the cluster whose members are nearest on average, or opens one if none is near."""
    clusters = np.zeros(len(apart), int)
    for row in range(1, len(apart)):
        means = np.bincount(clusters[:row], apart[row, :row]) / np.bincount(clusters[:row])
        clusters[row] = means.argmin() if means.min() <= radius else len(means)
    return clusters
