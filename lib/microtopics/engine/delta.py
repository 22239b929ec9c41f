"""The Delta operations that differ. Sail lacks RESTORE, OPTIMIZE and VACUUM, so the `deltalake` package does them."""

from collections.abc import Sequence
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


def restore(spark: SparkSession, table: Table, version: int) -> None:
    if is_embedded(spark):
        _opened(table).restore(version)
    else:
        spark.sql(f"RESTORE TABLE {table.sql_name} TO VERSION AS OF {version}").collect()


def compact(spark: SparkSession, table: Table) -> None:
    if is_embedded(spark):
        _opened(table).optimize.compact(target_size=_BYTES_PER_FILE)
    else:
        spark.sql(f"OPTIMIZE {table.sql_name}").collect()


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
