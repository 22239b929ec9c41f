import numpy as np
import pytest
from scipy import sparse, stats

from microtopics.evaluation.clusterers import cluster, symmetric_kl
from microtopics.metrics.clustering import nmi

TRUTH = np.arange(90) % 3
MIXTURES = np.array([np.random.default_rng(n).dirichlet(10 + 500 * np.eye(4)[k]) for n, k in enumerate(TRUTH)])


@pytest.mark.parametrize("clusterer", ["kmeans", "dbscan", "single_pass"])
@pytest.mark.parametrize(("distance", "form"), [("cosine", np.array), ("kl", np.array), ("cosine", sparse.csr_array)])
def test_planted_clusters_are_found(clusterer, distance, form):
    assert nmi(TRUTH, cluster(form(MIXTURES), clusterer, distance, 3, 1, None)) == pytest.approx(1)


def test_the_divergence_is_the_mean_of_both_directions_and_always_finite():
    p, q = np.array([[1.0, 0]]), np.array([[0.3, 0.7]])
    smooth_p, smooth_q = 0.99 * p[0] + 0.005, 0.99 * q[0] + 0.005
    expected = (stats.entropy(smooth_p, smooth_q) + stats.entropy(smooth_q, smooth_p)) / 2
    assert symmetric_kl(p, q).item() == pytest.approx(expected)


def test_dbscan_follows_a_chain_that_the_single_pass_breaks():
    angles = np.linspace(0, np.pi / 2, 10)
    chain = np.column_stack([np.cos(angles), np.sin(angles)])
    assert set(cluster(chain, "dbscan", "cosine", 2, 1, 0.05)) == {0}
    assert list(cluster(chain, "single_pass", "cosine", 2, 1, 0.05)) == [0, 0, 0, 1, 1, 1, 2, 2, 2, 3]


@pytest.mark.parametrize("distance", ["cosine", "kl"])
def test_kmeans_copes_with_fewer_distinct_vectors_than_clusters(distance):
    assert len(set(cluster(np.eye(2)[[0, 0, 1]], "kmeans", distance, 5, 1, None))) == 2
