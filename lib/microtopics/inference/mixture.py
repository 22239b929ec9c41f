"""The one-topic mixture on a sample: Gibbs sweeps that place documents, and merges of clusters that are alike."""

import numpy as np
import pyarrow as pa
from scipy import sparse, special

from microtopics.inference import facets, kernels, weights
from microtopics.inference.local_step import csr_arrays

_HEAT = 0.7
_KEPT_PER_STAGE = 0.7
_SURELY_ALIKE = 0.65
_PROBED = 15_000  # documents that judge clusters
ALIKE = 0.48  # clusters whose scores correlate more than this are one topic


class Mixture:
    """Clusters of documents. The first `settled` clusters are an existing model's topics, which never merge."""

    def __init__(
        self,
        documents: sparse.csr_array,
        vocabulary: pa.Array,
        random: np.random.Generator,
        weigh_terms: bool = True,
        known: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        self.documents, self.vocabulary = documents, vocabulary
        self._random, self._weigh_terms = random, weigh_terms
        nothing: tuple[np.ndarray, np.ndarray] = np.zeros((len(vocabulary), 0), np.float32), np.zeros(0)
        self._known_counts, self._known_sizes = known or nothing
        self.settled = len(self._known_sizes)
        self._spans = facets.spans(vocabulary)
        lengths = [rows.stop - rows.start for rows in self._spans.values()]
        self._facet_of = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        sums = documents.sum(axis=0) + self._known_counts.sum(axis=1)
        self._rarity = 1 / np.concatenate([weights.background(sums[rows]) for rows in self._spans.values()])
        trusts = [weights.trust(facet, sums[rows].sum()) for facet, rows in self._spans.items()]
        self._smoothing, self._background, _ = np.array(trusts, np.float32).T.copy()
        self.strengths = weights.strengths(vocabulary, sums[:, None].astype(np.float32), weigh_terms)

    def grow(self, count: int, sweeps: int) -> None:
        """Seed `count` new clusters with the first documents, and let all documents find their place."""
        clusters = np.full(self.documents.shape[0], -1)
        clusters[:count] = self.settled + np.arange(count)
        self.assign(clusters)
        for sweep in range(sweeps):
            self._sweep(_HEAT if sweep < sweeps - 2 else 0.0)
            if sweep % 3 == 2:
                self._reweigh()

    def merge(self, least: int, alike: float = -np.inf, probes: sparse.csr_array | None = None) -> None:
        """Merge in stages, with sweeps between, until `least` clusters are left or no two are `alike`."""
        while (count := len(self.sizes)) > least:
            goal = max(least, self.settled + int((count - self.settled) * _KEPT_PER_STAGE))
            merged = _link(self.similarity(probes), self.totals.sum(axis=0), goal, alike, self.settled)
            if merged.max() + 1 == count:
                return
            self.assign(merged[self.clusters])
            self.settle()

    def simplify(self) -> None:
        """Merge for as long as documents, each left out in turn, are predicted no worse."""
        while len(self.sizes) > 1:
            before, clusters, strengths = self._likelihood(), self.clusters, self.strengths
            self.merge(int(len(self.sizes) * _KEPT_PER_STAGE))
            if self._likelihood() < before:
                self.assign(clusters)
                self.strengths = strengths
                return

    def revive(self) -> None:
        """Give each cluster that no document would choose a part of the largest: those with one of its terms."""
        documents, clusters = self.documents, self.clusters
        probed, is_content = clusters[:_PROBED], facets.within(self.vocabulary, facets.CONTENT)
        scores = self.scores(documents[:_PROBED], np.full(len(probed), -1)) + np.log(self.sizes + 0.1)
        for idle in np.setdiff1d(probed, scores.argmax(axis=1)):
            members = np.flatnonzero(clusters == np.bincount(clusters).argmax())
            has = documents[members] > 0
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
        self.counts = (self.documents.T @ members).toarray(order="C")
        self.sizes = members.sum(axis=0)
        self.counts[:, : self.settled] += self._known_counts
        self.sizes[: self.settled] += self._known_sizes
        self.totals = np.array([self.counts[rows].sum(axis=0) for rows in self._spans.values()])

    def scores(self, documents: sparse.csr_array, clusters: np.ndarray) -> np.ndarray:
        """Log likelihood ratios in every cluster, with each document left out of its own."""
        scores = np.empty((len(clusters), len(self.sizes)), np.float32)
        self._run(documents, clusters.astype(np.int32), 0.0, scores)
        return scores

    def similarity(self, probes: sparse.csr_array | None = None) -> np.ndarray:
        """The correlation of clusters' scores: two are alike if the same documents suit them.

        `probes` stand in for the documents of the settled clusters.
        """
        documents, clusters = self.documents[:_PROBED], self.clusters[:_PROBED]
        placed = len(clusters)
        if probes is not None:
            documents = sparse.vstack([documents, probes], "csr")
            clusters = np.append(clusters, np.full(probes.shape[0], -1))
        scores = self.scores(documents, clusters) / np.sqrt(np.maximum(documents @ self.strengths, 1))[:, None]
        # A cluster suits its own document at least as well as others do, even if that was all it had.
        scores[np.arange(placed), clusters[:placed]] = scores[:placed].max(axis=1)
        scores -= scores.mean(axis=1, keepdims=True)
        scores -= scores.mean(axis=0)
        scores /= np.maximum(np.linalg.norm(scores, axis=0), 1e-9)
        return (scores.T @ scores).astype(np.float64)

    def _likelihood(self) -> float:
        weighed, self.strengths = self.strengths, np.ones_like(self.strengths)
        scores = self.scores(self.documents[:_PROBED], self.clusters[:_PROBED])
        self.strengths = weighed
        return float(special.logsumexp(scores, axis=1, b=self.sizes / self.sizes.sum()).sum(dtype=np.float64))

    def _reweigh(self) -> None:
        self.strengths = weights.strengths(self.vocabulary, self.counts, self._weigh_terms)

    def _sweep(self, heat: float) -> None:
        self._run(self.documents, self.clusters, heat, np.empty((0, 0), np.float32))

    def _run(self, documents: sparse.csr_array, clusters: np.ndarray, heat: float, scores: np.ndarray) -> None:
        terms, priors = (self._facet_of, self._rarity, self.strengths), (self._smoothing, self._background)
        tallies, draws = (self.counts, self.totals, self.sizes), self._random.random(len(clusters))
        kernels.reassign(csr_arrays(documents), terms, priors, tallies, clusters, heat, draws, scores)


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
