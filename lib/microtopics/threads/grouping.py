"""Brings whole threads to NumPy code, many at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from microtopics.groups import whole_groups
from microtopics.threads.bags import Bags, merge_posts, read_bags
from microtopics.threads.block import read_block

READ_COLUMNS = ("id", "thread_id", "parent_id", "author", "terms", "fingerprint", "created_at")
_COLUMNS = (*READ_COLUMNS[:-1], "unix_seconds(created_at) AS seconds")
_MERGED = "thread_id string, posts double, keys array<string>, counts array<float>"


def map_threads(
    posts: DataFrame, work: Callable[[pa.Table], pa.Table], schema: StructType | str, more: Sequence[str] = ()
) -> DataFrame:
    """Apply `work` to tables of whole threads, with `more` columns. A task holds one batch and one thread at most."""

    def apply(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for table in whole_groups(batches, "thread_id"):
            yield from work(table).to_batches()

    together = posts.selectExpr(*_COLUMNS, *more).repartition("thread_id")
    return together.sortWithinPartitions("thread_id").mapInArrow(apply, schema)


def merged_threads(posts: DataFrame) -> DataFrame:
    """One row for each thread, with its bag of keys."""
    return map_threads(posts, lambda table: merge_posts(read_block(table)), _MERGED)


def sample_posts(posts: DataFrame, most: int, most_per_thread: int) -> pa.Table:
    """At most `most` posts, drawn thread by thread, in the columns that `map_threads` hands over.

    Each has its `place` in the draw from its thread, where the head comes first.
    """
    place = "row_number() OVER (PARTITION BY thread_id ORDER BY parent_id IS NOT NULL, xxhash64(id), id) AS place"
    capped = posts.selectExpr(*_COLUMNS, place).where(f"place <= {most_per_thread}")
    return capped.orderBy(F.xxhash64("thread_id"), "thread_id", "place").limit(most).toArrow()


def sample_threads(threads: DataFrame, most: int, seed: int) -> tuple[Bags, bool]:
    """At most `most` merged threads, and whether these are all.

    Larger threads are likelier to be drawn, and a small one stands for those like it that were not.
    """
    draw = f"(shiftrightunsigned(xxhash64(thread_id, {seed}L), 11) + 1) / pow(2, 53) / posts AS draw"
    drawn = threads.selectExpr("*", draw).orderBy("draw", "thread_id").limit(most + 1).toArrow()
    bags = read_bags(drawn[:most])
    if len(drawn) <= most:
        return bags, True
    return bags._replace(posts=bags.posts.clip(min=1 / drawn["draw"][most].as_py())), False
