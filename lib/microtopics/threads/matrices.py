"""Row-wise operations on sparse matrices."""

import numpy as np
from scipy import sparse


def largest(matrix: sparse.csr_array, most: int, ties: np.ndarray | None = None) -> sparse.csr_array:
    """The `most` largest entries of each row. Among equals, the columns with the least `ties` stay."""
    if np.diff(matrix.indptr).max(initial=0) <= most:
        return matrix
    entries = matrix.tocoo()
    order = np.lexsort((entries.col if ties is None else ties[entries.col], -entries.data, entries.row))
    kept = order[np.arange(len(order)) - matrix.indptr[entries.row] < most]
    return sparse.csr_array((entries.data[kept], (entries.row[kept], entries.col[kept])), matrix.shape)


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    return scale_rows(matrix, 1 / np.maximum(row_lengths(matrix), 1e-30))


def row_lengths(matrix: sparse.csr_array) -> np.ndarray:
    return np.sqrt(matrix.power(2).sum(axis=1))


def scale_rows(matrix: sparse.csr_array, factors: np.ndarray) -> sparse.csr_array:
    return with_values(matrix, matrix.data * np.repeat(factors, np.diff(matrix.indptr)))


def with_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """Other values in the same cells, without the zeros."""
    changed = sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape, np.float32, copy=True)
    changed.eliminate_zeros()
    return changed
