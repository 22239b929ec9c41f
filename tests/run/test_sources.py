"""What inputs do to a whole store. The rules themselves are tested in tests/ingest."""

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import microtopics as mt
from microtopics.run import refresh
from microtopics.run.summary import summary
from stores import rows, versions


def test_a_table_takes_over_the_posts_of_an_export(spark, corpus, copy, tmp_path):
    store, table, before = mt.Store(spark, copy), tmp_path / "table", versions(copy)
    posts, model = pq.read_table(corpus / "posts.parquet"), store.last_run().state["model"]
    deltalake.write_deltalake(table, posts)
    run = store.refresh(table)
    assert (run.counts["duplicates"], run.counts["updated"], run.state["model"]) == (len(posts), 0, model)
    assert {name for name, version in versions(copy).items() if version != before[name]} == {"holders", "runs"}

    gone = posts["id"][:3].to_pylist()
    topics = {row["id"]: row["topic"] for row in rows(copy, "post_topics") if row["id"] in gone}
    deltalake.write_deltalake(table, posts[3:], mode="overwrite")
    store.refresh()
    assert not {row["id"] for name in ("posts", "post_topics", "holders") for row in rows(copy, name)} & {*gone}
    assert {row["id"]: row["topic"] for row in rows(copy, "deletions") if row["id"] in gone} == topics


def test_a_file_that_was_caught_half_written_leaves_no_trace(spark, copy, tmp_path):
    store, texts, messages = mt.Store(spark, copy), tmp_path / "texts.csv", tmp_path / "messages.csv"
    texts.write_text("id,text\nn1,sourdough bread zzy")
    messages.write_text("id,text,visibility\nn2,secret,dir")
    (tmp_path / "lines.jsonl").write_text('{"id": "n3", "text": "flour"}\nbroken\n{"id": "n4", "text": "ov')
    run = store.refresh(texts, messages, tmp_path / "lines.jsonl")
    assert "1 posts count as private for an unknown visibility, such as 'dir'." in summary(run)

    for path, rest in {texts: "zx\n", messages: "ect\n", tmp_path / "lines.jsonl": 'en"}\n'}.items():
        path.write_text(path.read_text() + rest)
    store.refresh()
    found = {row["id"]: row["text"] for row in rows(copy, "posts") if row["source"].startswith(str(tmp_path))}
    assert found == {"n1": "sourdough bread zzyzx", "n3": "flour", "n4": "oven"}
    assert "zzy" not in [row["word"] for row in rows(copy, "words")]
    assert [row["record"] for row in rows(copy, "rejects")] == ["line 2"]


def test_private_text_is_never_written_even_by_a_run_that_is_killed(spark, copy, tmp_path, monkeypatch):
    def look(*_):
        held = [pq.read_table(path).to_pylist() for path in (copy / "_scratch").rglob("*.parquet")]
        assert "crumb" in str(held) and "zzyzx" not in str(held)
        raise KeyboardInterrupt

    posts = [("n1", "crumb", "public"), ("n2", "zzyzx", "direct"), (None, "zzyzx", None)]
    frame = spark.createDataFrame(posts, "id string, text string, visibility string")
    frame.write.partitionBy("visibility").parquet(str(tmp_path / "parts"))
    (tmp_path / "cut.csv").write_text("id,text,visibility\nn3,zzyzx,direct,extra\nn4,zzyzx,")
    monkeypatch.setattr(refresh, "compute_batch", look)
    with pytest.raises(KeyboardInterrupt):
        mt.Store(spark, copy).refresh(tmp_path / "parts", tmp_path / "cut.csv", frame)


def test_the_reject_of_a_deleted_row_goes_for_good(spark, copy, tmp_path):
    store, table = mt.Store(spark, copy), tmp_path / "table"
    broken = pa.table({"id": ["71", "72"], "text": pa.nulls(2, pa.string())})
    deltalake.write_deltalake(table, broken)
    store.refresh(table)
    (tmp_path / "events.jsonl").write_text('{"delete": {"status": {"id_str": "71"}}}\n')
    store.refresh(tmp_path / "events.jsonl")
    assert [row["record"] for row in rows(copy, "rejects")] == ["the row with the id 72"]
    deltalake.write_deltalake(table, broken, mode="overwrite")
    store.refresh()
    assert [row["record"] for row in rows(copy, "rejects")] == ["the row with the id 72"]
