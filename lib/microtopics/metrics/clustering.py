"""How well clusters match known labels. Labels and clusters may be any values; missing ones form one group."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

Values: TypeAlias = Sequence[Any] | np.ndarray | pd.Series


def nmi(labels: Values, clusters: Values) -> float:
    """Normalised mutual information, from 0 to 1: divided by the arithmetic mean of the two entropies."""
    return float(normalized_mutual_info_score(*_codes(labels, clusters), average_method="arithmetic"))


def f_measure(labels: Values, clusters: Values) -> float:
    """Each label's best F1 score over the clusters, weighted by the label's size (Steinbach et al., 2000)."""
    rows, columns = _codes(labels, clusters)
    counts = contingency_matrix(rows, columns, sparse=True).tocoo()
    label_sizes, cluster_sizes = np.bincount(rows), np.bincount(columns)
    best = np.zeros(len(label_sizes))
    np.maximum.at(best, counts.row, 2 * counts.data / (label_sizes[counts.row] + cluster_sizes[counts.col]))
    return float(np.average(best, weights=label_sizes))


def _codes(labels: Values, clusters: Values) -> list[np.ndarray]:
    """Both sides as integers, since scikit-learn takes neither missing values nor mixed types."""
    if len(labels) != len(clusters) or not len(labels):
        raise ValueError(f"Need one cluster per label, not {len(clusters)} for {len(labels)}.")
    return [pd.Series(side).factorize(use_na_sentinel=False)[0] for side in (labels, clusters)]
