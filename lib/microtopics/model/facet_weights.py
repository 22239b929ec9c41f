"""Each facet's weight: what it tells about the content of this corpus, judged on a sample."""

import numpy as np
from scipy import sparse

from microtopics.model import facets
from microtopics.model.catalogue import FACETS
from microtopics.model.documents import Documents, only
from microtopics.model.mixture import Mixture, membership
from microtopics.model.settings import ModelSettings

_JUDGED = 12_000  # documents; more change no weight by much
_MOST_CLUSTERS = 300  # finer ones would have too few of those documents to predict anything
_SWEEPS = 9
_HIDDEN_SHARE, _FEWEST_WORDS = 0.2, 4  # a document hides words only if it keeps enough to be placed
_COARSE_CLUSTERS = 6  # enough for a corpus's main languages, and too few for its subjects
_SMOOTHING, _COARSE_SMOOTHING = 20, 100  # counts; a cluster's prediction starts from that of the coarser division
_MIXTURES = np.array([0, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 0.9])  # the shares of a prediction that a cluster may decide
# In nats. Where neither predicts a word, posts are left to the encoder, and longer documents to their own words.
_BENEFIT_OF_DOUBT, _WORDS_OF_A_POST = 0.002, 15
# Meaning's part in what it and the words predict, and the weight that served best there on 17 labelled samples.
_MEANING_PARTS, _MEANING_WEIGHTS = (0.4, 0.55, 0.85, 1.0), (0.0, 0.5, 1.1, 2.5)
_ASSUMED_TELLING = 10  # documents; pages and names are taken at their word until more speak against them


def earn_weights(sample: Documents, settings: ModelSettings, random: np.random.Generator) -> dict[str, float]:
    """By facet's letter. `sample` is in random order."""
    sample = sample.take(slice(_JUDGED))
    used = facets.spans(sample.keys.filter(np.bincount(sample.counts.indices, minlength=len(sample.keys)) > 0))
    weights = dict.fromkeys(used, 1.0) | ({facets.MEANING: 1.0} if sample.vectors.any() else {})
    if not settings.earn_weights:
        return {letter: min(1.0, FACETS[letter].most_weight) for letter in weights}
    if facets.MEANING in weights:
        weights[facets.MEANING] = _meaning_weight(sample, random)
    judged = [letter for letter in used if FACETS[letter].full_at]
    if judged:
        clusters = _by_content(sample, weights, settings, random)
        weights |= {letter: _weight(letter, sample, clusters) for letter in judged}
    # Authors and times that only a refresh brings have earned nothing yet.
    unearned = dict.fromkeys(facets.AUTHOR + facets.TIME, 0.0)
    return unearned | {letter: round(float(weight), 3) for letter, weight in weights.items()}


def _by_content(
    sample: Documents, weights: dict[str, float], settings: ModelSettings, random: np.random.Generator
) -> np.ndarray:
    """Clusters by the posts' own words and meaning. A document without words has -1."""
    content = sample.within(facets.SOCIAL)
    has_words, clusters = np.diff(content.counts.indptr) > 0, np.full(len(sample.hashes), -1)
    if count := int(has_words.sum()):
        found = Mixture(content.take(has_words), random, weights=weights)
        # At least as fine as the topics, since a coarser cluster would mix their authors and times.
        wanted = max(int(count**0.5), 0 if settings.topics == "auto" else min(settings.topics, _MOST_CLUSTERS))
        found.grow(min(2 * wanted, count), _SWEEPS)
        found.merge(wanted)
        clusters[has_words] = found.clusters
    return clusters


