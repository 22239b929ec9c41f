"""The first topics, from a sample on the driver."""

import numpy as np
from scipy import sparse

from microtopics.inference import facets, kernels, weights
from microtopics.inference.local_step import csr_arrays
from microtopics.inference.model import profiles


def cluster(counts, vocabulary, topics, rng):
    spans = facets.spans(vocabulary)
    facet_of = np.repeat(np.arange(len(spans), dtype=np.int32), [s.stop - s.start for s in spans.values()])
    sums = counts.sum(axis=0) + 0.1
    rarity = (np.bincount(facet_of, sums)[facet_of] / sums).astype(np.float32)
    smoothing, background, strength = np.array([weights.trust(f) for f in spans], np.float32).T.copy()
    n = counts.shape[0]
    if topics == "auto":
        topics = max(1, min(100, int(n**0.5 / 3)))
    many = min(n, 3 * topics, topics + 200)
    clusters = np.full(n, -1, np.int32)
    state = (
        np.zeros((len(vocabulary), many), np.float32),
        np.zeros((len(spans), many), np.float32),
        np.zeros(many, np.float32),
    )
    for heat in [1.0] * 12 + [0.0] * 2:
        kernels.reassign(
            *csr_arrays(counts),
            facet_of,
            rarity,
            strength[facet_of],
            smoothing,
            background,
            heat,
            1.0,
            rng.random(n),
            clusters,
            *state,
            np.zeros((0, 0), np.float32),
        )
    from scipy.cluster import hierarchy

    _, clusters = np.unique(clusters, return_inverse=True)
    vectors = profiles(state[0][facets.within(vocabulary, facets.CONTENT)][:, state[2] > 0])
    if vectors.shape[1] > topics:
        distance = np.maximum(1 - vectors.T @ vectors, 0)[np.triu_indices(vectors.shape[1], 1)]
        clusters = hierarchy.cut_tree(hierarchy.linkage(distance, "average"), topics)[:, 0][clusters]
    return sparse.csr_array((np.ones(n, np.float32), (np.arange(n), clusters)), (n, topics))
