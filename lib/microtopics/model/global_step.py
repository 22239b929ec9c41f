"""The global step of SVI: the driver blends a batch's statistics into the model."""

from dataclasses import replace

import numpy as np

from microtopics.model import facets
from microtopics.model.algorithms import algorithm_of
from microtopics.model.local_step import Statistics
from microtopics.model.topic_model import TopicModel

_SWITCH_STEPS = 10  # iterations towards the switch's fixed point; each costs a pass over the shared words
_LEAST_SIZE = 0.5  # documents; a topic with less after a subtraction holds only rounding errors
_NOISE = np.float32(1.5)  # Poisson standard deviations by which a count may exceed what the pages predict


def blend(model: TopicModel, batch: Statistics, keep: float | np.ndarray, gain: float) -> TopicModel:
    """The model's counts times `keep`, plus the batch's times `gain`.

    SVI's step has `keep = 1 - rho` and `gain = rho * D / |batch|`. A refresh has a gain of 1.
    """
    kept, added = model.counts * np.float32(keep), batch.counts * np.float32(gain)
    borrowed = _split(model, kept, added)
    kept += added
    return replace(
        model, counts=kept, sizes=keep * model.sizes + gain * batch.sizes, borrowed=keep * model.borrowed + borrowed
    )


def subtract(model: TopicModel, batch: Statistics) -> TopicModel:
    """The model without a batch that it has counted. A document may have changed topic, so counts stop at 0."""
    taken = batch.counts.copy()
    borrowed = _split(model, (model.counts - taken).clip(0), taken)
    counts, sizes = model.counts - taken, model.sizes - batch.sizes
    is_left = sizes >= _LEAST_SIZE
    np.maximum(counts, 0, out=counts, where=~facets.within(model.vocabulary, facets.MEANING)[:, None])
    borrowed = (model.borrowed - borrowed).clip(0)
    return replace(model, counts=counts * is_left, sizes=sizes * is_left, borrowed=borrowed * is_left)


def _split(model: TopicModel, kept: np.ndarray, added: np.ndarray) -> np.ndarray:
    """Removes from `added` the posts' words that the auxiliary facet explains, and returns their number by topic.

    The social facet could explain any word, so the likelihood only bounds the switch. To find that bound, all shared
    words start in the auxiliary facet, and counts above the pages' own proportions return to the social one.
    """
    social, auxiliary = facets.twins(model.vocabulary)
    if not len(social):
        return np.zeros(model.topic_count)
    words, pages = added[social], kept[auxiliary] + added[auxiliary]
    pages /= pages.sum(axis=0) + np.float32(1e-6)
    taken = words * (pages > 0)
    for _ in range(_SWITCH_STEPS):
        expected = pages * taken.sum(axis=0)
        taken = np.minimum(words, expected + _NOISE * np.sqrt(expected))
    added[social] -= taken
    # The paper lets the facet learn from these words too. A topic with one page then loses its own words to it.
    if algorithm_of(model.settings).is_mean_field:
        added[auxiliary] += taken
    return taken.sum(axis=0, dtype=np.float64)
