"""Replies moved under other threads, which show what a foreign reply looks like in this corpus."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from microtopics.meaning.space import Space
from microtopics.threads.block import Block, positions, read_block

_MOVED_SHARE = 0.1  # of the replies in each round; more would change the threads that score them
_ROUNDS = 8  # by then there are nearly as many decoys as replies


def with_decoys(posts: pa.Table, sample: Block, space: Space | None) -> Iterator[tuple[Block, np.ndarray]]:
    """Yields versions of `sample`, each with other replies moved, and a mask of those. `sample` is from `posts`."""
    posts, rows = posts.take(positions(sample.ids, posts["id"].combine_chunks())), np.arange(len(posts))
    # Moving a reply that has answers would orphan them, and a copy would leave its original behind.
    movable = np.flatnonzero(sample.may_be_dropped & ~sample.is_copy & ~np.isin(rows, sample.parent))
    count = min(len(movable), int(np.ceil(_MOVED_SHARE * np.sum(~sample.is_head))))
    delay = np.nan_to_num(sample.seconds - sample.seconds[sample.parent]) * (sample.parent >= 0)
    rng = np.random.default_rng(0)
    for _ in range(_ROUNDS):
        moved = rng.choice(movable, count, replace=False)
        host = rows.copy()
        host[moved] = rng.choice(np.setdiff1d(rows, moved), count)
        is_moved = sample.thread[host] != sample.thread
        changed = {
            "thread_id": posts["thread_id"].take(host),
            "parent_id": pa.chunked_array([*posts["parent_id"].chunks, sample.ids]).take(
                np.where(is_moved, len(rows) + host, rows)
            ),
            "seconds": pa.array(np.where(is_moved, sample.seconds[host] + delay, sample.seconds), from_pandas=True),
        }
        block = read_block(pa.table({name: posts[name] for name in posts.column_names} | changed), space)
        yield block, positions(block.ids, sample.ids.filter(is_moved)) >= 0
