import shutil
from datetime import UTC, datetime, timedelta

import pytest

import microtopics as mt
from microtopics.tables.graph import SCHEMAS
from stores import holders, rows, table, versions, write_posts


def test_a_repeated_refresh_changes_nothing(spark, corpus, copy, tmp_path):
    before = versions(copy)
    assert mt.Store(spark, copy).refresh() is None
    assert versions(copy) == before
    run = mt.Store(spark, copy).refresh(shutil.copy(corpus / "posts.parquet", tmp_path / "again.parquet"))
    assert run.counts["duplicates"] == run.counts["records"]
    assert versions(copy) == before | {"runs": 1}
    (tmp_path / "again.parquet").unlink()
    assert mt.Store(spark, copy).refresh() is None


def test_a_burst_becomes_a_new_topic_and_far_days_stay(spark, built, copy, tmp_path):
    words = ["volcano", "lava", "ash", "eruption", "crater", "magma", "plume", "tremor", "summit", "sulphur"]
    day = datetime(2025, 4, 29, tzinfo=UTC)
    burst = [
        {
            "id": f"v{n}",
            "text": " ".join(words[(n * step) % 10 - n // 10] for step in (1, 3, 7, 9, 2)) + " #volcano",
        }
        | {"created_at": day + timedelta(minutes=n), "author": f"user{n}"}
        for n in range(100)
    ]
    mt.Store(spark, copy).refresh(write_posts(tmp_path / "burst.jsonl", burst))
    new = [row["topic"] for row in rows(copy, "topics") if row["first_run"] == 2]
    assert new and min(new) == 8
    assert sum(row["topic"] in new for row in rows(copy, "post_topics") if row["id"][0] == "v") >= 90
    assert "lava" in {row["word"] for row in rows(copy, "topic_terms") if row["topic"] in new}

    def far(folder):
        return [row for row in rows(folder, "hashtag_terms") if (day.date() - row["day"]).days > 30]

    assert far(copy) == far(built.lake.folder) != []


def test_a_file_keeps_its_ids_and_a_new_input_has_its_own_columns(spark, tmp_path):
    first, second, store = tmp_path / "a.csv", tmp_path / "b.csv", tmp_path / "store"
    first.write_text("id,words\n1,river flood rain\n2,flood rain boats\n")
    second.write_text("id,text\n1,goal match fans\n")
    mt.Store(spark, store, topics=1, input={"columns": {"text": "words"}}).run(first)
    with pytest.raises(mt.UserError, match="prefix-ids"):
        mt.Store(spark, store).refresh(second)
    first.write_text(first.read_text() + "3,rain boats\n")
    mt.Store(spark, store, prefix_ids=True).refresh(first, second)
    assert [row["id"][:5] for row in rows(store, "posts")] == ["1", "2", "3", "b.csv"]


def test_a_source_table_is_followed_and_a_deleted_post_leaves_for_good(spark, copy, tmp_path):
    source, when = f"delta.`{tmp_path / 'source'}`", datetime(2025, 3, 9, tzinfo=UTC)
    posts = [
        {"id": "gone", "text": "zzyzx flood river #flood", "created_at": when},
        {"id": "gone too", "text": "zzyzx rain bridge #flood", "created_at": when},
        {"id": "edited", "text": "bread oven recipe", "created_at": when},
    ]
    spark.createDataFrame(posts).write.format("delta").save(str(tmp_path / "source"))
    store = mt.Store(spark, copy)
    card = {"uri": "https://news.example/zzyzx", "title": "zzyzx", "description": "zzyzx road"}
    embed = {"$type": "app.bsky.embed.external", "external": card}
    record = {"$type": "app.bsky.feed.post", "text": "flood", "createdAt": "2025-03-09T00:00:00Z", "embed": embed}

    def event(operation, **more):
        commit = {"operation": operation, "collection": "app.bsky.feed.post", "rkey": "3k", **more}
        content = {"did": "did:plc:x", "time_us": 1741478400000000, "kind": "commit", "commit": commit}
        return write_posts(tmp_path / f"{operation}.jsonl", [content])

    store.refresh(tmp_path / "source", event("create", record=record))
    assert "zzyzx" in str(rows(copy, "url_terms"))
    assert store.refresh() is None
    spark.sql(f"DELETE FROM {source} WHERE id LIKE 'gone%'")
    spark.sql(f"UPDATE {source} SET text = 'rocket orbit moon'")

    store.refresh(tmp_path / "source", write_posts(tmp_path / "old export.jsonl", posts[:1]), event("delete"))

    assert [row["text"] for row in rows(copy, "posts") if row["id"][0] in "ge"] == ["rocket orbit moon"]
    assert len(table(copy, "post_topics")) == len(table(copy, "posts"))
    assert not [name for name in SCHEMAS if "zzyzx" in str(rows(copy, name))]
    assert "zzyzx" not in (copy / "report.html").read_text()
    assert list(holders(copy, "zzyzx"))
    before = rows(copy, "posts")
    store.prune()
    assert not list(holders(copy, "zzyzx"))
    assert rows(copy, "posts") == before
    assert store.table("posts").count() == len(before)
