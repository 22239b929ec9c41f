"""The first topics, from a sample on the driver."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from microtopics.inference import facets, mixture
from microtopics.inference.documents import damped
from microtopics.inference.mixture import Mixture, membership
from microtopics.inference.settings import MOST_AUTO_TOPICS, ModelSettings

_SWEEPS = 12
_SMALLEST_TOPIC, _LEAST_SHARE = 2, 0.001  # when the number of topics is open
_MOST_ENTRIES = {"single": 2_000_000, "collapsed": 1_000_000, "mean_field": 1_000_000}
_SURPLUS, _MOST_SURPLUS, _FEWEST_CLUSTERS = 4, 200, 60


def first_members(sample: sparse.csr_array, vocabulary: pa.Array, settings: ModelSettings) -> sparse.csr_array:
    """Documents x topics: the topic of each document that the start has placed."""
    random = np.random.default_rng(settings.seed)
    order = random.permutation(sample.shape[0])
    affordable = np.searchsorted(np.cumsum(np.diff(sample.indptr)[order]), _MOST_ENTRIES[settings.local_step])
    order = order[: max(affordable, MOST_AUTO_TOPICS if settings.topics == "auto" else settings.topics)]
    documents = sample[order] if settings.local_step == "single" else damped(sample[order])
    documents = documents @ one_row_per_word(vocabulary)
    frequencies = np.bincount(documents.indices, minlength=len(vocabulary))
    used = np.flatnonzero(frequencies >= min(1 if len(order) == sample.shape[0] else 2, frequencies.max()))
    found = Mixture(documents[:, used].sorted_indices(), vocabulary.take(used), random, settings.weigh_terms)
    if settings.topics == "auto":
        found.grow(surplus_for(len(order)), _SWEEPS)
        found.merge(MOST_AUTO_TOPICS)
        found.merge(1, mixture.ALIKE)
        found.simplify()
        found.keep(found.sizes >= min(max(_SMALLEST_TOPIC, _LEAST_SHARE * len(order)), np.median(found.sizes)))
    elif settings.start == "merged":
        count = max(_FEWEST_CLUSTERS, min(_SURPLUS * settings.topics, settings.topics + _MOST_SURPLUS))
        found.grow(min(count, len(order)), _SWEEPS)
        found.merge(settings.topics)
        found.revive()
    else:
        found.grow(settings.topics, 3 * _SWEEPS if settings.local_step == "single" else 0)
    clusters = np.full(sample.shape[0], -1)
    clusters[order] = found.clusters
    return membership(clusters, len(found.sizes))


def surplus_for(documents: int) -> int:
    """How many clusters to begin with when the number of topics is open."""
    return int(min(documents, 5 * documents**0.5, 300))


def one_row_per_word(vocabulary: pa.Array) -> sparse.csr_array:
    """V x V: moves the words of pages to the rows of the same words in posts, so that the two can meet."""
    social, auxiliary = facets.twins(vocabulary)
    targets = np.arange(len(vocabulary))
    targets[auxiliary] = social
    return membership(targets, len(vocabulary))
