"""From a model's counts to the matrices that the local step and the labelling read."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from scipy import special

from microtopics.model import facets
from microtopics.model.algorithms import mean_field_weights
from microtopics.model.catalogue import FACETS
from microtopics.model.topic_model import TopicModel

HASHTAG_STRENGTH = 1.5  # its writer chose it to name the subject
_DOUBT = 4.0  # uses of a term, spread over all topics, that are assumed before any is seen


def earned(vocabulary: pa.Array, weights: Mapping[str, float]) -> np.ndarray:
    """The weight of each row's facet."""
    result = np.ones(len(vocabulary), np.float32)
    for letter, rows in facets.spans(vocabulary).items():
        result[rows] = weights.get(letter, 1)
    return result


def strengths(vocabulary: pa.Array, counts: np.ndarray, weigh_terms: bool, weights: Mapping[str, float]) -> np.ndarray:
    """The power of each row's likelihood. Terms count for what they tell about the topic, 1 on average."""
    result = earned(vocabulary, weights)
    for letter, rows in facets.spans(vocabulary).items():
        if weigh_terms or letter == facets.MEANING:
            result[rows] *= FACETS[letter].trust.strength
        if weigh_terms and letter in facets.CONTENT:
            result[rows] *= _information(counts[rows])
    if weigh_terms:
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
            table[rows] = facet.estimate(facet.trust, facets.terms_of(model.vocabulary[rows]), counts, settings)
    if model.borrowed.any():
        social, auxiliary = facets.twins(model.vocabulary)
        switch = model.auxiliary_share.astype(np.float32).clip(0, 0.99)
        table[model.rows(facets.SOCIAL)] *= 1 - switch
        table[social] += switch * table[auxiliary]
    return table


def evidence(model: TopicModel) -> np.ndarray:
    """V x K: the log of how much likelier a row is in a topic than in the whole corpus, times its strength."""
    table = fold(model)
    for letter, rows in facets.spans(model.vocabulary).items():
        if letter != facets.MEANING:  # a cosine is such a logarithm already
            table[rows] /= (table[rows] @ shares(model))[:, None]
            np.log(table[rows], out=table[rows])
    counts = model.counts
    if model.borrowed.any():  # a borrowed word has left its social row, but tells as much as ever
        (social, auxiliary), counts = facets.twins(model.vocabulary), counts.copy()
        counts[social] += counts[auxiliary]
    table *= strengths(model.vocabulary, counts, model.settings.weigh_terms, model.weights)[:, None]
    return table


def shares(model: TopicModel) -> np.ndarray:
    return ((model.sizes + 0.1) / (model.sizes + 0.1).sum()).astype(np.float32)
