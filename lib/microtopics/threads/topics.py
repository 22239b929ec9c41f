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
    many = max(topics, min(2 * topics + 10, topics + 500, threads // 2))
    leaves = max(topics, settings.max_centroids)
    widest = max(many, leaves) if settings.clusterer == "agglomerative" and threads > leaves else many
    space = fit_space(bags, _MOST_CELLS // widest, many, seed, settings)

    def refocus(space: Space, labels: np.ndarray, count: int) -> tuple[Space, np.ndarray]:
        space = space.focused_on(bags, labels)
        return space, kmeans.refine(*space.vectors(bags), labels, count, rng)

    space, labels = refocus(space, _cluster(*space.vectors(bags), many, rng), many)
    if settings.clusterer == "kmeans":
        merged = agglomerate(kmeans.cluster_sums(*space.vectors(bags), labels, many), topics)
        space, labels = refocus(space, np.append(merged, -1)[labels], topics)
    else:
        labels = np.arange(threads) if threads <= leaves else _cluster(*space.vectors(bags), leaves, rng)
    count = max(labels.max() + 1, 1)
    sums = kmeans.cluster_sums(*space.vectors(bags), labels, count)
    return Clusters(space, sums, bags.posts @ one_hot(labels, count))


def _cluster(vectors: sparse.csr_array, weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return kmeans.refine(vectors, weights, kmeans.seed_clusters(vectors, weights, count, rng), count, rng)
