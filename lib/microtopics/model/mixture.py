"""The one-topic mixture on a sample: Gibbs sweeps that place documents, and merges of clusters that are alike."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse, special

from microtopics.model import facets, kernels
from microtopics.model.algorithms import background
from microtopics.model.catalogue import FACETS, VECTORS
from microtopics.model.documents import Documents, joined
from microtopics.model.weights import earned, strengths

_HEAT = 0.7
BACKGROUND = 0.7  # above a fitted model's share, since a young cluster has seen few of its subject's words
_KEPT_PER_STAGE = 0.7
_SURELY_ALIKE = 0.65
_CONCENTRATION_PER_TERM = 3  # a cosine varies over clusters a third as much as a term's log likelihood
_PROBED = 15_000  # documents that judge clusters
ALIKE = 0.48  # clusters whose scores correlate more than this are one topic


class Mixture:
    """Clusters of documents. The first `settled` clusters are an existing model's topics, which never merge."""

    def __init__(
        self,
        documents: Documents,
        random: np.random.Generator,
        weigh_terms: bool = True,
        weights: Mapping[str, float] | None = None,
        known: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        self.documents, self._random = documents, random
        self._weigh_terms, self._weights = weigh_terms, weights or {}
        nothing: tuple[np.ndarray, np.ndarray] = np.zeros((len(documents.keys), 0), np.float32), np.zeros(0)
        self._known_counts, self._known_sizes = known or nothing
        self.settled = len(self._known_sizes)
        self._spans, self._meaning = facets.spans(documents.keys), documents.meaning
        self._concentration = VECTORS.strength * self._weights.get(facets.MEANING, 1) * (facets.MEANING in self._spans)
        lengths = [rows.stop - rows.start for rows in self._spans.values()]
        self._facet_of = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        sums = documents.counts.sum(axis=0) + self._known_counts.sum(axis=1)
        sums[self._meaning] = 0
        self._rarity = 1 / np.concatenate([background(sums[rows]) for rows in self._spans.values()])
        trusts = [FACETS[letter].trust.for_total(sums[rows].sum()) for letter, rows in self._spans.items()]
        self._smoothing, self._background, _ = np.array(trusts, np.float32).T.copy()
        self._background[[letter in facets.CONTENT for letter in self._spans]] = BACKGROUND
        self.strengths = strengths(documents.keys, sums[:, None].astype(np.float32), weigh_terms, self._weights)

    def grow(self, count: int, sweeps: int) -> None:
        """Seed `count` new clusters with the first documents, and let all documents find their place."""
        clusters = np.full(len(self.documents.hashes), -1)
        clusters[:count] = self.settled + np.arange(count)
        self.assign(clusters)
        for sweep in range(sweeps):
            self._sweep(_HEAT if sweep < sweeps - 2 else 0.0)
            if sweep % 3 == 2:
                self._reweigh()

    def merge(self, least: int, alike: float = -np.inf, probes: Documents | None = None) -> None:
        """Merge in stages, with sweeps between, until `least` clusters are left or no two are `alike`."""
        while (count := len(self.sizes)) > least:
            goal = max(least, self.settled + int((count - self.settled) * _KEPT_PER_STAGE))
            merged = _link(self.similarity(probes), self._masses(), goal, alike, self.settled)
            if merged.max() + 1 == count:
                return
            self.assign(merged[self.clusters])
            self.settle()

    def simplify(self) -> None:
        """Merge for as long as documents, each left out in turn, are predicted no worse."""
        while len(self.sizes) > 1:
            before, clusters, weighed = self._likelihood(), self.clusters, self.strengths
            self.merge(int(len(self.sizes) * _KEPT_PER_STAGE))
            if self._likelihood() < before:
                self.assign(clusters)
                self.strengths = weighed
                return

    def revive(self) -> None:
        """Give each cluster that no document would choose a part of the largest: those with one of its terms."""
        documents, clusters = self.documents, self.clusters
        probed, is_content = clusters[:_PROBED], facets.within(documents.keys, facets.CONTENT)
        scores = self.scores(documents.take(slice(_PROBED)), np.full(len(probed), -1)) + np.log(self.sizes + 0.1)
        for idle in np.setdiff1d(probed, scores.argmax(axis=1)):
            members = np.flatnonzero(clusters == np.bincount(clusters).argmax())
            has = documents.counts[members] > 0
            unevenness = abs(has.sum(axis=0) * is_content - len(members) / 2)
            if unevenness.min() < len(members) / 2:
                clusters[members[has[:, [unevenness.argmin()]].nonzero()[0]]] = idle
        self.assign(clusters)

    def keep(self, stays: np.ndarray) -> None:
        """Dissolve the other clusters. Their documents join those that stay."""
        self.assign(np.where(stays, np.cumsum(stays) - 1, -1)[self.clusters])
        self.settle()

    def settle(self) -> None:
        self._reweigh()
        self._sweep(0.0)
        self._sweep(0.0)

    def assign(self, clusters: np.ndarray) -> None:
        self.clusters = clusters.astype(np.int32)
        members = membership(clusters, max(self.settled, clusters.max() + 1))
        self.counts = self.documents.sums(members)
        self.sizes = members.sum(axis=0)
        self.counts[:, : self.settled] += self._known_counts
        self.sizes[: self.settled] += self._known_sizes
        self.totals = np.array([self.counts[rows].sum(axis=0) for rows in self._spans.values()])
        self.totals[self._facet_of[self._meaning]] = 0

    def scores(self, documents: Documents, clusters: np.ndarray) -> np.ndarray:
        """Log likelihood ratios in every cluster, with each document left out of its own."""
        scores = np.empty((len(clusters), len(self.sizes)), np.float32)
        self._run(documents, clusters.astype(np.int32), 0.0, scores)
        return scores

    def similarity(self, probes: Documents | None = None) -> np.ndarray:
        """The correlation of clusters' scores: two are alike if the same documents suit them.

        `probes` stand in for the documents of the settled clusters.
        """
        documents, clusters = self.documents.take(slice(_PROBED)), self.clusters[:_PROBED]
        placed = len(clusters)
        if probes is not None:
            documents = joined([documents, probes])
            clusters = np.append(clusters, np.full(len(probes.hashes), -1))
        scores = self.scores(documents, clusters) / np.sqrt(np.maximum(self.lengths(documents), 1))[:, None]
        # A cluster suits its own document at least as well as others do, even if that was all it had.
        scores[np.arange(placed), clusters[:placed]] = scores[:placed].max(axis=1)
        scores -= scores.mean(axis=1, keepdims=True)
        scores -= scores.mean(axis=0)
        scores /= np.maximum(np.linalg.norm(scores, axis=0), 1e-9)
        return (scores.T @ scores).astype(np.float64)

    def lengths(self, documents: Documents) -> np.ndarray:
        """What each document's evidence amounts to, in terms."""
        return documents.counts @ self.strengths + self._concentration / _CONCENTRATION_PER_TERM

    def _masses(self) -> np.ndarray:
        return self.totals.sum(axis=0) + self.sizes * self._concentration / _CONCENTRATION_PER_TERM

    def _likelihood(self) -> float:
        weighed, self.strengths = self.strengths, earned(self.documents.keys, self._weights).clip(max=1)
        scores = self.scores(self.documents.take(slice(_PROBED)), self.clusters[:_PROBED])
        self.strengths = weighed
        return float(special.logsumexp(scores, axis=1, b=self.sizes / self.sizes.sum()).sum(dtype=np.float64))

    def _reweigh(self) -> None:
        self.strengths = strengths(self.documents.keys, self.counts, self._weigh_terms, self._weights)

    def _sweep(self, heat: float) -> None:
        self._run(self.documents, self.clusters, heat, np.empty((0, 0), np.float32))

    def _run(self, documents: Documents, clusters: np.ndarray, heat: float, scores: np.ndarray) -> None:
        terms, priors = (self._facet_of, self._rarity, self.strengths), (self._smoothing, self._background)
        tallies, draws = (self.counts, self.totals, self.sizes), self._random.random(len(clusters))
        sums = self.counts[self._meaning if self._concentration else slice(0)]
        meaning = (
            np.require(documents.vectors, np.float32, ["C", "W"]),
            sums,
            float(self._concentration),
            float(VECTORS.smoothing),
        )
        kernels.reassign(
            kernels.csr_arrays(documents.counts), terms, priors, tallies, meaning, clusters, heat, draws, scores
        )


def membership(clusters: np.ndarray, count: int) -> sparse.csr_array:
    """Documents x clusters. A document whose cluster is -1 has an empty row."""
    placed = np.flatnonzero(clusters >= 0)
    return sparse.csr_array((np.ones(len(placed), np.float32), (placed, clusters[placed])), (len(clusters), count))


def _distances(similarity: np.ndarray) -> np.ndarray:
    """How far short of being surely alike: a smooth maximum with 0."""
    return np.logaddexp(0, 20 * (_SURELY_ALIKE - similarity))


def _link(similarity: np.ndarray, masses: np.ndarray, goal: int, alike: float, settled: int) -> np.ndarray:
    """Gives each cluster's new number. Clusters that are surely alike merge first; of the others, light ones do.

    Similarity alone lets one cluster swallow the rest, and Ward's linkage alone keeps large topics in pieces.
    """
    numbers, masses = np.arange(len(masses)), masses.astype(np.float64).clip(1e-3)
    allowed = np.triu(np.ones_like(similarity, bool), 1)
    allowed[:settled] = False
    distances = _distances(similarity)
    for _ in range(len(masses) - goal):
        lightness = 1 / masses
        costs = np.where(allowed & (similarity > alike), distances / (lightness[:, None] + lightness), np.inf)
        keeper, joiner = np.unravel_index(costs.argmin(), costs.shape)
        if costs[keeper, joiner] == np.inf:
            break
        pair = [keeper, joiner]
        similarity[keeper] = similarity[:, keeper] = np.average(similarity[pair], 0, masses[pair])
        distances[keeper] = distances[:, keeper] = _distances(similarity[keeper])
        masses[keeper] += masses[joiner]
        allowed[joiner] = allowed[:, joiner] = False
        numbers[numbers == joiner] = keeper
    return np.unique(numbers, return_inverse=True)[1]
