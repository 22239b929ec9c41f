"""A store as its last finished run left it.

What needs pyspark is imported late, so that a local store's small tables are read without it.
"""

import json
from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from microtopics import files
from microtopics.errors import UserError
from microtopics.store.delta import Tables
from microtopics.store.runs import FORMAT_VERSION, Run, check_format

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


class Lake:
    def __init__(
        self, location: files.Location, spark: "Callable[[], SparkSession]", files_folder: str | None = None
    ) -> None:
        self.tables = Tables(location, spark)
        self._files_folder = files_folder

    @cached_property
    def folder(self) -> str:
        """Holds the models, the report, and a running writer's lock and scratch files."""
        if not self.tables.in_catalog:
            return self.tables.location
        run = None if self._files_folder else self.last_run()
        chosen = run.settings["store"]["files"] if run else self._files_folder
        return (chosen or self.tables.files_folder()).rstrip("/")

    @property
    def scratch(self) -> str:
        return f"{self.folder}/_scratch"

    @property
    def report_file(self) -> str:
        return f"{self.folder}/report.html"

    def model_file(self, run: Run) -> str:
        return f"{self.folder}/{run.state['model']}"

    def last_run(self) -> Run | None:
        if self.tables.in_catalog:
            self.tables.check_catalog()
        elif files.exists(self._label):
            check_format(json.loads(files.read_bytes(self._label))["format_version"])
        if not self.tables.exists("runs"):
            return None
        runs = self.tables.collect("runs")
        if "format_version" not in runs.column_names:
            raise self._occupied("a table named runs")
        return Run.from_row(runs.sort_by([("run", "descending")]).slice(0, 1).to_pylist()[0])

    def finished_run(self) -> Run:
        run = self.last_run()
        if run is None:
            location = self.tables.location
            raise UserError(f"There is no store at {location}. Build one: microtopics run INPUT --out {location}")
        return run

    def version(self, name: str, run: Run) -> int:
        return self.tables.settled_version(name, run.versions[name])

    def read(self, name: str, run: Run) -> "DataFrame":
        return self.tables.read(name) if name == "runs" else self._frame(self.tables.read, name, run)

    def scan(self, name: str, run: Run) -> "DataFrame":
        from microtopics.tables.graph import SCHEMAS

        return self._frame(partial(self.tables.scan, schema=SCHEMAS[name]), name, run)

    def stored(self, run: Run) -> "Callable[[str], Any]":
        """Gives the model, or a table to scan, by its name. None for a table without rows."""
        from microtopics.model.storage import load_model
        from microtopics.store.migrations import filled_tables

        @cache
        def stored(name: str) -> Any:
            if name == "model":
                return load_model(self.model_file(run))
            return self.scan(name, run) if name in filled_tables(run) else None

        return stored

    def collect(self, name: str, run: Run) -> pa.Table:
        if name == "runs":
            return self.tables.collect(name)
        if run.format_version == FORMAT_VERSION and name in run.versions:
            return self.tables.collect(name, self.version(name, run))
        from microtopics.store.migrations import current_table

        stored = self.tables.collect(name, self.version(name, run)) if self._has(name, run) else pa.table({})
        return current_table(name, stored)

    def outdated_tables(self, run: Run) -> list[str]:
        """The tables that the store lacks, or that lack a column."""
        from microtopics.tables.graph import SCHEMAS

        return [
            name
            for name, schema in SCHEMAS.items()
            if name not in run.versions
            or (
                run.format_version < FORMAT_VERSION
                and set(schema.names) - set(self.tables.scan(name, self.version(name, run), schema).columns)
            )
        ]

    def claim(self, table_names: list[str]) -> None:
        """Make the place ours. What a killed first run left may be overwritten, and nothing else."""
        try:
            if not files.exists(self._label):
                self._check_empty(table_names)
            elif (owner := json.loads(files.read_bytes(self._label)).get("schema")) != self._owner:
                raise UserError(f"{self.folder} holds the files of {owner or 'a folder store'}. Choose another.")
            if not self.tables.exists("runs"):
                self.tables.make_room(default_files=self._files_folder is None)
                self.write_label()
        except OSError as error:
            raise UserError(f"Cannot write to {self.folder} ({error}). Give another --out.") from error

    def write_label(self) -> None:
        """From here on, a release that knows only older formats refuses the store."""
        files.write_bytes(self._label, json.dumps({"format_version": FORMAT_VERSION, "schema": self._owner}).encode())

    def _frame(self, read: "Callable[[str, int], DataFrame]", name: str, run: Run) -> "DataFrame":
        from microtopics.schemas import empty
        from microtopics.store.migrations import current_frame
        from microtopics.tables.graph import SCHEMAS

        if not self._has(name, run):
            return empty(self.tables.spark, SCHEMAS[name])
        return current_frame(name, read(name, self.version(name, run)))

    @staticmethod
    def _has(name: str, run: Run) -> bool:
        from microtopics.tables.graph import SCHEMAS

        if name not in SCHEMAS:
            raise UserError(f"There is no table {name!r}. The tables are: {', '.join(sorted(SCHEMAS))}, runs.")
        return name in run.versions

    def _check_empty(self, table_names: list[str]) -> None:
        for name in table_names:
            if self.tables.exists(name):
                raise self._occupied(f"a table named {name}")
        for name in {"tables", "models", "report.html", "_scratch"}.intersection(files.names_in(self.folder)):
            raise self._occupied(name)

    @property
    def _label(self) -> str:
        return f"{self.folder}/microtopics.json"

    @property
    def _owner(self) -> str | None:
        return self.tables.location if self.tables.in_catalog else None

    def _occupied(self, what: str) -> UserError:
        return UserError(f"{self.tables.location} is not a store, and already has {what}. Give another --out.")
