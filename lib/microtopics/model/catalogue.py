"""The facets, one record each: how it is extracted from posts, its hyperparameters, and how it is estimated.

Each is a range of rows in one matrix, so all are accumulated, merged and saved by the same code.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import special

from microtopics.model import facets
from microtopics.model.algorithms import Hyperparameters, algorithm_of
from microtopics.model.settings import ModelSettings


class Terms(NamedTuple):
    """Term i belongs to the post `owners[i]`."""

    owners: np.ndarray
    values: pa.Array
    weight: float = 1


Features = list[Terms] | np.ndarray  # terms to count, or a vector for each post


def _smoothed(params: Hyperparameters, names: pa.Array, counts: np.ndarray, settings: ModelSettings) -> np.ndarray:
    return algorithm_of(settings).smooth(counts, params, settings)


class Facet(NamedTuple):
    name: str  # as the summary prints it
    extract: Callable[[pa.Table, ModelSettings], Features]
    params: Hyperparameters
    full_weight_at: float = 0.0
    """The share of its entropy that the clusters must explain for a weight of 1. At 0, it is not weighed this way."""
    max_weight: float = 1.0
    estimate: Callable[[Hyperparameters, pa.Array, np.ndarray, ModelSettings], np.ndarray] = _smoothed
    """From its terms and their counts by topic to each topic's distribution, or its direction."""


def _listed(posts: pa.Table, name: str, weight: float = 1) -> list[Terms]:
    if name not in posts.column_names or not weight:
        return []
    lists = posts[name].combine_chunks()
    return [Terms(pc.list_parent_indices(lists).to_numpy(), lists.flatten(), weight)]


def _words(posts: pa.Table, settings: ModelSettings) -> Features:
    """At a fixed weight, hashtag terms are words of the post, as in the paper."""
    weight = 0 if settings.hashtag_weight == "auto" else settings.hashtag_weight
    return _listed(posts, "terms") + _listed(posts, "hashtag_terms", weight)


def _hashtag_terms(posts: pa.Table, settings: ModelSettings) -> Features:
    return _listed(posts, "hashtag_terms", settings.hashtag_weight == "auto")


def _pages(posts: pa.Table, settings: ModelSettings) -> Features:
    return _listed(posts, "page_terms", settings.auxiliary)


def _entities(kind: str, posts: pa.Table, settings: ModelSettings) -> Features:
    return [
        Terms(owners, pc.if_else(pc.equal(entities.field("type"), kind), entities.field("entity"), None))
        for owners, entities, _ in _listed(posts, "entities", kind in settings.entity_types)
    ]


def _author(posts: pa.Table, settings: ModelSettings) -> Features:
    return [Terms(np.arange(len(posts)), posts["author"].combine_chunks())] if settings.author else []


def _time(days_per_bin: int, posts: pa.Table, settings: ModelSettings) -> Features:
    # In a mixture of topics the day is one more token, so several scales would outweigh the words.
    has_scales = settings.time == "histogram" and algorithm_of(settings).has_one_topic
    if settings.time == "none" or (days_per_bin > 1 and not has_scales):
        return []
    days = posts["day"].combine_chunks().cast(pa.int32())
    return [Terms(np.arange(len(posts)), pc.floor(pc.divide(days, float(days_per_bin))).cast(pa.int32()))]


def _meaning(posts: pa.Table, settings: ModelSettings) -> Features:
    if "meaning" not in posts.column_names:
        return []
    vectors = posts["meaning"].combine_chunks()
    return vectors.flatten().to_numpy().reshape(-1, vectors.type.list_size)


def _over_time(params: Hyperparameters, names: pa.Array, counts: np.ndarray, settings: ModelSettings) -> np.ndarray:
    """A histogram, or else each topic's Beta distribution over the days' range, fitted by moments."""
    if settings.time != "beta":
        return _smoothed(params, names, counts, settings)
    days = names.cast(pa.int32()).to_numpy()
    span = float(days.max() - days.min() + 1)
    times = ((days - days.min() + 0.5) / span)[:, None]
    mass = (counts + 1e-6) / (counts + 1e-6).sum(axis=0, dtype=np.float64)
    mean = (mass * times).sum(axis=0)
    variance = (mass * (times - mean) ** 2).sum(axis=0) + 1 / (12 * span**2)  # 1/12 is the variance within a day
    scale = np.maximum(mean * (1 - mean) / variance - 1, 0.1)
    logs = (mean * scale - 1) * np.log(times) + ((1 - mean) * scale - 1) * np.log1p(-times)
    return np.maximum(special.softmax(logs, axis=0), 1e-12)


def _direction(params: Hyperparameters, names: pa.Array, sums: np.ndarray, settings: ModelSettings) -> np.ndarray:
    """Each topic's mean direction. It has length 1, or less for a topic of only a few documents."""
    return sums / np.sqrt((sums**2).sum(axis=0) + params.smoothing)


# The hyperparameters and the thresholds below were chosen on the labelled sets (docs/evaluation.md).
WORDS, AUTHORS, TIMES = Hyperparameters(50, 0.5, 0.8), Hyperparameters(5, 0.3, 1.25), Hyperparameters(2, 0.15, 0.4)
VECTORS = Hyperparameters(1, 0, 8)  # the strength multiplies a cosine: it is the von Mises-Fisher concentration
# Values of `full_weight_at`. A topic explains far less of the entropy of terms than of days or authors.
_FULL_FOR_TERMS, _FULL_FOR_CONTEXT = 0.05, 0.3
_MOST_FOR_TIME = 2  # where topics are events, a day tells more than a word does
_MOST_FOR_HASHTAG_TERMS = 0.2  # a hashtag brings dozens of terms, which must not outweigh the post's own

FACETS: dict[str, Facet] = {
    facets.SOCIAL: Facet("words", _words, WORDS),
    facets.MEANING: Facet("meaning", _meaning, VECTORS, estimate=_direction),
    facets.AUXILIARY: Facet("pages", _pages, WORDS, _FULL_FOR_TERMS),
    facets.CHATTER: Facet("hashtag terms", _hashtag_terms, WORDS, _FULL_FOR_CONTEXT, _MOST_FOR_HASHTAG_TERMS),
    **{
        letter: Facet(f"{kind}s", partial(_entities, kind), WORDS, _FULL_FOR_TERMS)
        for kind, letter in facets.ENTITIES.items()
    },
    facets.AUTHOR: Facet("author", _author, AUTHORS, _FULL_FOR_CONTEXT),
    **{
        letter: Facet("time", partial(_time, days), TIMES, _FULL_FOR_CONTEXT, _MOST_FOR_TIME, _over_time)
        for letter, days in facets.TIME_BINS.items()
    },
}
