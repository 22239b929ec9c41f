"""From a model's counts to the matrices that the local step and the labelling read."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import special

from microtopics.inference import facets
from microtopics.inference.model import TopicModel


class Trust(NamedTuple):
    """How a facet's counts become evidence about a document that has one topic."""

    smoothing: float  # counts of the background distribution that every topic starts with
    background: float  # the share of terms that come from that distribution whatever the topic
    strength: float  # the power of the likelihood


WORDS, AUTHORS, TIMES = Trust(50, 0.5, 0.8), Trust(5, 0.3, 1.25), Trust(2, 0.15, 0.4)
HASHTAG_STRENGTH = 1.5
_FLATTENING = 0.6  # the background is the corpus-wide counts to this power
_DOUBT = 4.0  # uses of a term, spread over all topics, that are assumed before any is seen


def trust(facet: str, total: float = np.inf) -> Trust:
    """`total` is the facet's count in the corpus. A handful of posts would vanish under the usual smoothing."""
    usual = TIMES if facet in facets.TIME else AUTHORS if facet == facets.AUTHOR else WORDS
    return usual._replace(smoothing=min(usual.smoothing, 0.01 + total / 50))


def background(sums: np.ndarray) -> np.ndarray:
    """What a facet's terms are drawn from where the topic has no say."""
    flattened = (sums + 0.1) ** _FLATTENING
    return (flattened / flattened.sum(dtype=np.float64)).astype(np.float32)


def strengths(vocabulary: pa.Array, counts: np.ndarray, weigh_terms: bool) -> np.ndarray:
    """The power of each row's likelihood. Terms count for what they tell about the topic, 1 on average."""
    result = np.ones(len(vocabulary), np.float32)
    if not weigh_terms:
        return result
    for facet, rows in facets.spans(vocabulary).items():
        result[rows] = trust(facet).strength
        if facet in facets.CONTENT:
            result[rows] *= _information(counts[rows])
    result[facets.marked(vocabulary, "#")] *= HASHTAG_STRENGTH
    return result


def _information(counts: np.ndarray) -> np.ndarray:
    """How far seeing each term moves the distribution over topics, in relative entropy."""
    sums, prior = counts.sum(axis=1) + np.float32(1e-6), counts.sum(axis=0) + np.float32(1e-3)
    prior /= prior.sum()
    posterior = (counts + _DOUBT * prior) / (sums + _DOUBT)[:, None]
    moved = np.einsum("tk,tk->t", posterior, np.log(posterior / prior))
    gain = moved.clip(0) + 0.02 * max(special.entr(prior).sum(), 0.1)
    return gain / np.average(gain, weights=sums)


def fold(model: TopicModel, expected: bool = False) -> np.ndarray:
    """V x K: each row's weight within its facet, with the switch folded into the social words.

    `expected` asks for probabilities even where the mean-field step would use exp(E[log beta]).
    """
    table = np.empty_like(model.counts)
    for facet, rows in facets.spans(model.vocabulary).items():
        if facet == facets.DAY and model.settings.time == "beta":
            table[rows] = _beta_days(facets.terms_of(model.vocabulary[rows]), model.counts[rows])
        else:
            table[rows] = _smoothed(model, facet, model.counts[rows], expected)
    if model.borrowed.any():
        social, auxiliary = facets.twins(model.vocabulary)
        switch = model.auxiliary_share.astype(np.float32).clip(0, 0.99)
        table[model.rows(facets.SOCIAL)] *= 1 - switch
        table[social] += switch * table[auxiliary]
    return table


def evidence(model: TopicModel) -> np.ndarray:
    """V x K: the log of how much likelier a row is in a topic than in the whole corpus, times its strength."""
    table = fold(model, expected=True)
    table /= (table @ shares(model))[:, None]
    np.log(table, out=table)
    counts = model.counts
    if model.borrowed.any():  # a borrowed word has left its social row, but tells as much as ever
        (social, auxiliary), counts = facets.twins(model.vocabulary), counts.copy()
        counts[social] += counts[auxiliary]
    table *= strengths(model.vocabulary, counts, model.settings.weigh_terms)[:, None]
    return table


def shares(model: TopicModel) -> np.ndarray:
    return ((model.sizes + 0.1) / (model.sizes + 0.1).sum()).astype(np.float32)


def _smoothed(model: TopicModel, facet: str, counts: np.ndarray, expected: bool) -> np.ndarray:
    totals, settings = counts.sum(axis=0), model.settings
    if settings.local_step == "single":
        smoothing, share, _ = trust(facet, float(totals.sum()))
        slope = (1 - share) / (totals + smoothing)
        return counts * slope + np.outer(background(counts.sum(axis=1)), share + slope * smoothing)
    eta = 1 / model.topic_count if settings.eta == "1/K" else settings.eta
    if settings.local_step == "collapsed" or expected:
        return (counts + eta) / (totals + eta * len(counts))
    return np.exp(np.maximum(special.digamma(counts + eta) - special.digamma(totals + eta * len(counts)), -30))


def _beta_days(names: pa.Array, counts: np.ndarray) -> np.ndarray:
    """Each topic's Beta distribution over the days' range, fitted by moments."""
    days = names.cast(pa.int32()).to_numpy()
    span = float(days.max() - days.min() + 1)
    times = ((days - days.min() + 0.5) / span)[:, None]
    mass = (counts + 1e-6) / (counts + 1e-6).sum(axis=0, dtype=np.float64)
    mean = (mass * times).sum(axis=0)
    variance = (mass * (times - mean) ** 2).sum(axis=0) + 1 / (12 * span**2)
    scale = np.maximum(mean * (1 - mean) / variance - 1, 0.1)
    logs = (mean * scale - 1) * np.log(times) + ((1 - mean) * scale - 1) * np.log1p(-times)
    return np.maximum(special.softmax(logs, axis=0), 1e-12)
