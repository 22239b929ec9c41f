"""How well clusters match known labels. Labels and clusters may be any values; missing ones form one group."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

Values: TypeAlias = Sequence[Any] | np.ndarray | pd.Series


def nmi(labels: Values, clusters: Values) -> float:
    """Mutual information over the mean of the two entropies, from 0 to 1."""
    counts = _contingency(labels, clusters)
    apart = _entropy(counts.sum(axis=1)) + _entropy(counts.sum(axis=0))
    return float(np.clip(2 * (apart - _entropy(counts.data)) / apart, 0, 1)) if apart else 1.0


def f_measure(labels: Values, clusters: Values) -> float:
    """Steinbach's F: each label's best F over the clusters, weighted by the label's size."""
    counts = _contingency(labels, clusters)
    label_sizes, cluster_sizes = counts.sum(axis=1), counts.sum(axis=0)
    best = np.zeros(len(label_sizes))
    np.maximum.at(best, counts.row, 2 * counts.data / (label_sizes[counts.row] + cluster_sizes[counts.col]))
    return float(np.average(best, weights=label_sizes))


def _contingency(labels: Values, clusters: Values) -> sparse.coo_array:
    if len(labels) != len(clusters) or not len(labels):
        raise ValueError(f"Need one cluster per label, not {len(clusters)} for {len(labels)}.")
    rows, columns = (pd.Series(side).factorize(use_na_sentinel=False)[0] for side in (labels, clusters))
    counts = sparse.coo_array((np.ones(len(rows)), (rows, columns)))
    counts.sum_duplicates()
    return counts


def _entropy(counts: np.ndarray) -> float:
    shares = counts / counts.sum()
    return float(-(shares * np.log(shares)).sum())
