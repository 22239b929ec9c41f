"""Computing frames: once for several uses, side by side, and in even tasks."""

import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from pyspark.sql import DataFrame, SparkSession

from microtopics import files

Hold = Callable[[DataFrame], DataFrame]
"""Computes a DataFrame once, for several uses. A store holds it in files, which serverless compute allows."""

_Result = TypeVar("_Result")
_JOBS_AT_ONCE = 4
# Parquet first weighs its buffers after 100 rows, and a row of packed documents has megabytes.
_BOUNDED_BUFFERS = {"parquet.page.size.row.check.min": "1", "parquet.block.size": str(32 << 20)}
# It then waits as many rows as the first ones allow, so after one small block it would gather gigabytes of large ones.
_EVERY_ROW = {"parquet.page.size.row.check.max": "1"}


def hold_in(folder: str, frame: DataFrame) -> DataFrame:
    """Compute once, into files: they outlive an executor, and serverless compute has no cache."""
    path = f"{folder}/{uuid.uuid4().hex}"
    has_blobs = any(kind == "binary" for _, kind in frame.dtypes)
    frame.write.options(**_BOUNDED_BUFFERS, **(_EVERY_ROW if has_blobs else {})).parquet(path)
    return frame.sparkSession.read.schema(frame.schema).parquet(files.literal(path))


def hold_in_memory(frame: DataFrame) -> DataFrame:
    """The hold for work without a store. It cuts the plan's lineage, which iterative jobs need."""
    # With columns of its own: Spark cannot join a checkpoint to a frame that shares them.
    return frame.toDF(*frame.columns).localCheckpoint()


def at_once(jobs: Iterable[Callable[[], _Result]]) -> list[_Result]:
    """Run independent Spark actions side by side. A small one is mostly planning, which uses one core."""
    with ThreadPoolExecutor(_JOBS_AT_ONCE) as pool:
        return list(pool.map(lambda job: job(), jobs))


def parallelism(spark: SparkSession) -> int:
    """How many tasks to spread even work over. Spark Connect cannot count cores, so ask the settings."""
    partitions = spark.conf.get("spark.sql.shuffle.partitions") or ""
    return int(partitions) if partitions.isdigit() else 200  # Databricks may say "auto"
