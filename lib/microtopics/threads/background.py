"""What a sample of the corpus says about a thread's words."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from microtopics.model.documents import renumber
from microtopics.threads.block import HEAD_WEIGHT, Block, encode, positions
from microtopics.threads.matrices import largest, unit_rows, with_values

_UNSEEN_COUNT = 0.5
_USUAL_BURST, _BURST_PRIOR = 0.3, 2.0
# These bound the search for similar threads to a fixed cost for each thread.
_SIGNATURE_TERMS, _THREADS_PER_TERM, _SIMILAR_THREADS, _TERMS_PER_THREAD = 12, 30, 10, 200
_SIMILAR_PRIOR = 100


class Terms(NamedTuple):
    share: np.ndarray
    """The term's share of all words."""
    burst: np.ndarray
    """How much the term keeps to a few threads: near 0 for an everyday word, 1 if unknown, up to 3."""
    idf: np.ndarray


class Background(NamedTuple):
    vocabulary: pa.Array
    terms: Terms
    """With one more entry than the vocabulary, for a term that was not seen."""
    thread_ids: pa.Array
    counts: sparse.csr_array
    """Threads by terms."""
    index: sparse.csr_array
    """Terms by the threads whose signature has them."""
    fingerprints: pa.Array
    spread: np.ndarray
    """In how many threads each fingerprint is, and 1 for one that was not seen."""

    def terms_of(self, block: Block) -> Terms:
        rows = positions(block.terms, self.vocabulary)
        return Terms(*(values[rows] for values in self.terms))

    def spread_of(self, block: Block) -> np.ndarray:
        """For each post, the number of threads that have its very words."""
        return self.spread[positions(block.fingerprints, self.fingerprints)]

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
    burst = (by_chance - threads + _BURST_PRIOR * _USUAL_BURST) / (np.maximum(by_chance - 1, 0) + _BURST_PRIOR)
    terms = Terms(
        share=(uses + _UNSEEN_COUNT) / (uses + _UNSEEN_COUNT).sum(),
        burst=np.clip(burst, 0.02, 1) / _USUAL_BURST,
        idf=np.log((len(sample.ids) + 1) / (uses + 1)),
    )
    index = largest(_signatures(sample, terms.idf * (threads > 1)).T.tocsr(), _THREADS_PER_TERM)
    fingerprints, codes = encode(sample.fingerprints.filter(~sample.is_copy))
    spread = np.append(np.bincount(codes[codes >= 0]), 1)
    counts = largest(counts, _TERMS_PER_THREAD)
    return Background(sample.terms, terms, sample.thread_ids, counts, index, fingerprints, spread)


def _signatures(block: Block, idf: np.ndarray) -> sparse.csr_array:
    """The terms that mark each thread. One reply alone cannot add any, or it would pick its own judges."""
    counts = block.by_thread(block.voices) @ block.uses
    weights = (counts.data >= HEAD_WEIGHT) * (1 + np.log(counts.data)) * idf[counts.indices]
    return unit_rows(largest(with_values(counts, weights), _SIGNATURE_TERMS))


def _threads_by_chance(uses: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """In how many threads of these lengths a term would be, if its uses were scattered at random."""
    distinct_uses, term = np.unique(uses, return_inverse=True)
    distinct_lengths, threads = np.unique(lengths, return_counts=True)
    missed = (1 - distinct_lengths / max(lengths.sum(), 1)) ** distinct_uses[:, None]
    return ((1 - missed) @ threads)[term]
