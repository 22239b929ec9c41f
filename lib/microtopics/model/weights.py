"""From a model's counts to the matrices that the local step and the labelling read."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from scipy import special

from microtopics.model import facets
from microtopics.model.algorithms import mean_field_weights
from microtopics.model.catalogue import FACETS
from microtopics.model.topic_model import TopicModel

HASHTAG_STRENGTH = 1.5  # its author chose it to name the subject
_PSEUDO_COUNTS = 4.0  # spread over the topics, so that a term seen once or twice does not look informative


def row_weights(vocabulary: pa.Array, weights: Mapping[str, float]) -> np.ndarray:
    """The weight of each row's facet."""
    result = np.ones(len(vocabulary), np.float32)
    for letter, rows in facets.spans(vocabulary).items():
        result[rows] = weights.get(letter, 1)
    return result


def strengths(vocabulary: pa.Array, counts: np.ndarray, weigh_terms: bool, weights: Mapping[str, float]) -> np.ndarray:
    """V: the power of each row's likelihood. Within a facet, terms count by their information, 1 on average."""
    result = row_weights(vocabulary, weights)
    for letter, rows in facets.spans(vocabulary).items():
        if weigh_terms or letter == facets.MEANING:
            result[rows] *= FACETS[letter].params.strength
        if weigh_terms and letter in facets.CONTENT:
            result[rows] *= _information(counts[rows])
    if weigh_terms:
        result[facets.marked(vocabulary, "#")] *= HASHTAG_STRENGTH
    return result


def _information(counts: np.ndarray) -> np.ndarray:
    """V: the relative entropy of p(k | t) against p(k), scaled to a mean of 1 over all uses."""
    sums, prior = counts.sum(axis=1) + np.float32(1e-6), counts.sum(axis=0) + np.float32(1e-3)
    prior /= prior.sum()
    posterior = (counts + _PSEUDO_COUNTS * prior) / (sums + _PSEUDO_COUNTS)[:, None]
    divergence = np.einsum("tk,tk->t", posterior, np.log(posterior / prior))
    gain = divergence.clip(0) + 0.02 * max(special.entr(prior).sum(), 0.1)  # a floor, so that every term counts
    return gain / np.average(gain, weights=sums)


def fold(model: TopicModel, mean_field: bool = False) -> np.ndarray:
    """V x K: each topic's estimate in every facet, with the switch folded into the social words.

    `mean_field` asks for exp(E[log beta]) in place of a distribution that is counted.
    """
    table, settings = np.empty_like(model.counts), model.settings
    for letter, rows in facets.spans(model.vocabulary).items():
        facet, counts = FACETS[letter], model.counts[rows]
        if mean_field and letter != facets.MEANING and (letter, settings.time) != (facets.DAY, "beta"):
            table[rows] = mean_field_weights(counts, settings)
        else:
            table[rows] = facet.estimate(facet.params, facets.terms_of(model.vocabulary[rows]), counts, settings)
    if model.borrowed.any():
        social, auxiliary = facets.twins(model.vocabulary)
        switch = model.auxiliary_share.astype(np.float32).clip(0, 0.99)  # the social facet always keeps a share
        table[model.rows(facets.SOCIAL)] *= 1 - switch
        table[social] += switch * table[auxiliary]
    return table


def evidence(model: TopicModel) -> np.ndarray:
    """V x K: the log of how much likelier a row is in a topic than in the whole corpus, times its strength."""
    table = fold(model)
    for letter, rows in facets.spans(model.vocabulary).items():
        if letter != facets.MEANING:  # kappa times a cosine is a log likelihood already
            table[rows] /= (table[rows] @ shares(model))[:, None]
            np.log(table[rows], out=table[rows])
    counts = model.counts
    if model.borrowed.any():  # words that the switch moved to the auxiliary rows still count for a term's strength
        (social, auxiliary), counts = facets.twins(model.vocabulary), counts.copy()
        counts[social] += counts[auxiliary]
    table *= strengths(model.vocabulary, counts, model.settings.weigh_terms, model.weights)[:, None]
    return table


def shares(model: TopicModel) -> np.ndarray:
    """K: the prior p(k). The 0.1 keeps an empty topic's logarithm finite."""
    return ((model.sizes + 0.1) / (model.sizes + 0.1).sum()).astype(np.float32)
