"""The posts of some whole threads, as arrays."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from microtopics.meaning.space import Space

HOUR = 3_600  # seconds; the paper counts posts within an hour of each other as close
HEAD_WEIGHT = 2.0  # the head, which is the root post if there is one, sets the topic, so it counts as two replies


class Block(NamedTuple):
    """Posts sorted by thread, time and id. Codes follow the strings' order, so the input's order has no effect."""

    ids: pa.Array
    thread_ids: pa.Array  # one per thread
    thread: np.ndarray  # a position in `thread_ids`
    parent: np.ndarray  # the parent's row, or -1
    is_head: np.ndarray
    fingerprints: pa.Array
    original: np.ndarray  # the row of the thread's first post with the same words
    authors: pa.Array
    author: np.ndarray  # a position in `authors`, or -1
    seconds: np.ndarray  # NaN where the time is unknown
    terms: pa.Array
    uses: sparse.csr_array  # posts x terms: 1 where the post has the term
    vectors: np.ndarray  # each post's meaning, as a unit vector or zeros; no columns without an encoder

    @property
    def is_copy(self) -> np.ndarray:
        return self.original != np.arange(len(self.original))

    @property
    def lengths(self) -> np.ndarray:
        """The number of distinct terms in each post."""
        return np.diff(self.uses.indptr)

    @property
    def may_be_dropped(self) -> np.ndarray:
        """False for the head, for its copies, and for posts without words, which give no evidence."""
        return ~self.is_head[self.original] & (self.lengths > 0)

    @property
    def weights(self) -> np.ndarray:
        """The weight of each post's words: `HEAD_WEIGHT` for the head, 0 for a copy, and otherwise 1."""
        return np.where(self.is_head, HEAD_WEIGHT, ~self.is_copy)

    def by_thread(self, weights: np.ndarray | None = None) -> sparse.csr_array:
        """Threads by posts: multiplying by it sums each thread's rows."""
        size = len(self.thread)
        starts = np.searchsorted(self.thread, np.arange(len(self.thread_ids) + 1))
        return sparse.csr_array((np.ones(size) if weights is None else weights, np.arange(size), starts))


def read_block(posts: pa.Table, space: Space | None = None) -> Block:
    """From id, thread_id, parent_id, author, seconds, terms and fingerprint, and the columns that `space` reads."""
    posts = posts.sort_by([(name, "ascending") for name in ("thread_id", "seconds", "id")])
    column = {name: posts[name].combine_chunks() for name in posts.column_names}
    thread_ids, thread = encode(column["thread_id"])
    parent = positions(column["parent_id"], column["id"])
    parent[(thread[parent] != thread) | (parent == np.arange(len(posts)))] = -1

    # The head is the earliest post that is no reply; failing that, whose parent is missing; failing that, any.
    depth = column["parent_id"].is_valid().to_numpy(zero_copy_only=False).astype(int) + (parent >= 0)
    head_first = np.lexsort((depth, thread))
    is_head = np.zeros(len(posts), bool)
    is_head[head_first[np.searchsorted(thread, np.arange(len(thread_ids)))]] = True

    words = groups_within(thread, encode(column["fingerprint"])[1])
    original = head_first[np.unique(words[head_first], return_index=True)[1]][words]
    seconds = column["seconds"].cast(pa.float64()).to_numpy(zero_copy_only=False)
    authors, terms = encode(column["author"]), _uses(column["terms"])
    vectors = np.zeros((len(posts), 0), np.float32) if space is None else space.vectors(posts)
    copies = column["fingerprint"], original
    return Block(column["id"], thread_ids, thread, parent, is_head, *copies, *authors, seconds, *terms, vectors)


def groups_within(thread: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """A number, from 0, for each code in each thread. Every post with the code -1 has one of its own."""
    keys = np.where(codes >= 0, (thread << 32) + codes, -1 - np.arange(len(codes)))
    return np.unique(keys, return_inverse=True)[1]


def total(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each entry, the sum over its group."""
    return np.bincount(groups, values)[groups].astype(np.float64)


def encode(values: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct values in order, and each value's position among them, or -1 for null."""
    distinct = values.unique().drop_null().sort()
    return distinct, positions(values, distinct)


def positions(values: pa.Array, among: pa.Array) -> np.ndarray:
    """Where each value stands in `among`, or -1."""
    return pc.index_in(values, among).fill_null(-1).to_numpy().astype(np.int64)


def _uses(lists: pa.ListArray) -> tuple[pa.Array, sparse.csr_array]:
    """Mentions are left out: they name people and not the subject, and spam mentions the same people."""
    written = lists.flatten()
    is_word = pc.invert(pc.starts_with(written, "@"))
    terms, term = encode(written.filter(is_word))
    owner = pc.list_parent_indices(lists).filter(is_word).to_numpy()
    uses = sparse.csr_array((np.ones(len(term)), (owner, term)), shape=(len(lists), len(terms)))
    uses.data[:] = 1
    return terms, uses
