"""Brings whole threads to NumPy code, many at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from microtopics.engine.frames import side_by_side
from microtopics.groups import whole_groups

READ_COLUMNS = ("id", "thread_id", "parent_id", "author", "terms", "fingerprint", "created_at")
_COLUMNS = (*READ_COLUMNS[:-1], "unix_seconds(created_at) AS seconds")


def map_threads(
    posts: DataFrame, work: Callable[[pa.Table], pa.Table], schema: StructType | str, more: Sequence[str] = ()
) -> DataFrame:
    """Apply `work` to tables of whole threads, with `more` columns. A task holds one batch and one thread at most."""

    def apply(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for table in whole_groups(batches, "thread_id"):
            yield from work(table).to_batches()

    return side_by_side(posts.selectExpr(*_COLUMNS, *more), "thread_id").mapInArrow(apply, schema)


def sample_posts(posts: DataFrame, most: int, most_per_thread: int) -> pa.Table:
    """At most `most` posts, drawn thread by thread, in the columns that `map_threads` hands over.

    Each has its `place` in the draw from its thread, where the head comes first.
    """
    place = "row_number() OVER (PARTITION BY thread_id ORDER BY parent_id IS NOT NULL, xxhash64(id), id) AS place"
    capped = posts.selectExpr(*_COLUMNS, place).where(f"place <= {most_per_thread}")
    return capped.orderBy(F.xxhash64("thread_id"), "thread_id", "place").limit(most).toArrow()
