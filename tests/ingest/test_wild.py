"""Invented posts in the files that collectors' tools write. `wild/expected.json` has the right results."""

import json
from datetime import datetime
from pathlib import Path

import pytest

import microtopics as mt
from microtopics.engine.frames import hold_in_memory
from microtopics.threads.forest import with_threads
from stores import rows

WILD = Path(__file__).parent / "wild"
EXPECTED = json.loads((WILD / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_each_file_gives_its_posts_without_options(read, name):
    expected, found = EXPECTED[name], read((WILD / name).read_bytes())
    posts = [record for record in found if record.kind == "post"]
    first = expected["first"] | {
        "created_at": datetime.fromisoformat(expected["first"]["created_at"]).timestamp() * 1e6
    }
    assert {field: getattr(posts[0], field) for field in first} == first
    results = {
        "posts": len(posts),
        "replies": sum(post.parent_id is not None for post in posts),
        "replies_whose_parent_is_in_the_file": sum(post.parent_id in {p.id for p in posts} for post in posts),
        "second_parent_id": posts[1].parent_id,
        "first_urls": posts[0].urls,
        "reposts": sum(post.repost_of is not None for post in posts),
        "posts_with_text": sum(bool(post.text) for post in posts),
        **{
            name: sum(record.kind == kind for record in found)
            for name, kind in [("rejects", "reject"), ("private",) * 2]
        },
    }
    wanted = {"rejects": 0, "private": 0} | {key: expected[key] for key in results if key in expected}
    assert {key: results[key] for key in wanted} == wanted


def test_a_date_without_a_time_stays_on_its_day_and_a_short_link_gives_way(spark):
    posts = mt.read_posts(spark, WILD / "weibo_dates.csv", WILD / "twarc_csv.csv")
    weibo, tweet = (posts.where(f"id = '{id}'").first() for id in (4879000000000001, 1635750000000000001))
    assert (str(weibo.day), tweet.urls) == ("2023-03-15", ["https://example.org/ferry"])


@pytest.mark.parametrize(
    "name", [name for name in EXPECTED if {"first_terms_include", "threads"} & EXPECTED[name].keys()]
)
def test_terms_and_threads(spark, name):
    expected, posts = EXPECTED[name], mt.read_posts(spark, WILD / name)
    assert set(expected.get("first_terms_include", ())) <= set(
        posts.where(posts.id == expected["first"]["id"]).first().terms
    )
    assert with_threads(posts, hold_in_memory)[0].select("thread_id").distinct().count() == expected.get("threads", 12)


def test_copies_share_a_label_and_posts_without_words_have_none(spark, tmp_path):
    labels, sizes = {}, {}
    for name in ("copies.jsonl", "empty_posts.jsonl"):
        mt.Store(spark, tmp_path / name).run(WILD / name)
        labels[name] = {row["id"]: row for row in rows(tmp_path / name, "post_topics")}
        sizes[name] = {row["topic"]: row["posts"] for row in rows(tmp_path / name, "topics")}
    copies = [labels["copies.jsonl"].pop(id) for id in EXPECTED["copies.jsonl"]["one_label"]]
    assert len({label["topic"] for label in copies}) == 1
    others = {label["topic"] for label in labels["copies.jsonl"].values()}
    assert sum(sizes["copies.jsonl"][topic] for topic in others) == len(labels["copies.jsonl"])
    empty = [labels["empty_posts.jsonl"].pop(id) for id in EXPECTED["empty_posts.jsonl"]["without_topic"]]
    assert all(label["topic"] is None and label["reason"] for label in empty)
    assert sum(sizes["empty_posts.jsonl"].values()) == len(labels["empty_posts.jsonl"])
