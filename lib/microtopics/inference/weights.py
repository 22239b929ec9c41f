"""From a model's counts to the matrix that the local step reads."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import special

from microtopics.inference import facets
from microtopics.inference.model import TopicModel


class Trust(NamedTuple):
    """How a facet's counts become evidence for one topic."""

    smoothing: float  # counts of the corpus-wide distribution that every topic starts with
    background: float  # the share of terms that come from that distribution whatever the topic
    strength: float  # the power of the likelihood


def trust(facet: str) -> Trust:
    if facet in facets.TIME:
        return Trust(2, 0.05, 0.5)
    return Trust(5, 0.3, 1) if facet == facets.AUTHOR else Trust(100, 0.1, 1)


def probabilities(model: TopicModel, for_posts: bool = False) -> np.ndarray:
    """V x K: each row's probability within its facet, before the switch."""
    settings = model.settings
    result = np.empty_like(model.counts)
    eta = 1 / model.topic_count if settings.eta == "1/K" else settings.eta
    for facet, rows in facets.spans(model.vocabulary).items():
        counts = model.counts[rows]
        totals = counts.sum(axis=0, dtype=np.float64).astype(np.float32)
        if facet == facets.DAY and settings.time == "beta":
            result[rows] = _beta_days(facets.terms_of(model.vocabulary[rows]), counts)
        elif settings.local_step == "single":
            smoothing, background, _ = trust(facet)
            slope = (1 - background) / (totals + smoothing)
            result[rows] = counts * slope + np.outer(overall(counts), background + slope * smoothing)
        elif settings.local_step == "collapsed" or for_posts:
            result[rows] = (counts + eta) / (totals + eta * len(counts))
        else:
            logs = special.digamma(counts + eta) - special.digamma(totals + eta * len(counts))
            result[rows] = np.exp(np.maximum(logs, -60))
    return result


def overall(counts: np.ndarray) -> np.ndarray:
    """The corpus-wide distribution of one facet's rows."""
    sums = counts.sum(axis=1) + np.float32(0.1)
    return sums / np.float32(sums.sum(dtype=np.float64))


def fold(model: TopicModel, for_posts: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The weights B, with the switch folded in, and the auxiliary facet's part in each twinned word."""
    weights = probabilities(model, for_posts)
    social, auxiliary = facets.twins(model.vocabulary)
    switch = model.auxiliary_share.astype(np.float32)
    borrowed = switch * weights[auxiliary]
    if len(social):
        weights[model.rows(facets.SOCIAL)] *= np.maximum(1 - switch, 1e-3)
        weights[social] += borrowed
    return weights, borrowed / weights[social]


def evidence(model: TopicModel) -> np.ndarray:
    """V x K: the log of how much likelier a row is in a topic than in the whole corpus."""
    table, _ = fold(model, for_posts=True)
    table /= (table @ shares(model))[:, None]
    np.log(table, out=table)
    if model.settings.local_step == "single":
        for facet, rows in facets.spans(model.vocabulary).items():
            table[rows] *= trust(facet).strength
    return table


def shares(model: TopicModel) -> np.ndarray:
    return ((model.sizes + 0.1) / (model.sizes + 0.1).sum()).astype(np.float32)


def _beta_days(names: pa.Array, counts: np.ndarray) -> np.ndarray:
    """Each topic's Beta distribution over the days' range, fitted by moments."""
    days = names.cast(pa.int32()).to_numpy()
    span = days.max() - days.min() + 1
    times = ((days - days.min() + 0.5) / span)[:, None]
    mass = (counts + 1e-6) / (counts + 1e-6).sum(axis=0, dtype=np.float64)
    mean = (mass * times).sum(axis=0)
    variance = (mass * (times - mean) ** 2).sum(axis=0) + 1 / (12 * span**2)
    scale = np.maximum(mean * (1 - mean) / variance - 1, 0.1)
    logs = (mean * scale - 1) * np.log(times) + ((1 - mean) * scale - 1) * np.log1p(-times)
    return np.maximum(special.softmax(logs, axis=0), 1e-12)
