"""Corpus statistics from a sample of threads, against which a thread's words are scored."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from microtopics.model.documents import renumber
from microtopics.threads.block import HEAD_WEIGHT, Block, encode, positions
from microtopics.threads.matrices import largest, unit_rows, with_values

_UNSEEN_COUNT = 0.5  # Jeffreys' pseudo-count, so that an unseen term has a probability
_USUAL_BURSTINESS, _BURSTINESS_PRIOR = 0.3, 2.0  # a rare term's estimate is shrunk to 0.3, with the weight of 2 uses
# These bound the search for similar threads to a fixed cost for each thread.
_SIGNATURE_TERMS, _THREADS_PER_TERM, _SIMILAR_THREADS, _TERMS_PER_THREAD = 12, 30, 10, 200
_SIMILAR_PRIOR = 100  # pseudo-counts from the corpus, for when the similar threads are few or short


class TermStatistics(NamedTuple):
    share: np.ndarray  # of all words
    burstiness: np.ndarray  # how much a term keeps to few threads: near 0 for an everyday word, 1 if unknown, up to 3.3
    idf: np.ndarray


class Background(NamedTuple):
    vocabulary: pa.Array
    terms: TermStatistics  # with one more entry than the vocabulary, for unseen terms
    thread_ids: pa.Array
    counts: sparse.csr_array  # threads x terms
    index: sparse.csr_array  # terms x threads: the inverted index of the threads' signatures
    fingerprints: pa.Array
    copy_counts: np.ndarray  # the number of threads with each fingerprint, and a last 1 for unseen ones

    def terms_of(self, block: Block) -> TermStatistics:
        rows = positions(block.terms, self.vocabulary)
        return TermStatistics(*(values[rows] for values in self.terms))

    def copy_counts_of(self, block: Block) -> np.ndarray:
        """For each post, the number of threads that have a copy of it."""
        return self.copy_counts[positions(block.fingerprints, self.fingerprints)]

    def shares_in_similar(self, block: Block) -> np.ndarray:
        """For each entry of `block.uses`, the term's share of the words of the threads most like the post's."""
        terms = self.terms_of(block)
        signatures = renumber(_signatures(block, terms.idf), block.terms, self.vocabulary)
        similarity = signatures @ self.index
        itself = np.repeat(positions(block.thread_ids, self.thread_ids), np.diff(similarity.indptr))
        similar = largest(with_values(similarity, similarity.data * (similarity.indices != itself)), _SIMILAR_THREADS)
        counts = similar.astype(np.float64) @ self.counts
        post, term = block.uses.tocoo().coords
        found = renumber(counts, self.vocabulary, block.terms).sorted_indices()[block.thread[post], term]
        return (found + _SIMILAR_PRIOR * terms.share[term]) / (counts.sum(axis=1) + _SIMILAR_PRIOR)[block.thread[post]]

    def match_elsewhere(self, block: Block) -> np.ndarray:
        """For each post, the highest cosine of its words to the signature of another thread."""
        vectors = unit_rows(with_values(block.uses, self.terms_of(block).idf[block.uses.indices]))
        cosines = (renumber(vectors, block.terms, self.vocabulary) @ self.index).tocoo()
        is_other = cosines.col != positions(block.thread_ids, self.thread_ids)[block.thread[cosines.row]]
        best = np.zeros(len(block.ids))
        np.maximum.at(best, cosines.row, cosines.data * is_other)
        return best


def survey(sample: Block) -> Background:
    counts = sample.by_thread(1.0 - sample.is_copy) @ sample.uses
    uses = np.append(counts.sum(axis=0), 0)
    threads = np.bincount(counts.indices, minlength=len(uses))
    by_chance = _threads_by_chance(uses, counts.sum(axis=1))
    # The share of the threads expected by chance that lack the term, not counting the one that must have it.
    shortfall = by_chance - threads + _BURSTINESS_PRIOR * _USUAL_BURSTINESS
    burstiness = shortfall / (np.maximum(by_chance - 1, 0) + _BURSTINESS_PRIOR)
    terms = TermStatistics(
        share=(uses + _UNSEEN_COUNT) / (uses + _UNSEEN_COUNT).sum(),
        burstiness=np.clip(burstiness, 0.02, 1) / _USUAL_BURSTINESS,
        idf=np.log((len(sample.ids) + 1) / (uses + 1)),
    )
    index = largest(_signatures(sample, terms.idf * (threads > 1)).T.tocsr(), _THREADS_PER_TERM)
    fingerprints, codes = encode(sample.fingerprints.filter(~sample.is_copy))
    copy_counts = np.append(np.bincount(codes[codes >= 0]), 1)
    counts = largest(counts, _TERMS_PER_THREAD)
    return Background(sample.terms, terms, sample.thread_ids, counts, index, fingerprints, copy_counts)


def _signatures(block: Block, idf: np.ndarray) -> sparse.csr_array:
    """Each thread's top TF-IDF terms. One reply cannot add a term, or it would choose the threads that score it."""
    counts = block.by_thread(block.weights) @ block.uses
    weights = (counts.data >= HEAD_WEIGHT) * (1 + np.log(counts.data)) * idf[counts.indices]
    return unit_rows(largest(with_values(counts, weights), _SIGNATURE_TERMS))


def _threads_by_chance(uses: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """In how many threads of these lengths a term would be, if its uses were scattered at random."""
    distinct_uses, term = np.unique(uses, return_inverse=True)
    distinct_lengths, threads = np.unique(lengths, return_counts=True)
    missed = (1 - distinct_lengths / max(lengths.sum(), 1)) ** distinct_uses[:, None]
    return ((1 - missed) @ threads)[term]
