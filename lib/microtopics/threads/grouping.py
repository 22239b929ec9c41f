"""Brings whole threads to NumPy code, many at a time."""

from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

_COLUMNS = ("id", "thread_id", "parent_id", "author", "unix_seconds(created_at) AS seconds", "terms")


def map_threads(posts: DataFrame, work: Callable[[pa.Table], pa.Table], schema: StructType) -> DataFrame:
    """Apply `work` to tables of whole threads. A task holds one Arrow batch and one thread at most."""

    def apply(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for table in whole_threads(batches):
            yield from work(table).to_batches()

    together = posts.selectExpr(*_COLUMNS).repartition("thread_id").sortWithinPartitions("thread_id")
    return together.mapInArrow(apply, schema)


def whole_threads(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Cut batches that are sorted by thread anew, so that no thread is split."""
    waiting: list[pa.RecordBatch] = []
    for batch in filter(len, batches):
        threads = batch["thread_id"]
        last_start = pc.index(threads, threads[-1]).as_py()
        if last_start:
            yield pa.Table.from_batches([*waiting, batch[:last_start]])
            waiting = []
        waiting.append(batch[last_start:])
    if waiting:
        yield pa.Table.from_batches(waiting)
