"""The Delta tables of a store: in a folder, at a URI, or in a catalog's schema."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import fs

from microtopics import files
from microtopics.errors import UserError

if TYPE_CHECKING:
    from deltalake import DeltaTable
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.types import StructType

    from microtopics.engine.delta import Table

# A run publishes only with these. Any other commit, such as OPTIMIZE or a user's UPDATE, is accepted as it is.
_RUN_OPERATIONS = re.compile(r"WRITE|MERGE|.*TABLE AS SELECT")
# What other readers of the tables, such as the deltalake package, may not support.
_PLAIN_FEATURES = {"delta.enableDeletionVectors": "false"}

# Delta's log keeps the least and greatest value of an indexed column, and must never keep a post's words.
_INDEXED_COLUMNS = {
    "id",
    "day",
    "created_at",
    "topic",
    "rank",
    "run",
    "count",
    "shares",
    "sigma",
    "status",
    "source",
    "type",
}


class Tables:
    """Reads without a JVM where the store is on a local disk and the result is a Python value."""

    def __init__(self, location: files.Location, spark: "Callable[[], SparkSession]") -> None:
        name = os.fspath(location)
        self._spark = spark
        self.in_catalog = bool(re.fullmatch(r"\w[\w-]*\.\w[\w-]*", name)) and not Path(name).exists()
        if not name.strip() or Path(name).is_file():
            raise UserError(f"--out {name!r} cannot be a store. Give a folder, a URI, or catalog.schema.")
        self.is_local = not self.in_catalog and isinstance(files.locate(name)[0], fs.LocalFileSystem)
        self.location = files.locate(name)[1] if self.is_local else name.rstrip("/")

    @property
    def spark(self) -> "SparkSession":
        return self._spark()

    def session_options(self) -> dict[str, str]:
        """For a new local session, whose default catalog would otherwise forget its tables."""
        is_default_catalog = self.in_catalog and self.location.startswith("spark_catalog.")
        return {"spark.sql.catalogImplementation": "hive"} if is_default_catalog else {}

    def check_catalog(self) -> None:
        catalog = self.location.split(".")[0]
        known = {"spark_catalog", *(row[0].lower() for row in self.spark.sql("SHOW CATALOGS").collect())}
        if catalog.lower() not in known and not self.spark.conf.get(f"spark.sql.catalog.{catalog}", None):
            raise UserError(f"There is no catalog {catalog!r}. For a folder, write ./{self.location}")

    def files_folder(self) -> str:
        """Where a catalog's store keeps what is not a table, unless the settings say otherwise."""
        if "DATABRICKS_RUNTIME_VERSION" in os.environ:
            return f"/Volumes/{self.location.replace('.', '/')}/microtopics"
        return f"{self.spark.conf.get('spark.sql.warehouse.dir')}/{self.location}.files"

    def make_room(self, default_files: bool) -> None:
        if self.in_catalog:
            catalog, schema = self.location.split(".")
            self.spark.sql(f"CREATE SCHEMA IF NOT EXISTS `{catalog}`.`{schema}`")
            if default_files and "DATABRICKS_RUNTIME_VERSION" in os.environ:
                self.spark.sql(f"CREATE VOLUME IF NOT EXISTS {self._sql_name('microtopics')}")

    def exists(self, name: str) -> bool:
        if self.in_catalog:
            return self.spark.catalog.tableExists(self._sql_name(name))
        return any(file.endswith(".json") for file in files.names_in(f"{self._path(name)}/_delta_log"))

    def read(self, name: str, version: int | None = None) -> "DataFrame":
        reader = self.spark.read if version is None else self.spark.read.option("versionAsOf", version)
        if self.in_catalog:
            return reader.table(self._sql_name(name))
        return reader.format("delta").load(self._address(name))

    def scan(self, name: str, version: int | None, schema: "StructType") -> "DataFrame":
        """`read`, for a run's many queries: Delta starts each with a job of its own, to find the table's files."""
        from pyspark.sql.types import StructType

        from microtopics.engine.paths import read_parquet

        table = self._local(name, version) if self.is_local else None
        if table is None or table.protocol().min_reader_version > 1 or table.metadata().partition_columns:
            return self.read(name, version)
        paths = [unquote(path) for path in pa.table(table.get_add_actions())["path"].to_pylist()]
        present = {field.name for field in table.schema().fields}
        schema = StructType([field for field in schema if field.name in present])
        return read_parquet(self.spark, schema, self._path(name), paths)

    def collect(self, name: str, version: int | None = None) -> pa.Table:
        """A small table, whole."""
        if not self.is_local:
            return self.read(name, version).toArrow()
        table = self._local(name, version)
        # The engine gives string views, which most of Arrow's functions refuse.
        return table.to_pyarrow_table(engine="datafusion").cast(pa.schema(table.schema().to_arrow()))

    def version(self, name: str) -> int:
        if self.is_local:
            return self._local(name).version()
        return int(self._history(name, 1)[0]["version"])

    def settled_version(self, name: str, recorded: int) -> int:
        """The newest version that holds nothing of a run after the one that recorded `recorded`."""
        latest = self.version(name)
        if latest == recorded:
            return latest
        settled, interrupted = recorded, False
        for commit in sorted(self._history(name, latest - recorded), key=lambda commit: commit["version"]):
            if commit["operation"] == "RESTORE":
                interrupted = False
            elif _RUN_OPERATIONS.fullmatch(commit["operation"]):
                interrupted = True
            if not interrupted:
                settled = commit["version"]
        return settled

    def write(self, name: str, rows: "DataFrame", mode: str) -> None:
        from microtopics.engine import delta

        indexed = ",".join(column for column in rows.columns if column in _INDEXED_COLUMNS) or rows.columns[0]
        writer = delta.writer(rows).mode(mode).options(**_PLAIN_FEATURES)
        writer = writer.option("delta.dataSkippingStatsColumns", indexed)
        writer = writer.option("mergeSchema", "true")  # an older store's table gains today's columns
        if self.in_catalog:
            writer.saveAsTable(self._sql_name(name))
        else:
            writer.save(self._address(name))

    def exchange_rows(self, name: str, stale: "DataFrame", rows: "DataFrame", within: str | None) -> None:
        """In one commit, delete the rows that match one of `stale`, and add `rows`."""
        from pyspark.sql import functions as F

        changes = rows.withColumn("_stale", F.lit(False)).unionByName(
            stale.distinct().withColumn("_stale", F.lit(True)), allowMissingColumns=True
        )
        conditions = [
            "change._stale",
            *(f"stored.{key} <=> change.{key}" for key in stale.columns),
            within or "true",
        ]
        self.spark.sql(
            f"MERGE INTO {self._sql_name(name).replace('{', '{{').replace('}', '}}')} stored USING {{changes}} change "
            f"ON {' AND '.join(conditions)} WHEN MATCHED THEN DELETE WHEN NOT MATCHED AND NOT change._stale THEN "
            f"INSERT ({', '.join(rows.columns)}) VALUES ({', '.join('change.' + column for column in rows.columns)})",
            changes=changes,
        ).collect()

    def restore_settled(self, name: str, recorded: int) -> None:
        from microtopics.engine import delta

        settled = self.settled_version(name, recorded)
        if settled != self.version(name):
            delta.restore(self.spark, self._table(name), settled)

    def compact(self, name: str) -> None:
        from microtopics.engine import delta

        delta.compact(self.spark, self._table(name))

    def erase_history(self, names: Sequence[str]) -> None:
        """Delete every data file that the tables' latest versions do not need."""
        from microtopics.engine import delta

        delta.vacuum(self.spark, [self._table(name) for name in names])

    def _history(self, name: str, limit: int) -> Sequence[Any]:
        if self.is_local:
            return list(self._local(name).history(limit))
        return self.spark.sql(f"DESCRIBE HISTORY {self._sql_name(name)} LIMIT {limit}").collect()

    def _local(self, name: str, version: int | None = None) -> "DeltaTable":
        from deltalake import DeltaTable

        return DeltaTable(Path(self._path(name)).as_uri(), version)

    def _path(self, name: str) -> str:
        return f"{self.location}/tables/{name}"

    def _address(self, name: str) -> str:
        from microtopics.engine.paths import address

        return address(self.spark, self._path(name))

    def _table(self, name: str) -> "Table":
        from microtopics.engine.delta import Table

        return Table(self._sql_name(name), self._path(name))

    def _sql_name(self, name: str) -> str:
        parts = [*self.location.split("."), name] if self.in_catalog else ["delta", self._address(name)]
        return ".".join(_quoted(part) for part in parts)


def source_version(spark: "SparkSession", name: str) -> str | None:
    """What tells one state of a source table from another; None for a table that is not Delta."""
    from pyspark.errors import AnalysisException

    # The mark has the time, since a table that is dropped and made again counts from 0.
    if "/" in name and (commits := sorted(Path(name).glob("_delta_log/" + "[0-9]" * 20 + ".json"))):
        return f"{int(commits[-1].stem)} {commits[-1].stat().st_mtime_ns // 1_000_000 / 1000}"
    table = f"delta.{_quoted(name)}" if "/" in name else name
    try:
        commit = spark.sql(f"DESCRIBE HISTORY {table} LIMIT 1").collect()[0]
    except AnalysisException:
        return None
    return f"{commit.version} {commit.timestamp.timestamp()}"


def _quoted(identifier: str) -> str:
    return "`" + identifier.replace("`", "``") + "`"
