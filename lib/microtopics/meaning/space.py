"""The vectors that a model reads: an encoder's, reduced to the directions in which one corpus varies."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from microtopics.meaning.texts import FEWEST_OWN_TERMS

DIMENSIONS = 128  # 64 blur subjects, and 256 add nothing
# Components are divided by this power of their variance. At 0 style outweighs subjects; at 1/2 (whitening) noise does.
_WHITENING_POWER = 0.25
_PRIOR_POSTS = 20  # pseudo-posts in all directions, which regularise the mean and variances of a tiny sample
_ROWS_AT_ONCE = 4096  # bounds memory, since an input's own vectors may have thousands of entries each
_RIDGE_PENALTY = 1.0  # it takes this many one-word posts to move a term halfway from its own embedding
_SOLVER_STEPS = 10  # more do not change the predictions


class Space(NamedTuple):
    """A post's vector comes from its `embedding`, or, if there are `terms`, is predicted from its terms."""

    encoder: str  # a name or a folder; empty if the input brought the vectors
    digest: str
    mean: np.ndarray
    axes: np.ndarray  # the encoder's dimensions x the reduced ones
    terms: pa.Array
    term_vectors: np.ndarray

    @property
    def predicts(self) -> bool:
        return len(self.terms) > 0

    def vectors(self, posts: pa.Table) -> np.ndarray:
        """A unit vector for each post, or zeros. It reads `embedding`, or `terms` and any `page_terms`."""
        if self.predicts:
            return unit(_uses(posts, self.terms) @ self.term_vectors.astype(np.float32))
        parts = (posts["embedding"][first : first + _ROWS_AT_ONCE] for first in range(0, len(posts) + 1, _ROWS_AT_ONCE))
        return np.vstack([self.reduced(unpacked(part, len(self.mean))) for part in parts])

    def reduced(self, embeddings: np.ndarray) -> np.ndarray:
        # In float32, BLAS would round a post's vector differently in a batch of another size.
        return unit((embeddings.astype(np.float64) - self.mean) @ self.axes * embeddings.any(axis=1, keepdims=True))

    def taught(self, posts: pa.Table, terms: pa.Array, term_embeddings: np.ndarray) -> "Space":
        """Learns term vectors by ridge regression on embedded posts, shrunk towards the terms' own embeddings."""
        uses, targets = _uses(posts, terms), self.reduced(unpacked(posts["embedding"], len(self.mean)))
        # Embeddings of single words are offset from those of sentences, so they are centred on their own mean.
        guess = self._replace(mean=term_embeddings.mean(axis=0)).reduced(term_embeddings)
        guessed = uses @ guess
        scale = np.vdot(guessed, targets) / max(np.vdot(guessed, guessed), 1e-9)
        vectors = scale * guess + _ridge(uses, targets - scale * guessed)
        return self._replace(terms=terms, term_vectors=vectors.astype(np.float16))

    def without_terms(self, gone: pa.Array) -> "Space":
        stays = ~pc.is_in(self.terms, gone).to_numpy(zero_copy_only=False)
        return self._replace(terms=self.terms.filter(stays), term_vectors=self.term_vectors[stays])


def fit_space(encoder: str, digest: str, embeddings: np.ndarray) -> Space:
    """Principal components of a sample's embeddings."""
    mean = embeddings.sum(axis=0, dtype=np.float64) / (len(embeddings) + _PRIOR_POSTS)
    centred = embeddings - mean
    variances, axes = np.linalg.eigh(centred.T @ centred)
    leading = np.argsort(-variances)[:DIMENSIONS]
    axes = axes[:, leading] / (variances[leading] + _PRIOR_POSTS / len(mean)) ** _WHITENING_POWER
    return Space(encoder, digest, mean, axes, pa.array([], pa.string()), np.zeros((0, len(leading)), np.float16))


def unit(vectors: np.ndarray) -> np.ndarray:
    return (vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)).astype(np.float32)


def packed(embeddings: np.ndarray) -> pa.Array:
    """Each row as bytes, which Spark moves much faster than a list. A row of zeros is null."""
    halves = unit(embeddings).astype(np.float16)
    return pa.array([row.tobytes() if row.any() else None for row in halves], pa.binary())


def unpacked(column: pa.ChunkedArray, width: int | None = None) -> np.ndarray:
    """Without `width`, the first row tells it."""
    width = width or len(column[0].as_py()) // np.dtype(np.float16).itemsize
    embeddings = np.zeros((len(column), width), np.float32)
    content = b"".join(column.drop_null().to_pylist())
    embeddings[column.is_valid().to_numpy()] = np.frombuffer(content, np.float16).reshape(-1, width)
    return embeddings


def _uses(posts: pa.Table, terms: pa.Array) -> sparse.csr_array:
    """Posts x terms, in rows of length 1. A post with too few terms also gets its pages', as for the encoder."""

    def entries(name: str) -> tuple[np.ndarray, np.ndarray]:
        lists = posts[name].combine_chunks()
        return pc.list_parent_indices(lists).to_numpy(), pc.index_in(lists.flatten(), terms).fill_null(-1).to_numpy()

    rows, columns = entries("terms")
    if "page_terms" in posts.column_names:
        page_rows, page_columns = entries("page_terms")
        needed = pc.list_value_length(posts["terms"]).to_numpy()[page_rows] < FEWEST_OWN_TERMS
        rows, columns = np.append(rows, page_rows[needed]), np.append(columns, page_columns[needed])
    known = columns >= 0
    uses = sparse.csr_array((np.ones(known.sum(), np.float32), (rows[known], columns[known])), (len(posts), len(terms)))
    lengths = np.diff(uses.indptr)
    uses.data[:] = np.repeat(lengths, lengths) ** -0.5
    return uses


def _ridge(uses: sparse.csr_array, targets: np.ndarray) -> np.ndarray:
    """Conjugate gradients for all dimensions at once; SciPy's solvers take one at a time."""
    preconditioner = 1 / (uses.power(2).sum(axis=0)[:, None] + _RIDGE_PENALTY)
    residual = uses.T @ targets
    solution, direction = np.zeros_like(residual), residual * preconditioner
    error = (residual * direction).sum(axis=0) + 1e-20
    for _ in range(_SOLVER_STEPS):
        product = uses.T @ (uses @ direction) + _RIDGE_PENALTY * direction
        step = error / ((direction * product).sum(axis=0) + 1e-10)
        solution += step * direction
        residual -= step * product
        before, error = error, (residual**2 * preconditioner).sum(axis=0) + 1e-20
        direction = residual * preconditioner + direction * (error / before)
    return solution
