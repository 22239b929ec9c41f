"""A store as its last finished run left it."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa

from microtopics import files
from microtopics.errors import UserError
from microtopics.lake.runs import FORMAT_VERSION, Run, check_format
from microtopics.lake.tables import Tables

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

    def version(self, name: str, run: Run) -> int | None:
        if name == "runs":
            return None
        if name not in run.versions:
            raise UserError(f"There is no table {name!r}. The tables are: {', '.join(sorted(run.versions))}, runs.")
        return self.tables.settled_version(name, run.versions[name])

    def read(self, name: str, run: Run) -> "DataFrame":
        return self.tables.read(name, self.version(name, run))

    def scan(self, name: str, run: Run) -> "DataFrame":
        from microtopics.lake.draft import SCHEMAS

        return self.tables.scan(name, self.version(name, run), SCHEMAS[name])

    def collect(self, name: str, run: Run) -> pa.Table:
        return self.tables.collect(name, self.version(name, run))

    def claim(self, table_names: list[str]) -> None:
        """Make the place ours. What a killed first run left may be overwritten, and nothing else."""
        label = {"format_version": FORMAT_VERSION, "schema": self.tables.location if self.tables.in_catalog else None}
        try:
            if not files.exists(self._label):
                self._check_empty(table_names)
            elif (owner := json.loads(files.read_bytes(self._label)).get("schema")) != label["schema"]:
                raise UserError(f"{self.folder} holds the files of {owner or 'a folder store'}. Choose another.")
            if not self.tables.exists("runs"):
                self.tables.make_room(default_files=self._files_folder is None)
                files.write_bytes(self._label, json.dumps(label).encode())
        except OSError as error:
            raise UserError(f"Cannot write to {self.folder} ({error}). Give another --out.") from error

    def _check_empty(self, table_names: list[str]) -> None:
        for name in table_names:
            if self.tables.exists(name):
                raise self._occupied(f"a table named {name}")
        for name in {"tables", "models", "report.html", "_scratch"}.intersection(files.names_in(self.folder)):
            raise self._occupied(name)

    @property
    def _label(self) -> str:
        return f"{self.folder}/microtopics.json"

    def _occupied(self, what: str) -> UserError:
        return UserError(f"{self.tables.location} is not a store, and already has {what}. Give another --out.")
