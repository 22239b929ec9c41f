"""A run's changes as files, written before its first commit.

Delta has no transaction across tables. Once the journal is whole the run counts as finished: readers lay it over the
tables that have not had their commit, and if the run is killed, the next one commits the rest. Nothing is ever
rolled back, so neither an old version nor anyone else's commit is touched.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from microtopics import files
from microtopics.store.runs import Run

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from microtopics.tables.table import Change


def write_journal(folder: str, run: Run, changes: "Mapping[str, Change]", page: str | None) -> Run:
    """Gives the run with its `pending` changes."""
    from microtopics.engine.frames import at_once, hold_in

    clear_journal(folder)
    frames = {f"{run.run}-{name}-rows": change.rows for name, change in changes.items()}
    frames |= {f"{run.run}-{name}-stale": change.stale for name, change in changes.items() if change.stale is not None}
    at_once(partial(hold_in, folder, frame, name) for name, frame in frames.items())
    if page:
        files.write_bytes(f"{folder}/report.html", page.encode())
    pending = {
        name: {"whole": c.whole, "within": c.within, "stale": None if c.stale is None else c.stale.columns}
        for name, c in changes.items()
    }
    run = replace(run, pending=pending)
    files.write_bytes(f"{folder}/run.json", json.dumps(asdict(run), default=datetime.isoformat).encode())
    return run


def clear_journal(folder: str) -> None:
    """A journal outlasts its run, for the frames that readers made while it published. The next writer removes it."""
    files.remove(f"{folder}/run.json")  # first, so that no journal seems whole without its rows
    files.remove(folder)


def read_journal(folder: str) -> Run | None:
    try:
        fields = json.loads(files.read_bytes(f"{folder}/run.json"))
    except (FileNotFoundError, ValueError):  # After a power cut it may be empty, and its commits count as others'.
        return None
    return Run(**fields | {"finished_at": datetime.fromisoformat(fields["finished_at"])})


def pending_change(spark: "SparkSession", folder: str, run: Run, name: str) -> "Change":
    from pyspark.sql.types import StructType

    from microtopics.engine.paths import read_parquet
    from microtopics.tables.graph import SCHEMAS
    from microtopics.tables.table import Change

    assert run.pending
    noted, schema = run.pending[name], SCHEMAS[name]
    stale = None
    if noted["stale"]:
        stale = read_parquet(
            spark, StructType([schema[key] for key in noted["stale"]]), folder, [f"{run.run}-{name}-stale"]
        )
    return Change(
        read_parquet(spark, schema, folder, [f"{run.run}-{name}-rows"]), stale, noted["within"], noted["whole"]
    )
