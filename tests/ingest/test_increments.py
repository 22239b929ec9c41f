"""A table that is read by its commits, against the same table read whole."""

import shutil
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from microtopics.config import Config
from microtopics.engine.frames import hold_in_memory
from microtopics.ingest.increments import Past
from microtopics.run.inputs import Inputs
from readings import Twins

NAMES = ("id", "text", "repost_of", "visibility")
FEED = {"delta.enableChangeDataFeed": "true"}


def write(table, *rows, names=NAMES, mode="append", **options):
    """Rows such as "id text repost_of visibility". An empty cell is null."""
    cells = [{name: cell or None for name, cell in zip(names, row.split(" "), strict=False)} for row in rows]
    arrow = pa.Table.from_pylist(cells, pa.schema(dict.fromkeys(names, pa.string())))
    arrow = arrow.append_column("created_at", pa.repeat(datetime(2025, 3, 1, 9, 30, tzinfo=UTC), len(rows)))
    arrow = arrow.append_column("links", pa.array([["https://a.example/"]] * len(rows)))
    write_deltalake(table, arrow.append_column("lang", pa.repeat("e n%", len(rows))), mode=mode, **options)


@pytest.mark.parametrize("options", [{"partition_by": ["lang"]}, {"configuration": FEED}], ids=["files", "feed"])
def test_only_the_changed_rows_are_read(spark, tmp_path, options):
    table, twins = tmp_path / "a table", Twins(spark)
    write(table, "1 stays", "2 first", "3 goes", "4 goes 3", "5 twice", "6 open", " broken", **options)
    twins.start(table)
    write(table, "7 new", "5 twice", "8 brief", " broken")
    DeltaTable(table).optimize.compact()
    DeltaTable(table).update({"text": "'second'"}, predicate="id = '2'")
    DeltaTable(table).update({"visibility": "'direct'"}, predicate="id = '6'")
    DeltaTable(table).delete("id IN ('3', '8')")
    counts = twins.refresh(table)
    assert [counts[fate] for fate in ("posts", "duplicates", "private", "rejects", "removed")] == [2, 2, 1, 1, 4]
    assert twins.store.texts() == {"1": "stays", "2": "second", "5": "twice", "7": "new"}


def test_a_catalogs_table_is_read_by_its_feed_or_else_by_its_files(apache_spark):
    spark, twins = apache_spark, Twins(apache_spark)
    rows = "SELECT /*+ COALESCE(1) */ id, concat('rain ', id) AS text, timestamp'2025-03-01 09:30' AS date FROM range"
    features = "TBLPROPERTIES (delta.enableChangeDataFeed = true, delta.enableDeletionVectors = true)"
    spark.sql(f"CREATE TABLE default.fed USING delta {features} AS {rows}(0, 3)")
    spark.sql(f"CREATE TABLE default.plain USING delta AS {rows}(10, 13)")
    twins.start("default.fed", "default.plain")
    spark.sql("DELETE FROM default.fed WHERE id = 1")
    spark.sql(f"INSERT INTO default.plain {rows}(12, 14)")  # 12 again, which must hash as it did.
    counts = twins.store.refresh("default.fed", "default.plain")
    assert counts == {"posts": 1, "duplicates": 2, "removed": 1, "tombstones": 1}


def test_equal_rows_without_ids_keep_their_numbers(spark, tmp_path):
    twins, names = Twins(spark, prefix_ids=True), ("text", "note")
    write(tmp_path, "stays", "more", "fewer a", "fewer b", "fewer c", "goes", names=names)
    twins.start(tmp_path)
    write(tmp_path, "more", "new", "new", names=names)
    DeltaTable(tmp_path).delete("note = 'a' OR text = 'goes'")
    assert twins.refresh(tmp_path) == {"posts": 3, "duplicates": 3, "removed": 2, "tombstones": 2}


def test_a_post_that_returns_brings_its_reposts_and_a_private_row_keeps_one_out(spark, tmp_path):
    twins = Twins(spark)
    write(tmp_path, "1 regret", "2 regret 1", "3 secret  direct")
    twins.start(tmp_path)
    DeltaTable(tmp_path).delete("id = '1'")
    twins.store.refresh(tmp_path)
    for row in ("3 secret", "1 regret"):
        write(tmp_path, row)
        twins.store.refresh(tmp_path)
    assert twins.store.texts() == {"1": "regret", "2": "regret"}


def test_what_is_read_after_each_kind_of_commit(spark, tmp_path):
    table, twins, config = tmp_path / "table", Twins(spark), Config()
    write(table, "1 rain", "2 wind")
    write(table, "3 snow")
    twins.start(table)
    original = shutil.copytree(table, tmp_path / "original")

    def read(meanwhile=lambda: None):
        """The ids that the next refresh would read. The table is then put back."""
        inputs = Inputs([table], config, config, twins.store.state)
        records = inputs.may_be_new and inputs.records(
            spark, Past({"holders": twins.store.holders}.get, hold_in_memory)
        )
        meanwhile()
        ids = records and "".join(sorted(row.id for row in records.where("kind = 'post'").collect()))
        shutil.rmtree(table)
        shutil.copytree(original, table)
        return ids

    DeltaTable(table).optimize.compact()
    assert read() is False  # No engine would start.
    write(table, "4 hail")
    assert read(lambda: write(table, "5 late")) == "4"
    write(table, "1 rain", "4 hail", mode="overwrite")
    assert read(lambda: write(table, "5 late")) == "14"
    write(table, "1 another")
    assert read() == "1123"
    write(table, "4 hail   ana", names=(*NAMES, "author"), schema_mode="merge")
    assert read() == "1234"
    write(table, "4 hail")
    DeltaTable(table).optimize.compact()
    DeltaTable(table).vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert read() == "1234"
    shutil.rmtree(table)
    for row in ("7 made", "8 all", "9 anew"):
        write(table, row)
    assert read() == "789"
