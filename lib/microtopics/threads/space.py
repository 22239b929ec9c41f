"""Turns bags into the vectors that are clustered."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from microtopics.inference import facets
from microtopics.inference.documents import renumber
from microtopics.inference.local_step import LocalStep
from microtopics.threads.bags import AUTHOR, TERM, TIME, Bags
from microtopics.threads.kmeans import cluster_sums
from microtopics.threads.lda import fit_lda, topic_shares
from microtopics.threads.matrices import row_lengths, unit_rows, with_values
from microtopics.threads.settings import ThreadSettings

IDF_POWER = 0.5
_SMALL_CORPUS = 100
_FOCUS_PRIOR = 1.0


class Space(NamedTuple):
    vocabulary: pa.Array
    rarity: np.ndarray
    focus: np.ndarray
    """For each key, how strongly it points to a few clusters. It is 1 until learned."""
    facet_weights: dict[str, float]
    lda: LocalStep | None

    def vectors(self, bags: Bags) -> tuple[sparse.csr_array, np.ndarray]:
        """Unit vectors, and their weights: low for a thread that has only words that every topic has."""
        counts = _damped(renumber(bags.counts, bags.keys, self.vocabulary))
        text = self._facet(counts, TERM)
        focused = with_values(text, text.data * self.focus[text.indices])
        weights = bags.posts * np.maximum(row_lengths(focused), 1e-3)
        if self.lda:
            focused = topic_shares(self.lda, self.vocabulary, counts).sqrt()
        others = [self._facet(counts, facet) * weight**0.5 for facet, weight in self.facet_weights.items()]
        return unit_rows(sparse.hstack([unit_rows(focused), sum(others[1:], others[0])], "csr")), weights

    def focused_on(self, bags: Bags, labels: np.ndarray) -> "Space":
        """Weigh each term by how far its spread over these clusters diverges from that of all terms.

        IDF cannot tell `love` from a name that is as common; this can.
        """
        if self.lda:
            return self
        text = self._facet(renumber(bags.counts, bags.keys, self.vocabulary), TERM)
        uses = with_values(text, np.ones(text.nnz))
        spread = cluster_sums(uses, bags.posts, labels, labels.max() + 1).tocoo()
        expected = (spread.sum(axis=1) / max(spread.sum(), 1))[spread.row]
        totals = spread.sum(axis=0) + _FOCUS_PRIOR
        shares = (spread.data + _FOCUS_PRIOR * expected) / totals[spread.col]
        seen = np.bincount(spread.col, shares * np.log(shares / expected), len(totals))
        # Every cluster without the term has the same ratio to its expected share, which the prior gives it.
        ratio = _FOCUS_PRIOR / totals
        unseen = (1 - np.bincount(spread.col, expected, len(totals))) * ratio * np.log(ratio)
        return self._replace(focus=np.maximum(seen + unseen, 1e-3).astype(np.float32))

    def _facet(self, counts: sparse.csr_array, facet: str) -> sparse.csr_array:
        factors = self.rarity * facets.within(self.vocabulary, facet)
        return unit_rows(with_values(counts, counts.data * factors[counts.indices]))


def fit_space(bags: Bags, most_keys: int, lda_topics: int, seed: int, settings: ThreadSettings) -> Space:
    threads = len(bags.posts)
    frequencies = np.bincount(bags.counts.indices, minlength=len(bags.keys))
    is_term = facets.within(bags.keys, TERM)
    useful = np.count_nonzero(frequencies > (threads > _SMALL_CORPUS))
    chosen = np.sort(np.argsort(-frequencies, kind="stable")[: min(most_keys, useful)])
    vocabulary, is_term = bags.keys.take(chosen), is_term[chosen]
    rarity = np.log((threads + 1) / frequencies[chosen]) ** np.where(is_term, IDF_POWER, 1)
    lda = None
    if settings.features == "lda" and is_term.any():
        words = vocabulary.filter(is_term)
        lda = fit_lda(words, _damped(renumber(bags.counts, bags.keys, words)), lda_topics, seed)
    weights = {AUTHOR: settings.author_weight} | dict.fromkeys(TIME, settings.time_weight / len(TIME))
    return Space(vocabulary, rarity.astype(np.float32), np.ones(len(chosen), np.float32), weights, lda)


def _damped(counts: sparse.csr_array) -> sparse.csr_array:
    return with_values(counts, 1 + np.log(counts.data))
