"""Vectors moved towards their nearest neighbours, so that clusters follow where posts are dense."""

import numpy as np
from scipy import sparse

from microtopics.meaning.space import unit
from microtopics.model import kernels

MOST_NEIGHBOURS = 20  # more reach into the next subject
_FALLOFF = 0.1  # a neighbour whose cosine is this much below the nearest one's counts 1/e as much
_STEPS = 3
# All pairs are compared, which takes seconds up to these sizes. A larger corpus shows its subjects unaided.
_MOST_CANDIDATES, _MOST_VECTORS = 20_000, 60_000
_ROWS_AT_ONCE = 512


def smoothed(vectors: np.ndarray, neighbours: int) -> np.ndarray:
    """`vectors` are in random order. Those of zeros stay so."""
    size = len(vectors)
    if size > _MOST_VECTORS or not neighbours:
        return vectors
    candidates = np.ascontiguousarray(vectors[:_MOST_CANDIDATES].T)
    found = [
        kernels.largest_in_rows(vectors[first : first + _ROWS_AT_ONCE] @ candidates, first, neighbours)
        for first in range(0, size, _ROWS_AT_ONCE)
    ]
    columns, cosines = map(np.concatenate, zip(*found, strict=True))
    shares = np.exp((cosines - cosines[:, :1]) / _FALLOFF) * (cosines > 0)
    graph = sparse.csr_array((shares.ravel(), columns.ravel(), np.arange(size + 1) * neighbours), (size, size))
    for _ in range(_STEPS):
        vectors = unit(vectors + graph @ vectors)
    return vectors
