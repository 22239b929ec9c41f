"""Merges the posts of each thread into one bag of terms, authors and times."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from microtopics.inference import facets
from microtopics.threads.block import HOUR, Block, encode
from microtopics.threads.matrices import largest, one_hot

TERM, AUTHOR = facets.SOCIAL, facets.AUTHOR
# Each scale of time is a facet. The hour is the paper's; the others join threads that an hour's edge parts.
HOURS_PER_BIN = {"h": 1, "q": 6, "d": 24, "w": 168}
TIME = "".join(HOURS_PER_BIN)
MOST_TERMS, MOST_AUTHORS, MOST_TIMES = 500, 100, 20


class Bags(NamedTuple):
    thread_ids: pa.Array
    posts: np.ndarray
    """How many posts each bag stands for."""
    keys: pa.Array
    """A facet's letter, then the term."""
    counts: sparse.csr_array
    """Threads by keys."""


def merge_posts(block: Block) -> pa.Table:
    """One row per thread, with its commonest keys."""
    by_thread = block.by_thread(block.voices)
    parts = [
        (TERM, block.terms, block.uses, MOST_TERMS),
        (AUTHOR, block.authors, one_hot(block.author, len(block.authors)), MOST_AUTHORS),
    ]
    for facet, hours in HOURS_PER_BIN.items():
        bins, codes = encode(pa.array(block.seconds // (hours * HOUR), pa.int64(), from_pandas=True))
        parts.append((facet, bins, one_hot(codes, len(bins)), MOST_TIMES))

    keys = [facets.keyed(facet, names) for facet, names, _, _ in parts]
    columns = [
        largest(by_thread @ uses, most, _shuffled(names)) for names, (_, _, uses, most) in zip(keys, parts, strict=True)
    ]
    counts = sparse.hstack(columns, "csr").sorted_indices()
    starts = counts.indptr.astype(np.int32)
    return pa.table(
        {
            "thread_id": block.thread_ids,
            "posts": np.bincount(block.thread, ~block.is_copy),
            "keys": pa.ListArray.from_arrays(starts, pa.concat_arrays(keys).take(counts.indices)),
            "counts": pa.ListArray.from_arrays(starts, counts.data.astype(np.float32)),
        }
    )


def read_bags(table: pa.Table) -> Bags:
    lists = table["keys"].combine_chunks()
    keys, columns = encode(lists.flatten())
    counts = table["counts"].combine_chunks().flatten().to_numpy()
    matrix = sparse.csr_array((counts, (pc.list_parent_indices(lists), columns)), (len(table), len(keys)))
    return Bags(table["thread_id"].combine_chunks(), table["posts"].to_numpy(), keys, matrix)


def _shuffled(keys: pa.Array) -> np.ndarray:
    return pd.util.hash_array(keys.to_numpy(zero_copy_only=False), categorize=False)
