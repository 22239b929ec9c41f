"""The ways to give a document its topics, one record each. `model.local_step` chooses among them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from microtopics.model import kernels
from microtopics.model.settings import ModelSettings

_FLATTENING = 0.6  # the background is the corpus-wide counts to this power


class Trust(NamedTuple):
    """How a facet's counts become evidence about a document that has one topic."""

    smoothing: float  # counts of the background distribution that every topic starts with
    background: float  # the share of terms that come from that distribution whatever the topic
    strength: float  # the power of the likelihood

    def for_total(self, total: float) -> "Trust":
        """For a facet with this count in the corpus. A handful of posts would vanish under the usual smoothing."""
        return self._replace(smoothing=min(self.smoothing, 0.01 + total / 50))


class Algorithm(NamedTuple):
    has_one_topic: bool
    smooth: Callable[[np.ndarray, Trust, ModelSettings], np.ndarray]
    """From a facet's counts to each topic's distribution."""
    place: Callable[[sparse.csr_array, np.ndarray, np.ndarray, np.ndarray], np.ndarray]
    """From documents, a table and a prior to each document's mass by topic. It adds their terms to the last array."""
    start_entries: int
    """The most terms of documents that the start reads. Mixtures go on with small steps, and so need fewer."""
    is_mean_field: bool = False


def background(sums: np.ndarray) -> np.ndarray:
    """What a facet's terms are drawn from where the topic has no say."""
    flattened = (sums + 0.1) ** _FLATTENING
    return (flattened / flattened.sum(dtype=np.float64)).astype(np.float32)


def _with_background(counts: np.ndarray, trust: Trust, settings: ModelSettings) -> np.ndarray:
    totals = counts.sum(axis=0)
    smoothing, share, _ = trust.for_total(float(totals.sum()))
    slope = (1 - share) / (totals + smoothing)
    return counts * slope + np.outer(background(counts.sum(axis=1)), share + slope * smoothing)


def _with_prior(counts: np.ndarray, trust: Trust, settings: ModelSettings) -> np.ndarray:
    eta = _eta(counts, settings)
    return (counts + eta) / (counts.sum(axis=0) + eta * len(counts))


def mean_field_weights(counts: np.ndarray, settings: ModelSettings) -> np.ndarray:
    """exp(E[log beta]), which the paper's step reads in place of the distribution."""
    eta = _eta(counts, settings)
    logs = special.digamma(counts + eta) - special.digamma(counts.sum(axis=0) + eta * len(counts))
    return np.exp(np.maximum(logs, -30))


def _eta(counts: np.ndarray, settings: ModelSettings) -> float:
    return 1 / counts.shape[1] if settings.eta == "1/K" else settings.eta


def _place(documents: sparse.csr_array, table: np.ndarray, priors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return kernels.place_documents(*kernels.csr_arrays(documents), table, priors, counts)


def _mix(
    sweeps: int, collapsed: bool, documents: sparse.csr_array, table: np.ndarray, alpha: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    return kernels.mix_documents(*kernels.csr_arrays(documents), table, alpha, sweeps, collapsed, counts)


# The sweeps over a document are those after which its mixture hardly moves.
_ALGORITHMS = {
    "single": Algorithm(True, _with_background, _place, 2_000_000),
    "collapsed": Algorithm(False, _with_prior, partial(_mix, 4, True), 1_000_000),
    "mean_field": Algorithm(False, _with_prior, partial(_mix, 20, False), 1_000_000, is_mean_field=True),
}


def algorithm_of(settings: ModelSettings) -> Algorithm:
    return _ALGORITHMS[settings.local_step]
