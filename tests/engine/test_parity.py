"""Both engines write the same tables, and each goes on from the other's store."""

import json
import shutil
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

import microtopics as mt
from microtopics.engine.choice import is_embedded
from stores import rows, versions, write_posts

HASHED = """xxhash64(
    'é😀', CAST(NULL AS STRING), array('a', NULL), CAST(array() AS ARRAY<STRING>), timestamp_micros(-1), 7, 7L, true,
    array(named_struct('a', 'x', 'b', CAST(NULL AS STRING))), array(float(0.1), float(-0.0)), CAST('ab' AS BINARY)
)"""


def write_source(folder, texts):
    time = datetime(2025, 3, 9, 23, 30, tzinfo=UTC)
    posts = {"id": list(texts), "text": list(texts.values()), "created_at": [time] * len(texts)}
    write_deltalake(folder.as_uri(), pa.table(posts), mode="overwrite")


def write_changes(file, corpus):
    edited = pq.read_table(corpus / "posts.parquet").slice(5, 1).to_pylist()[0]
    posts = [
        {**edited, "text": "rocket countdown #launch", "edited_at": "2025-05-01T00:00:00Z"},
        {"id": "new", "text": "flood river https://news.example/flood/1 #flood", "locations": ["Lowford"]},
        {"id": "reply", "text": "rain sandbags", "parent_id": "0-0", "created_at": "2025-03-09T10:00:00Z"},
    ]
    file.write_text("".join(json.dumps(post, default=str) + "\n" for post in posts) + "{broken")


def assert_same_tables(store, expected):
    assert versions(store).keys() == versions(expected).keys()
    for name in versions(expected).keys() - {"runs"}:
        assert rows(store, name) == rows(expected, name), name


def test_the_engines_agree_on_every_table_and_refresh_each_others_store(spark, start_spark, corpus, tmp_path):
    if not is_embedded(spark):
        pytest.skip("the embedded engine cannot start beside Apache Spark")
    folder = tmp_path / "odd [1] name"
    source, changes = tmp_path / "a source", tmp_path / "changes.jsonl"
    source.mkdir()
    write_source(source, {"t1": "flood rain boats", "t2": "zebra secret bread", "t3": "fever clinic"})
    write_changes(changes, corpus)
    added = write_posts(
        tmp_path / "added.jsonl", [{"id": "last", "text": "rain", "created_at": "2025-03-09T10:00:00Z"}]
    )

    def build(session, name):
        mt.Store(session, folder / name, topics=8, pages=corpus / "pages.parquet").run(corpus / "posts.parquet", source)
        return folder / name

    def go_on(session, location):
        store = mt.Store(session, location)
        store.refresh(added)  # the files of both engines now stand side by side
        counts = store.refresh(changes, source).counts
        assert (counts["updated"], counts["removed"], counts["rejects"]) == (2, 3, 1)
        store.threads()
        store.prune()
        assert not any(b"zebra" in file.read_bytes() for file in location.glob("tables/*/_delta_log/*.*"))
        assert not any("zebra secret" in str(pq.read_table(file)) for file in location.glob("tables/posts/*.parquet"))
        return location

    by_embedded, hashed = build(spark, "embedded"), spark.sql(f"SELECT {HASHED}").first()[0]
    apache = start_spark()
    assert apache.sql(f"SELECT {HASHED}").first()[0] == hashed
    by_spark = build(apache, "spark")
    assert_same_tables(by_embedded, by_spark)
    assert mt.Store(apache, by_embedded).refresh() is None  # the source table has one mark on both

    write_source(source, {"t1": "flood rain boats bridge", "t3": "fever clinic"})
    embedded_only = shutil.copytree(by_embedded, folder / "embedded only")
    expected = go_on(apache, by_embedded)
    apache.stop()
    assert_same_tables(go_on(spark, by_spark), expected)
    assert_same_tables(go_on(spark, embedded_only), expected)
