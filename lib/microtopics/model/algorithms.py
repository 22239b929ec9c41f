"""The local steps that infer a document's topics. The setting `model.local_step` chooses one."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from microtopics.model import kernels
from microtopics.model.settings import ModelSettings

_FLATTENING = 0.6  # the power of the counts in the background distribution; chosen on the labelled sets


class Hyperparameters(NamedTuple):
    """How a facet's counts become a likelihood, where a document has one topic."""

    smoothing: float  # pseudo-counts of the background distribution in every topic
    background: float  # the share of terms that are drawn from that distribution, whatever the topic
    strength: float  # the power of the likelihood

    def for_total(self, total: float) -> "Hyperparameters":
        """Limits the smoothing to about 2% of the facet's total count, or it would swamp a tiny corpus."""
        return self._replace(smoothing=min(self.smoothing, 0.01 + total / 50))


class Algorithm(NamedTuple):
    has_one_topic: bool
    smooth: Callable[[np.ndarray, Hyperparameters, ModelSettings], np.ndarray]
    """From a facet's counts, V x K, to each topic's distribution."""
    assign: Callable[[sparse.csr_array, np.ndarray, np.ndarray, np.ndarray], np.ndarray]
    """From D x V documents, a V x K table and a prior to D x K masses. Adds expected counts to the last array."""
    start_entries: int
    """The most nonzero counts that initialisation reads. Mixtures go on with SVI on the sample, so need fewer."""
    is_mean_field: bool = False


def background(sums: np.ndarray) -> np.ndarray:
    """The distribution that all topics share: the corpus's counts, flattened. The 0.1 keeps unseen terms possible."""
    flattened = (sums + 0.1) ** _FLATTENING
    return (flattened / flattened.sum(dtype=np.float64)).astype(np.float32)


def _with_background(counts: np.ndarray, params: Hyperparameters, settings: ModelSettings) -> np.ndarray:
    totals = counts.sum(axis=0)
    smoothing, share, _ = params.for_total(float(totals.sum()))
    slope = (1 - share) / (totals + smoothing)
    return counts * slope + np.outer(background(counts.sum(axis=1)), share + slope * smoothing)


def _with_prior(counts: np.ndarray, params: Hyperparameters, settings: ModelSettings) -> np.ndarray:
    eta = _eta(counts, settings)
    return (counts + eta) / (counts.sum(axis=0) + eta * len(counts))


def mean_field_weights(counts: np.ndarray, settings: ModelSettings) -> np.ndarray:
    """exp(E[log beta]), which the paper's step reads in place of the distribution."""
    eta = _eta(counts, settings)
    logs = special.digamma(counts + eta) - special.digamma(counts.sum(axis=0) + eta * len(counts))
    return np.exp(np.maximum(logs, -30))  # the floor keeps products from underflowing in float32


def _eta(counts: np.ndarray, settings: ModelSettings) -> float:
    return 1 / counts.shape[1] if settings.eta == "1/K" else settings.eta


def _assign(documents: sparse.csr_array, table: np.ndarray, priors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return kernels.place_documents(*kernels.csr_arrays(documents), table, priors, counts)


def _mix(
    sweeps: int, collapsed: bool, documents: sparse.csr_array, table: np.ndarray, alpha: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    return kernels.mix_documents(*kernels.csr_arrays(documents), table, alpha, sweeps, collapsed, counts)


# After 4 collapsed sweeps over a document, or 20 of mean field, its mixture hardly changes.
_ALGORITHMS = {
    "single": Algorithm(True, _with_background, _assign, 2_000_000),
    "collapsed": Algorithm(False, _with_prior, partial(_mix, 4, True), 1_000_000),
    "mean_field": Algorithm(False, _with_prior, partial(_mix, 20, False), 1_000_000, is_mean_field=True),
}


def algorithm_of(settings: ModelSettings) -> Algorithm:
    return _ALGORITHMS[settings.local_step]
