"""Pointer jumping: each step doubles the distance from a post to the ancestor that it points to."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def jump_pointers(nodes: pa.Table) -> pa.Table:
    """Follow the pointers as far as the rows at hand allow.

    A row that is `done` has its thread's id in `target`. In any other row `target` is an ancestor, and
    `lowest` is the least id on the way there, not counting the ancestor. A cycle is named by its least id.
    """
    columns = [nodes[name].combine_chunks() for name in ("id", "target", "lowest")]
    encoded = pa.concat_arrays(columns).dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    names = encoded.dictionary.take(order)
    ids, target, lowest = np.argsort(order)[encoded.indices.to_numpy()].reshape(3, -1)
    done = nodes["done"].to_numpy().copy()

    row_of = np.full(len(names), -1)
    row_of[ids] = np.arange(len(ids))
    moving = np.flatnonzero(~done)
    while len(moving := moving[~done[moving] & (row_of[target[moving]] >= 0)]):
        above = row_of[target[moving]]
        # If both paths have the same least id, they overlap, so together they have gone round a whole cycle.
        closed = ~done[above] & (lowest[moving] == lowest[above])
        target[moving] = np.where(closed, lowest[moving], target[above])
        lowest[moving] = np.minimum(lowest[moving], lowest[above])
        done[moving] = closed | done[above]

    moved = {"target": names.take(target), "lowest": names.take(lowest), "done": done}
    return pa.table({name: moved.get(name, nodes[name]) for name in nodes.column_names})
