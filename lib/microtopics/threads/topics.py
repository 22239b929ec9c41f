"""Global topic detection on the threads that the driver holds."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from microtopics.threads import kmeans
from microtopics.threads.bags import Bags
from microtopics.threads.matrices import largest, one_hot, unit_rows
from microtopics.threads.merging import agglomerate
from microtopics.threads.settings import ThreadSettings
from microtopics.threads.space import Space, fit_space

_MOST_CELLS = 25_000_000  # of a dense matrix of keys by clusters
_MOST_SHIPPED_ENTRIES = 2_000_000
_FOCUSINGS = 2


class Clusters(NamedTuple):
    space: Space
    sums: sparse.csr_array
    """Each cluster's weighted sum of vectors."""
    sizes: np.ndarray
    """In posts."""

    def centroids(self) -> sparse.csr_array:
        return unit_rows(largest(self.sums, _MOST_SHIPPED_ENTRIES // len(self.sizes)))

    def topic_numbers(self, topics: int) -> np.ndarray:
        """Each cluster's topic, once merged to at most `topics`, the largest first.

        One more entry, for the cluster -1, puts a thread that resembles no other in the largest topic.
        """
        merged = agglomerate(self.sums, topics)
        sizes = self.sizes @ one_hot(merged, topics)
        ranks = np.append(np.argsort(np.argsort(-sizes, kind="stable")), 0)
        return ranks[np.append(merged, -1)].astype(np.int32)


def find_clusters(bags: Bags, topics: int, seed: int, settings: ThreadSettings) -> Clusters:
    """As many clusters as topics for k-means; for agglomerative clustering, the leaves of its tree."""
    rng, threads = np.random.default_rng(seed), len(bags.posts)
    topics = min(topics, threads)
    # Too many clusters at first, so that no topic is missed for want of a seed.
    many = max(topics, min(2 * topics + 10, threads // 2))
    leaves = max(topics, settings.max_centroids)
    widest = max(many, leaves) if settings.clusterer == "agglomerative" and threads > leaves else many
    space = fit_space(bags, _MOST_CELLS // widest, topics, seed, settings)

    vectors, weights = space.vectors(bags)
    labels = _cluster(vectors, weights, many, rng)
    for _ in range(_FOCUSINGS):
        space = space.focused_on(bags, labels)
        vectors, weights = space.vectors(bags)
        labels = kmeans.refine(vectors, weights, labels, many, rng)

    if settings.clusterer == "agglomerative":
        count = min(threads, leaves)
        labels = np.arange(threads) if threads <= leaves else _cluster(vectors, weights, leaves, rng)
    else:
        count = topics
        labels = np.append(agglomerate(kmeans.cluster_sums(vectors, weights, labels, many), topics), -1)[labels]
        space = space.focused_on(bags, labels)
        vectors, weights = space.vectors(bags)
        labels = kmeans.refine(vectors, weights, labels, topics, rng)
    return Clusters(space, kmeans.cluster_sums(vectors, weights, labels, count), bags.posts @ one_hot(labels, count))


def _cluster(vectors: sparse.csr_array, weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return kmeans.refine(vectors, weights, kmeans.seed_clusters(vectors, weights, count, rng), count, rng)
