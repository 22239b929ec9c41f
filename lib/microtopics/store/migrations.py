"""The tables of an older store, in today's shape.

A table that the store lacks reads as empty, and a column as null or as its stand-in. Reading changes nothing.
The next run writes those tables whole, as ordinary commits, so an interrupted upgrade is undone like any run.
"""

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema

from microtopics import schemas
from microtopics.store.draft import SCHEMAS

# By table, the older column that is read for a missing one. Format 1 took its shares from `posts`.
_STAND_INS = {"topics": {"distinct_posts": "posts"}, "topic_days": {"distinct_posts": "posts"}}


def empty_frame(name: str, spark: SparkSession) -> DataFrame:
    return schemas.empty(spark, SCHEMAS[name])


def current_frame(name: str, stored: DataFrame) -> DataFrame:
    present = stored.columns
    if present[: len(SCHEMAS[name])] == SCHEMAS[name].names:  # Delta adds a new column last, wherever it belongs
        return stored
    stand_ins = {new: F.col(old) for new, old in _STAND_INS.get(name, {}).items() if new not in present}
    return schemas.conform(stored.withColumns(stand_ins), SCHEMAS[name])


def current_table(name: str, stored: pa.Table) -> pa.Table:
    """`current_frame` without a JVM."""
    if set(SCHEMAS[name].names) <= set(stored.column_names):
        return stored
    for field in to_arrow_schema(SCHEMAS[name]):
        if field.name not in stored.column_names:
            old = _STAND_INS.get(name, {}).get(field.name)
            stored = stored.append_column(field, stored[old] if old else pa.nulls(len(stored), field.type))
    return stored.select(SCHEMAS[name].names)
