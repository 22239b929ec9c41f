"""What each partition does in a round: place its documents, and count."""

import io
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from microtopics.inference import facets, kernels, weights
from microtopics.inference.documents import Documents
from microtopics.inference.model import TopicModel

_SWEEPS = {"collapsed": 4, "mean_field": 20}
# A topic's count of a term includes that very use of it. Softened weights let the document have its say.
_TEMPERING = np.float32(0.85)
_CELLS_AT_ONCE = 2_000_000
_HIDING, _CHOOSING = 1, 2


class Statistics(NamedTuple):
    counts: np.ndarray  # V x K
    sizes: np.ndarray  # K: documents

    @staticmethod
    def of(documents: sparse.csr_array, members: sparse.csr_array) -> "Statistics":
        """From each document's share in each topic."""
        return Statistics((documents.T @ members).toarray(order="C"), members.sum(axis=0, dtype=np.float64))

    def plus(self, other: "Statistics") -> "Statistics":
        return Statistics(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))

    def to_bytes(self) -> bytes:
        """Only the cells that were touched."""
        filled, buffer = self.counts != 0, io.BytesIO()
        for part in (np.packbits(filled, axis=1), self.counts[filled], self.sizes):
            np.save(buffer, part)
        return buffer.getvalue()

    @staticmethod
    def from_bytes(content: bytes) -> "Statistics":
        buffer = io.BytesIO(content)
        filled, values, sizes = (np.load(buffer) for _ in range(3))
        counts = np.zeros((len(filled), len(sizes)), np.float32)
        counts[np.unpackbits(filled, axis=1, count=len(sizes)).view(bool)] = values
        return Statistics(counts, sizes)


class LocalStep(NamedTuple):
    """All that a partition needs of the model."""

    kind: str
    vocabulary: pa.Array
    table: np.ndarray  # V x K: log weights for the single step, else weights
    prior: np.ndarray  # K: log shares for the single step, else alpha
    hidden_share: float = 0.0

    @staticmethod
    def of(model: TopicModel, hidden_share: float = 0.0) -> "LocalStep":
        kind = model.settings.local_step
        if kind == "single":
            table, prior = weights.evidence(model), np.log(weights.shares(model))
        else:
            table, prior = weights.fold(model), model.alpha
            if model.settings.weigh_terms:
                np.exp(_TEMPERING * np.log(table, out=table), out=table)  # vectorised, unlike `**`
        return LocalStep(kind, model.vocabulary, table, prior.astype(np.float32), hidden_share)

    def run(self, blocks: Iterable[Documents]) -> Statistics:
        return self.tally(hide_words(block.over(self.vocabulary), self.hidden_share)[0] for block in blocks)

    def tally(self, blocks: Iterable[sparse.csr_array]) -> Statistics:
        counts, sizes = np.zeros_like(self.table), np.zeros(len(self.prior))
        at_once = _CELLS_AT_ONCE // len(sizes)
        for block in blocks:
            for first in range(0, block.shape[0], at_once):
                mixtures = self.place(block[first : first + at_once], counts)
                sizes += (mixtures / np.maximum(mixtures.sum(axis=1, keepdims=True), 1e-9)).sum(axis=0, dtype=float)
        return Statistics(counts, sizes)

    def place(self, documents: sparse.csr_array, counts: np.ndarray | None = None) -> np.ndarray:
        """Each document's mass by topic. Its terms are added to `counts`."""
        arrays, counts = csr_arrays(documents), self.table[:0].copy() if counts is None else counts
        if self.kind == "single":
            return kernels.place_documents(*arrays, self.table, self.prior, counts)
        sweeps, collapsed = _SWEEPS[self.kind], self.kind == "collapsed"
        return kernels.mix_documents(*arrays, self.table, self.prior, sweeps, collapsed, counts)


def csr_arrays(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In the one set of types that the kernels are compiled for."""
    indptr, indices = (np.require(part, np.int32, ["C", "W"]) for part in (matrix.indptr, matrix.indices))
    return indptr, indices, np.require(matrix.data, np.float32, ["C", "W"])


def hide_words(documents: Documents, share: float) -> tuple[sparse.csr_array, tuple[np.ndarray, np.ndarray]]:
    """The counts with one word held out of a share of the documents; then those documents and words."""
    counts = documents.counts.copy()
    is_word = facets.within(documents.keys, facets.SOCIAL + facets.AUXILIARY)
    words = np.flatnonzero(is_word[counts.indices] & (counts.data >= 1))
    bounds = np.searchsorted(words, counts.indptr)
    chosen = np.flatnonzero((documents.draws(0, _HIDING) < share) & (np.diff(bounds) >= 5))
    offsets = documents.draws(0, _CHOOSING)[chosen] * np.diff(bounds)[chosen]
    hidden = words[bounds[chosen] + offsets.astype(int)]
    counts.data[hidden] -= 1
    return counts, (chosen, counts.indices[hidden])
