"""Posts that go leave no trace, and no count."""

import pyarrow.parquet as pq
import pytest

import microtopics as mt
from microtopics.cli import main
from microtopics.tables.graph import SCHEMAS
from stores import holders, rows, write_posts

SECRET = [
    {"id": f"s{n}", "author": "Qwxyl", "text": f"zzyzx kumquat orchard harvest{n} #zzyzxtag", "locations": ["Zzyzx"]}
    | {"created_at": f"2025-03-09T10:{n:02}:00Z"}
    for n in range(25)
]


@pytest.fixture
def with_secret(spark, copy, tmp_path):
    mt.Store(spark, copy).refresh(write_posts(tmp_path / "secret.jsonl", SECRET))
    assert "zzyzx" in str(rows(copy, "topic_terms"))
    return mt.Store(spark, copy)


@pytest.mark.parametrize("how", ["forget ids", "forget author", "sql", "sql, then only prune"])
def test_erased_posts_leave_every_file_and_do_not_return(spark, with_secret, copy, tmp_path, how):
    if how == "forget ids":
        main(["forget", "--out", str(copy), *(word for post in SECRET for word in ("--id", post["id"]))])
    elif how == "forget author":
        assert with_secret.forget(authors="@qwxyl").counts["removed"] == len(SECRET)
    else:
        spark.sql(f"DELETE FROM delta.`{copy}/tables/posts` WHERE id LIKE 's%'").collect()
    if how != "sql, then only prune":
        with_secret.refresh(write_posts(tmp_path / "again.jsonl", SECRET))
        assert not [name for name in SCHEMAS if "zzyzx" in str(rows(copy, name)).lower()]
        assert "zzyzx" not in (copy / "report.html").read_text()
    (copy / f"report.html.{'0' * 32}.tmp").write_text("zzyzx")
    (copy / "_scratch").mkdir()
    (copy / "_scratch" / "left by a kill").write_text("zzyzx")
    with_secret.prune()
    assert [holders(copy, word) for word in ("zzyzx", "Zzyzx", "kumquat", "Qwxyl", "qwxyl")] == [[]] * 5
    assert [row["id"] for row in rows(copy, "post_topics")] == [row["id"] for row in rows(copy, "posts")]
    assert with_secret.model().arrays.sizes[8:].sum() < 1


def test_forget_needs_something_to_forget(built):
    for arguments in ({}, {"ids": [" "]}):
        with pytest.raises(mt.UserError, match="--id"):
            built.forget(**arguments)


def totals(store):
    model = store.model().arrays
    words = model.counts[model.rows("s")].sum() + model.borrowed.sum()
    return pytest.approx([model.sizes.sum(), words], rel=0.01)


def test_an_edit_counts_once_and_a_deleted_post_not_at_all(spark, copy, tmp_path):
    store, words = mt.Store(spark, copy), ["flood", "river", "rain", "bridge", "boats", "shelter", "sandbags"]
    before = totals(store)

    def version(turn):
        texts = (" ".join(words[(n // 7**place + turn) % 7] for place in range(3)) + " basement" for n in range(300))
        when = {"created_at": "2025-03-09T10:00:00Z", "edited_at": f"2025-03-1{turn}T10:00:00Z"}
        return write_posts(tmp_path / f"{turn}.jsonl", [{"id": f"e{n}", "text": t} | when for n, t in enumerate(texts)])

    store.refresh(version(0))
    grown = totals(store)
    assert grown.expected != before
    store.refresh(version(1))
    assert totals(store).expected == grown
    store.forget([f"e{n}" for n in range(300)])
    assert totals(store).expected == before


def test_a_deleted_reply_or_copy_takes_no_document_from_the_model(spark, copy):
    store, seen, chosen = mt.Store(spark, copy), set(), []
    for post in sorted(rows(copy, "posts"), key=lambda post: post["created_at"]):
        has_replies = post["id"] == post["thread_id"] and post["fingerprint"] not in seen
        chosen += [] if has_replies or post["id"].endswith("-0") else [post]
        seen.add(post["fingerprint"])
    parents = {post["parent_id"] for post in rows(copy, "posts")}
    documents = store.model().arrays.sizes.sum()
    assert store.forget([post["id"] for post in chosen if post["id"] not in parents]).counts["removed"] > 50
    assert store.model().arrays.sizes.sum() == pytest.approx(documents, abs=3)


@pytest.mark.parametrize("encoder", ["auto", "none"])
def test_a_reloaded_source_stops_the_refresh_and_keeps_ids_and_names_even_if_allowed(spark, corpus, tmp_path, encoder):
    source, folder = str(tmp_path / "source"), tmp_path / "store"
    posts = spark.createDataFrame(pq.read_table(corpus / "posts.parquet", columns=["id", "text"]))
    posts.write.format("delta").save(source)
    store = mt.Store(spark, folder, topics=8, encoder=encoder)
    store.run(source)
    store.name_topics({3: "Mine"})
    labels = rows(folder, "post_topics")
    spark.sql(f"DELETE FROM delta.`{source}`").collect()
    with pytest.raises(mt.UserError, match=r"remove 1,200 of the store's 1,200 posts.*--allow-removal"):
        store.refresh()
    assert rows(folder, "post_topics") == labels

    main(["refresh", "--out", str(folder), "--allow-removal"])
    assert rows(folder, "posts") == rows(folder, "topic_terms") == []
    posts.write.format("delta").mode("append").save(source)
    store.refresh()
    same = sum(old["topic"] == new["topic"] for old, new in zip(labels, rows(folder, "post_topics"), strict=True))
    assert same > 0.97 * len(labels)
    assert [row["name"] == "Mine" for row in rows(folder, "topics")] == [topic == 3 for topic in range(8)]


def test_an_erased_posts_link_card_gives_way_to_another_posts(spark, tmp_path):
    def post(key, description):
        card = {"uri": "https://news.example/a", "title": "flood", "description": description}
        record = {"$type": "app.bsky.feed.post", "text": f"river {key}", "createdAt": "2025-03-09T00:00:00Z"}
        record["embed"] = {"$type": "app.bsky.embed.external", "external": card}
        commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": key, "record": record}
        return {"did": "did:plc:x", "time_us": 1741478400000000, "kind": "commit", "commit": commit}

    store = mt.Store(spark, tmp_path / "store", topics=1, encoder="none")
    store.run(write_posts(tmp_path / "posts.jsonl", [post("one", "zzyzx road closed"), post("two", "road")]))
    store.forget("at://did:plc:x/app.bsky.feed.post/one")
    store.prune()
    assert holders(tmp_path / "store", "zzyzx") == []
    assert [row["text"] for row in rows(tmp_path / "store", "pages")] == ["road"]
