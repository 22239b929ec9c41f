"""From a run's changes to the store: one commit per table, and the run's row last."""

from collections.abc import Mapping
from functools import partial

import pyarrow as pa
from pyspark.sql.pandas.types import to_arrow_schema

from microtopics import schemas
from microtopics.engine.frames import at_once
from microtopics.store.delta import Tables
from microtopics.store.runs import Run
from microtopics.tables.graph import WAVES
from microtopics.tables.table import Change


def roll_back(tables: Tables, previous: Run) -> None:
    """Undo what an interrupted run published."""
    for wave in reversed(WAVES):
        at_once(
            partial(tables.restore_settled, name, previous.versions[name]) for name in wave if name in previous.versions
        )


def publish(tables: Tables, changes: Mapping[str, Change]) -> dict[str, int]:
    """Commit the changes, and give the version of every table."""

    def commit(name: str) -> int:
        change = changes.get(name)
        if change and change.whole:
            tables.write(name, change.rows, "overwrite" if tables.exists(name) else "append")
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
