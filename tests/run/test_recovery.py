"""Other people's commits stay, and a damaged store has a way forward."""

import errno
import json
import os
import shutil
import time

import pytest

import microtopics as mt
from microtopics import files
from microtopics.store import lease
from stores import holders, killed_after, rows, table, write_posts

NEW = [{"id": "new", "text": "sourdough bread flour oven", "created_at": "2025-03-09T10:00:00Z"}]


def sql(spark, store, statement):
    spark.sql(statement.replace("@", f"delta.`{store}/tables/").replace("$", "`")).collect()


def names(store):
    return {row["topic"]: row["name"] for row in rows(store, "topics")}


def age(store, days):
    """As if every commit had been made so many days ago."""
    then = time.time() - days * 86_400
    for number, commit in enumerate(sorted(store.glob("tables/*/_delta_log/*.json"))):
        os.utime(commit, (then + number, then + number))


def test_an_outside_merge_stays_and_the_other_tables_follow(spark, copy, tmp_path):
    first = rows(copy, "posts")[0]["id"]
    given = spark.createDataFrame([(first, "rocket orbit zzyzx"), ("mine", "goal keeper")], "id string, text string")
    given.createOrReplaceTempView("given")
    sql(spark, copy, "UPDATE @topics$ SET name = 'Mine' WHERE topic = 2")
    sql(
        spark,
        copy,
        "MERGE INTO @posts$ p USING given g ON p.id = g.id WHEN MATCHED THEN UPDATE SET text = g.text "
        "WHEN NOT MATCHED THEN INSERT (id, text) VALUES (g.id, g.text)",
    )
    mt.Store(spark, copy).refresh(write_posts(tmp_path / "new.jsonl", NEW))
    posts = {row["id"]: row for row in rows(copy, "posts")}
    assert (posts[first]["terms"], posts["mine"]["terms"]) == (["rocket", "orbit", "zzyzx"], ["goal", "keeper"])
    assert sorted(row["id"] for row in rows(copy, "post_topics")) == sorted(posts) != []
    assert {"term": "zzyzx", "word": "zzyzx", "count": 1} in rows(copy, "words")
    assert names(copy)[2] == "Mine"
    assert mt.Store(spark, copy).refresh() is None


def test_an_outside_insert_of_a_stored_id_is_named(spark, copy):
    spark.read.format("delta").load(f"{copy}/tables/posts").limit(1).write.format("delta").mode("append").save(
        f"{copy}/tables/posts"
    )
    with pytest.raises(mt.UserError, match="2 times"):
        mt.Store(spark, copy).refresh()


@pytest.mark.parametrize("commits", [0, 3])
def test_what_users_did_after_a_killed_run_stays(spark, copy, tmp_path, commits):
    edited, other = (row for row in rows(copy, "posts")[:2])
    edit = {key: edited[key] for key in ("id", "author", "created_at")} | {"text": "zzyzx", "edited_at": "2026-01-01"}
    with killed_after(commits):
        mt.Store(spark, copy).refresh(write_posts(tmp_path / "new.jsonl", [*NEW, edit]))
    sql(spark, copy, f"DELETE FROM @posts$ WHERE id IN ('{edited['id']}', '{other['id']}')")
    sql(spark, copy, "UPDATE @topics$ SET name = 'Mine' WHERE topic = 2")
    mt.Store(spark, copy).refresh()
    ids = [row["id"] for row in rows(copy, "posts")]
    assert [row["id"] for row in rows(copy, "post_topics")] == ids
    assert ["new" in ids, edited["id"] in ids, other["id"] in ids] == [True, False, False]
    assert names(copy)[2] == "Mine"


