"""Regroups Arrow batches so that the rows of one thread or document stay together."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc


def whole_groups(batches: Iterable[pa.RecordBatch], key: str, rows: int = 1) -> Iterator[pa.Table]:
    """Tables of about `rows` rows, from batches sorted by `key`, that split no group. A null key is no group."""
    waiting: list[pa.RecordBatch] = []
    for batch in filter(len, batches):
        last = batch[key][-1]
        complete = pc.index(batch[key], last).as_py() if last.is_valid else len(batch)
        can_cut = complete or (waiting and len(waiting[-1]) and waiting[-1][key][-1] != last)
        if can_cut and sum(map(len, waiting)) + complete >= rows:
            yield pa.Table.from_batches([*waiting, batch[:complete]])
            waiting, batch = [], batch[complete:]
        waiting.append(batch)
    if sum(map(len, waiting)):
        yield pa.Table.from_batches(waiting)
