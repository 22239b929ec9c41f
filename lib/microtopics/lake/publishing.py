"""From a draft to the store: one commit per table, and the run's row last."""

import uuid
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_schema

from microtopics import files, schemas
from microtopics.lake.draft import WAVES, Draft
from microtopics.lake.runs import Run
from microtopics.lake.tables import Tables
from microtopics.session import at_once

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


def roll_back(tables: Tables, previous: Run) -> None:
    """Undo what an interrupted run published."""
    for wave in reversed(WAVES):
        at_once(
            partial(tables.restore_settled, name, previous.versions[name]) for name in wave if name in previous.versions
        )


def publish(tables: Tables, draft: Draft) -> dict[str, int]:
    """Commit the draft's changes, and give the version of every table."""

    def commit(name: str) -> int:
        change = draft.changes.get(name)
        if draft.is_rewritten(name):
            tables.write(name, draft.read(name), "overwrite" if tables.exists(name) else "append")
        elif change and change.stale is not None:
            tables.exchange_rows(name, change.stale, change.rows, change.within)
        elif change:
            tables.write(name, change.rows, "append")
        return tables.version(name)

    versions: dict[str, int] = {}
    for wave in WAVES:
        versions.update(zip(wave, at_once(partial(commit, name) for name in wave), strict=True))
    return versions


def record(tables: Tables, run: Run) -> None:
    row = pa.Table.from_pylist([run.as_row()], to_arrow_schema(schemas.RUNS))
    tables.write("runs", tables.spark.createDataFrame(row), "append")