@pytest.mark.long
def test_old_logs_column_mapping_and_deletion_vectors_on_spark(apache_spark, copy, tmp_path):
    spark, store = apache_spark, mt.Store(apache_spark, copy)
    secret = [{"id": "secret", "text": "zzyzx flood"}, {"id": "kept", "text": "rain"}]
    sql(spark, copy, "ALTER TABLE @topics$ SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name')")
    sql(spark, copy, "ALTER TABLE @topics$ ADD COLUMN `my note` string")
    sql(spark, copy, "UPDATE @topics$ SET `my note` = 'check' WHERE topic = 2")
    sql(spark, copy, "ALTER TABLE @posts$ SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')")
    age(copy, 40)
    with killed_after(2):
        store.refresh(write_posts(tmp_path / "new.jsonl", secret))
    age(copy, 20)
    assert store.table("posts").count() == store.table("post_topics").count() == 1202
    store.forget("secret")
    store.prune()
    assert holders(copy, "zzyzx") == []
    assert [row["topic"] for row in rows(copy, "topics") if row["my note"] == "check"] == [2]
    assert store.table("posts").count() == 1201


def test_added_columns_and_deletion_vectors_on_the_default_engine(spark, copy, tmp_path):
    from deltalake import DeltaTable, Field

    for name in ("topics", "posts", "runs"):
        DeltaTable(copy / "tables" / name).alter.add_columns([Field("note", "string")])
    sql(spark, copy, "UPDATE @topics$ SET note = 'check' WHERE topic = 2")
    store = mt.Store(spark, copy)
    store.refresh(write_posts(tmp_path / "new.jsonl", [*NEW, {"id": "secret", "text": "zzyzx"}]))
    DeltaTable(copy / "tables" / "posts").alter.set_table_properties({"delta.enableDeletionVectors": "true"})
    store.forget("secret")
    store.prune()
    assert [row.topic for row in store.topics().where("note = 'check'").collect()] == [2]
    assert holders(copy, "zzyzx") == []
    assert store.table("posts").count() == 1201


@pytest.mark.parametrize("damage", [os.remove, lambda path: path.write_bytes(path.read_bytes()[:999])])
def test_train_replaces_a_damaged_model_and_keeps_ids_and_names(spark, copy, tmp_path, damage):
    sql(spark, copy, "UPDATE @topics$ SET name = 'Mine' WHERE topic = 2")
    labels = rows(copy, "post_topics")
    damage(copy / "models" / "run-1.zip")
    with pytest.raises(mt.UserError, match=r"damaged\. microtopics train"):
        mt.Store(spark, copy).refresh(write_posts(tmp_path / "new.jsonl", NEW))
    mt.Store(spark, copy, seed=5).train()
    same = sum(old["topic"] == new["topic"] for old, new in zip(labels, rows(copy, "post_topics"), strict=True))
    assert same > 0.9 * len(labels)
    assert names(copy)[2] == "Mine"


def test_an_empty_label_is_written_again(spark, copy):
    (copy / "microtopics.json").write_text("")
    assert mt.Store(spark, copy).refresh() is None
    assert "format_version" in json.loads((copy / "microtopics.json").read_text())


def test_a_full_disk_is_named_and_costs_nothing(spark, copy, tmp_path, monkeypatch):
    def write_unless_report(location, content, write=files.write_bytes):
        if str(location).endswith("report.html"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(location, content)

    with monkeypatch.context() as patch, pytest.raises(mt.UserError, match="is full"):
        patch.setattr(files, "write_bytes", write_unless_report)
        mt.Store(spark, copy).refresh(write_posts(tmp_path / "new.jsonl", NEW))
    mt.Store(spark, copy).refresh(tmp_path / "new.jsonl")
    assert len(table(copy, "posts")) == len(table(copy, "post_topics")) == 1201


def test_a_failed_write_leaves_no_draft(tmp_path):
    (tmp_path / "report.html" / "in the way").mkdir(parents=True)
    with pytest.raises(OSError):
        files.write_bytes(tmp_path / "report.html", b"text")
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]


def test_a_refresh_whose_inputs_are_all_gone_fails(spark, corpus, tmp_path):
    store = mt.Store(spark, tmp_path / "store", topics=2, encoder="none")
    store.run(shutil.copy(corpus / "posts.parquet", tmp_path))
    (tmp_path / "posts.parquet").unlink()
    with pytest.raises(mt.UserError, match=r"input is gone: .*posts\.parquet"):
        store.refresh()


