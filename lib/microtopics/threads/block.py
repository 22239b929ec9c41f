"""The posts of some whole threads, as arrays."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

HOUR = 3_600


class Block(NamedTuple):
    """Posts in order of thread, time and id. Numbers follow the strings' order, so no result follows the rows'."""

    ids: pa.Array
    thread_ids: pa.Array
    """One per thread."""
    thread: np.ndarray
    parent: np.ndarray
    """The parent's row, or -1."""
    is_head: np.ndarray
    is_copy: np.ndarray
    """An earlier post of the thread has the same words."""
    authors: pa.Array
    author: np.ndarray
    """A position in `authors`, or -1."""
    seconds: np.ndarray
    """NaN where the time is unknown."""
    terms: pa.Array
    uses: sparse.csr_array
    """Posts by `terms`: 1 where the post has the term."""

    def by_thread(self, weights: np.ndarray | None = None) -> sparse.csr_array:
        """Threads by posts: multiplying by it sums each thread's rows."""
        size = len(self.thread)
        starts = np.searchsorted(self.thread, np.arange(len(self.thread_ids) + 1))
        return sparse.csr_array((np.ones(size) if weights is None else weights, np.arange(size), starts))


def read_block(posts: pa.Table) -> Block:
    """From the columns id, thread_id, parent_id, author, seconds, terms and fingerprint."""
    posts = posts.sort_by([(name, "ascending") for name in ("thread_id", "seconds", "id")])
    column = {name: posts[name].combine_chunks() for name in posts.column_names}
    thread_ids, thread = encode(column["thread_id"])
    authors, author = encode(column["author"])
    terms, term = encode(column["terms"].flatten())
    owner = pc.list_parent_indices(column["terms"]).to_numpy()
    uses = sparse.csr_array((np.ones(len(term)), (owner, term)), shape=(len(posts), len(terms)))
    uses.data[:] = 1

    parent = positions(column["parent_id"], column["id"])
    parent[(thread[parent] != thread) | (parent == np.arange(len(posts)))] = -1
    # The head is the earliest post that is no reply; failing that, whose parent is missing; failing that, any.
    depth = column["parent_id"].is_valid().to_numpy(zero_copy_only=False).astype(int) + (parent >= 0)
    is_head = np.zeros(len(posts), bool)
    is_head[np.lexsort((depth, thread))[np.searchsorted(thread, np.arange(len(thread_ids)))]] = True
    seconds = column["seconds"].cast(pa.float64()).to_numpy(zero_copy_only=False)
    _, words = encode(column["fingerprint"])
    is_copy = (words >= 0) & ~is_head
    is_copy[np.unique((thread << 32) + words, return_index=True)[1]] = False
    return Block(
        column["id"], thread_ids, thread, parent, is_head, is_copy, authors, author, seconds, terms, uses
    )


def encode(values: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct values in order, and each value's position among them, or -1 for null."""
    distinct = values.unique().drop_null().sort()
    return distinct, positions(values, distinct)


def positions(values: pa.Array, among: pa.Array) -> np.ndarray:
    """Where each value stands in `among`, or -1."""
    return pc.index_in(values, among).fill_null(-1).to_numpy().astype(np.int64)
