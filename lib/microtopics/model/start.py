"""The first topics, from a sample on the driver."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from microtopics.model import facets, mixture
from microtopics.model.algorithms import algorithm_of
from microtopics.model.consensus import vote
from microtopics.model.documents import Documents, damped
from microtopics.model.facet_weights import earn_weights
from microtopics.model.mixture import Mixture, membership
from microtopics.model.neighbours import MOST_NEIGHBOURS, smoothed
from microtopics.model.settings import MOST_AUTO_TOPICS, ModelSettings

_SWEEPS = 12
_SMALLEST_TOPIC, _LEAST_SHARE = 2, 0.001  # when the number of topics is open
_ALIKE_IN_MEANING = 0.57  # meaning makes the scores of neighbouring subjects correlate more than words do
# A small corpus is clustered several times, since its result depends most on chance. That takes a few seconds at most.
_MOST_ATTEMPTS, _ENTRIES_OF_ALL_ATTEMPTS = 5, 1_600_000
_DIMENSIONS_PER_ENTRY = 16  # so many of a vector's cost as much as one term
_SURPLUS, _MOST_SURPLUS, _FEWEST_CLUSTERS = 4, 200, 60


def first_members(sample: Documents, settings: ModelSettings) -> tuple[sparse.csr_array, dict[str, float]]:
    """Documents x topics, with the topic of each document that the start has placed; and the facets' weights."""
    random, size = np.random.default_rng(settings.seed), len(sample.hashes)
    order = random.permutation(size)
    documents = with_one_topic(sample.take(order), settings)
    weights = earn_weights(documents, settings, random)
    documents = as_words(documents, weights)
    affordable = np.searchsorted(documents.counts.indptr[1:], algorithm_of(settings).start_entries)
    order = order[: max(affordable, MOST_AUTO_TOPICS if settings.topics == "auto" else settings.topics)]
    documents = documents.take(slice(len(order)))
    frequencies = np.bincount(documents.counts.indices, minlength=len(documents.keys))
    documents = documents.with_keys(frequencies >= min(1 if len(order) == size else 2, frequencies.max()))
    count = _first_count(len(order), settings)
    if weights.get(facets.MEANING):
        neighbours = min(MOST_NEIGHBOURS, len(order) // count - 1)
        documents = documents._replace(vectors=smoothed(documents.vectors, max(neighbours, 0)))
    found = Mixture(documents, random, settings.weigh_terms, weights)
    if settings.topics == "auto":
        found.grow(count, _SWEEPS)
        found.merge(MOST_AUTO_TOPICS)
        found.merge(1, _ALIKE_IN_MEANING if weights.get(facets.MEANING) else mixture.ALIKE)
        found.simplify()
        found.keep(found.sizes >= min(max(_SMALLEST_TOPIC, _LEAST_SHARE * len(order)), np.median(found.sizes)))
    elif settings.start == "merged":
        attempts = [_attempt(documents, count, settings, weights, random) for _ in range(_attempts(documents))]
        voted = vote(attempts) if len(attempts) > 1 else attempts[0]
        # A vote that empties a cluster would give fewer topics than were asked for.
        found.assign(voted if len(np.unique(voted)) >= len(np.unique(attempts[0])) else attempts[0])
        found.settle()
        found.revive()
    else:
        found.grow(count, 3 * _SWEEPS if algorithm_of(settings).has_one_topic else 0)
    clusters = np.full(size, -1)
    clusters[order] = found.clusters
    return membership(clusters, len(found.sizes)), weights


def _attempts(documents: Documents) -> int:
    entries = documents.counts.nnz + documents.vectors.size // _DIMENSIONS_PER_ENTRY
    affordable = min(_MOST_ATTEMPTS, _ENTRIES_OF_ALL_ATTEMPTS // max(entries, 1))
    return affordable if affordable > 2 else 1  # two cannot outvote each other


def _attempt(
    documents: Documents, count: int, settings: ModelSettings, weights: Mapping[str, float], random: np.random.Generator
) -> np.ndarray:
    """Each document's cluster, from `count` seeds of its own."""
    order = random.permutation(len(documents.hashes))
    found = Mixture(documents.take(order), random, settings.weigh_terms, weights)
    found.grow(count, _SWEEPS)
    found.merge(int(settings.topics))
    return found.clusters[np.argsort(order)]


def _first_count(documents: int, settings: ModelSettings) -> int:
    if settings.topics == "auto":
        return surplus_for(documents)
    if settings.start == "random":
        return settings.topics
    return min(documents, max(_FEWEST_CLUSTERS, min(_SURPLUS * settings.topics, settings.topics + _MOST_SURPLUS)))


def surplus_for(documents: int) -> int:
    """How many clusters to begin with when the number of topics is open."""
    return int(min(documents, 5 * documents**0.5, 300))


def with_one_topic(documents: Documents, settings: ModelSettings) -> Documents:
    """The documents as clusters read them. Those of mixtures are not damped yet."""
    return documents if algorithm_of(settings).has_one_topic else documents._replace(counts=damped(documents.counts))


def as_words(documents: Documents, weights: Mapping[str, float]) -> Documents:
    return documents._replace(counts=documents.counts @ one_row_per_word(documents, weights))


def one_row_per_word(documents: Documents, weights: Mapping[str, float]) -> sparse.csr_array:
    """V x V: moves the words of pages and hashtags to the rows of the same words in posts, so that they can meet.

    They arrive at their facet's weight. A facet without weight is left out.
    """
    size = len(documents.keys)
    targets, factors = np.arange(size), np.ones(size, np.float32)
    for letter, rows in facets.spans(documents.keys).items():
        factors[rows] = weights.get(letter, 1) > 0
    for letter in (facets.AUXILIARY, facets.CHATTER):
        social, others = facets.twins(documents.keys, letter)
        targets[others], factors[others] = social, weights.get(letter, 1)
    used = np.flatnonzero(factors)
    return sparse.csr_array((factors[used], (used, targets[used])), (size, size))