def test_a_lease_outlives_a_failed_renewal(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.01)
    calls, write = [], files.write_bytes

    def fail_second(location, content):
        calls.append(location)
        if len(calls) == 2:
            raise OSError("the network is down")
        write(location, content)

    monkeypatch.setattr(files, "write_bytes", fail_second)
    with lease.Lease(str(tmp_path)) as held:
        while len(calls) < 4 and held._renewer.is_alive():
            time.sleep(0.01)
    assert len(calls) >= 4


@pytest.fixture
def tiny(spark, tmp_path):
    """A store of a CSV file without times, and a function that makes the file grow."""
    file, texts = tmp_path / "posts.csv", ["river flood rain", "flood rain boats", "goal match fans", "match fans cup"]
    file.write_text("id,text,parent_id\n" + "".join(f"{n},{text},{n - 1}\n" for n, text in enumerate(texts * 3, 1)))
    file.write_text(file.read_text().replace("rain,0\n", "rain,\n").replace("fans,2\n", "fans,\n"))
    store = mt.Store(spark, tmp_path / "store", topics=2, encoder="none")
    store.run(file)
    return store, tmp_path / "store", lambda: file.write_text(file.read_text() + "99,river boats,\n")


def assert_whole_without(folder, *gone):
    ids = sorted(row["id"] for row in rows(folder, "posts"))
    assert sorted(row["id"] for row in rows(folder, "post_topics")) == ids
    assert set(ids) == {str(number) for number in [*range(1, 13), 99]} - set(gone)


def test_a_delete_just_as_a_run_starts_stays(spark, tiny):
    _, folder, grow = tiny
    waiting = ["DELETE FROM @posts$ WHERE id = '5'"]
    grow()
    mt.Store(spark, folder, progress=lambda *_: waiting and sql(spark, folder, waiting.pop())).refresh()
    assert_whole_without(folder, "5")


def test_a_post_that_was_deleted_with_its_label_does_not_return(spark, tiny):
    store, folder, grow = tiny
    for name in ("posts", "post_topics"):
        sql(spark, folder, f"DELETE FROM @{name}$ WHERE id = '5'")
    store.prune()
    grow()
    store.refresh()
    assert_whole_without(folder, "5")


def test_a_redacted_text_stays_when_its_file_is_read_again(spark, tiny):
    store, folder, grow = tiny
    sql(spark, folder, "UPDATE @posts$ SET text = 'redacted' WHERE id = '3'")
    grow()
    store.refresh()
    assert_whole_without(folder)
    assert [row["terms"] for row in rows(folder, "posts") if row["id"] == "3"] == [["redact"]]


def test_dropped_tables_are_made_again(tiny):
    store, folder, _ = tiny
    dropped = {name: rows(folder, name) for name in ("words", "thread_posts", "post_topics", "topics", "deletions")}
    for name in dropped:
        shutil.rmtree(folder / "tables" / name)
    store.refresh()
    assert {name: rows(folder, name) for name in dropped} == dropped
    shutil.rmtree(folder / "tables" / "posts")
    with pytest.raises(mt.UserError, match=r"posts of .* is gone"):
        store.refresh()


def test_a_journal_that_a_power_cut_emptied_blocks_nothing(tiny):
    store, folder, grow = tiny
    grow()
    with killed_after(1):
        store.refresh()
    (folder / "_journal" / "run.json").write_text("")
    store.refresh()
    assert_whole_without(folder)


def test_an_emptied_store_that_lost_its_model_learns_a_new_one(tiny, tmp_path):
    store, folder, _ = tiny
    store.forget(range(1, 13))
    shutil.rmtree(folder / "models")
    store.refresh(write_posts(tmp_path / "new.jsonl", [*NEW, {"id": "other", "text": "rocket orbit moon"}]))
    assert None not in [row["topic"] for row in rows(folder, "post_topics")]
