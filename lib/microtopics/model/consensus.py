"""One clustering from several of the same documents, without the accidents of any one."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from microtopics.model.mixture import membership

_BALLOTS = 3  # after these hardly a document moves


def vote(clusterings: Sequence[np.ndarray]) -> np.ndarray:
    """Starts from the one that agrees most with the others. A document then goes where its usual companions are."""
    count = max(clusters.max() for clusters in clusterings) + 1
    ballots = sparse.hstack([membership(clusters, count) for clusters in clusterings], "csr")

    def support(clusters: np.ndarray) -> sparse.csr_array:
        """Documents x clusters: the share of each cluster's votes that went where the document's did."""
        members = membership(clusters, count)
        return ballots @ (ballots.T @ members / members.sum(axis=0).clip(1)).tocsr()

    def agreement(clusters: np.ndarray) -> float:
        overlaps = ballots.T @ membership(clusters, count)
        return float(overlaps.max(axis=0).sum() / len(clusters) + overlaps.max(axis=1).sum() / ballots.nnz)

    clusters = max(clusterings, key=agreement)
    for _ in range(_BALLOTS):
        clusters = support(clusters).argmax(axis=1)
    return clusters
