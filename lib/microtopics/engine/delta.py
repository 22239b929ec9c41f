"""The Delta operations that differ. Sail lacks OPTIMIZE and VACUUM, so the `deltalake` package does them."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from deltalake import DeltaTable
from pyspark.sql import DataFrame, DataFrameWriter, SparkSession

from microtopics.engine.choice import is_embedded
from microtopics.engine.frames import at_once

# A refresh rewrites each file in which it changes a row. Sail can limit only the bytes: these hold about as many posts.
_ROWS_PER_FILE, _BYTES_PER_FILE = 500_000, 128 << 20


class Table(NamedTuple):
    sql_name: str
    path: str


def writer(rows: DataFrame) -> DataFrameWriter:
    spark = rows.sparkSession
    if not is_embedded(spark):
        return rows.write.format("delta").option("maxRecordsPerFile", _ROWS_PER_FILE)
    # Sail would declare a column NOT NULL if this query cannot give a null, and a later run's may.
    nullable = spark.createDataFrame([], rows.schema.toNullable()).union(rows)
    return nullable.write.format("delta").option("target_file_size", _BYTES_PER_FILE)


def prefers_files(spark: SparkSession) -> bool:
    """Whether to read a table's Parquet files directly. Spark starts each query on Delta with a job to find them.

    Sail does not, and only its Delta reader can combine Spark's form of timestamps with its own.
    """
    return not is_embedded(spark)


def compact(spark: SparkSession, table: Table, rewrite: Callable[[], None]) -> None:
    """Joins small files, and drops what deletion vectors and column mapping hide. `rewrite` writes every row again."""
    if not is_embedded(spark):
        spark.sql(f"REORG TABLE {table.sql_name} APPLY (PURGE)").collect()
        spark.sql(f"OPTIMIZE {table.sql_name}").collect()
    elif (opened := _opened(table)).protocol().min_reader_version > 1:
        rewrite()
    else:
        opened.optimize.compact(target_size=_BYTES_PER_FILE)


def vacuum(spark: SparkSession, tables: Sequence[Table]) -> None:
    """Delete every data file that the tables' latest versions do not need."""
    if is_embedded(spark):
        for table in tables:
            _opened(table).vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)
        return
    guard = "spark.databricks.delta.retentionDurationCheck.enabled"
    before = spark.conf.get(guard, "true") or "true"
    spark.conf.set(guard, "false")
    try:
        at_once(partial(spark.sql, f"VACUUM {table.sql_name} RETAIN 0 HOURS") for table in tables)
    finally:
        spark.conf.set(guard, before)


def _opened(table: Table) -> DeltaTable:
    return DeltaTable(Path(table.path).as_uri())
