"""Consensus clustering, which averages out the randomness of several clusterings of the same documents."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from microtopics.model.documents import membership

_ITERATIONS = 3  # hardly a document moves after these


def vote(clusterings: Sequence[np.ndarray]) -> np.ndarray:
    """Starts from the clustering most like the others. Each document then joins those it is usually clustered with."""
    count = max(clusters.max() for clusters in clusterings) + 1
    votes = sparse.hstack([membership(clusters, count) for clusters in clusterings], "csr")

    def support(clusters: np.ndarray) -> sparse.csr_array:
        """Documents x clusters: the share of each cluster's votes that went where the document's did."""
        members = membership(clusters, count)
        return votes @ (votes.T @ members / members.sum(axis=0).clip(1)).tocsr()

    def agreement(clusters: np.ndarray) -> float:
        overlaps = votes.T @ membership(clusters, count)
        return float(overlaps.max(axis=0).sum() / len(clusters) + overlaps.max(axis=1).sum() / votes.nnz)

    clusters = max(clusterings, key=agreement)
    for _ in range(_ITERATIONS):
        clusters = support(clusters).argmax(axis=1)
    return clusters