def _weight(letter: str, sample: Documents, clusters: np.ndarray) -> float:
    facet, counts = FACETS[letter], sample.within(letter).counts
    has_it = np.diff(counts.indptr) > 0
    judges = np.flatnonzero(has_it & (clusters >= 0))
    explained = _explained(counts[judges], clusters[judges]) if len(judges) > 1 else 0
    weight = min((explained / facet.full_at) ** 2 * min(1, facet.most_weight), facet.most_weight)
    if letter not in facets.CONTENT:
        return weight
    # A post without words of its own has nothing else to go by.
    trusting = np.count_nonzero(has_it) - len(judges) + _ASSUMED_TELLING
    return (weight * len(judges) + trusting) / (len(judges) + trusting)


def _explained(counts: sparse.csr_array, clusters: np.ndarray) -> float:
    """The share of a facet's entropy that the clusters explain, with each document left out of what predicts it."""
    documents, terms = counts.tocoo().coords
    lengths, sums = counts.sum(axis=1)[documents], (counts.T @ membership(clusters, clusters.max() + 1)).toarray()
    usual = np.maximum(sums.sum(axis=1)[terms] - counts.data, 0.3) / (sums.sum() - lengths + 1)
    in_cluster = sums[terms, clusters[documents]] - counts.data, sums.sum(axis=0)[clusters[documents]] - lengths
    # A facet with one value has no entropy, and tells nothing.
    return _gain(*in_cluster, usual, _SMOOTHING / 4) / max(-np.log(usual).mean(), 0.5)


def _meaning_weight(sample: Documents, random: np.random.Generator) -> float:
    """Clusters by words and clusters by meaning compete to predict hidden words.

    Both must beat a coarse division by words. That is often by language, which predicts words well and is no subject.
    """
    sample = sample.within(facets.SOCIAL + facets.AUXILIARY)
    documents, terms = sample.counts.tocoo().coords
    is_long = np.diff(sample.counts.indptr)[documents] >= _FEWEST_WORDS
    hidden = is_long & (random.random(len(terms)) < _HIDDEN_SHARE)
    if not hidden.any():
        return 1.0
    seen, documents, terms = only(sample.counts, ~hidden), documents[hidden], terms[hidden]

    def clustered(rival: Documents, weights: dict[str, float]) -> Mixture:
        found = Mixture(rival, random, weights=weights)
        found.grow(int(len(sample.hashes) ** 0.5), _SWEEPS)
        return found

    def counted(clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums = (seen.T @ membership(clusters, clusters.max() + 1)).tocsr()
        return sums[terms, clusters[documents]], sums.sum(axis=0)[clusters[documents]]

    by_meaning = clustered(sample.within(""), {facets.MEANING: 2 * _MEANING_WEIGHTS[-1]}).clusters
    words = clustered(sample._replace(counts=seen), {facets.MEANING: 0})
    by_words = words.clusters.copy()
    words.merge(max(1, min(_COARSE_CLUSTERS, len(words.sizes) // 4)))
    uses, total = counted(words.clusters)
    overall = (seen.sum(axis=0)[terms] + 0.5) / seen.sum()
    usual = (uses + _COARSE_SMOOTHING * overall) / (total + _COARSE_SMOOTHING)
    of_words, of_meaning = (
        _gain(*counted(clusters * _COARSE_CLUSTERS + words.clusters), usual, _SMOOTHING)
        for clusters in (by_words, by_meaning)
    )
    of_meaning += _BENEFIT_OF_DOUBT
    of_words += _BENEFIT_OF_DOUBT * max(0, sample.counts.nnz / len(sample.hashes) / _WORDS_OF_A_POST - 1)
    return float(np.interp(of_meaning / (of_meaning + of_words), _MEANING_PARTS, _MEANING_WEIGHTS))


def _gain(uses: np.ndarray, totals: np.ndarray, usual: np.ndarray, smoothing: float) -> float:
    """In nats a term: how much better than by `usual` terms are predicted, given their uses in their clusters."""
    lift = (uses.clip(0) / usual + smoothing) / (totals.clip(0) + smoothing)
    return float(np.log(1 + _MIXTURES[:, None] * (lift - 1)).mean(axis=1).max())
