"""What a run says has changed. All posts are synthetic."""

import json
import random

import numpy as np
import pytest

import microtopics as mt
from microtopics.cli import main
from microtopics.description.rises import rises_in
from microtopics.run.summary import events_of, training_counts
from microtopics.tables.events import unannounced
from stores import holders, rows, write_posts

WORDS = ["volcano", "lava", "ash", "eruption", "crater", "magma", "plume", "tremor", "summit", "sulphur"]


def announced(level_on):
    """The days on which topic 0 is announced, with four runs a day. Four other topics have 20 posts a day."""
    events, topics = [], np.arange(5)
    for today in range(40, 110):
        days, ids = (each.ravel() for each in np.meshgrid(np.arange(today + 1), topics))
        posts = np.where(ids == 0, [level_on(day) for day in days], 20)
        for part in (0.25, 0.5, 0.75, 1):
            day, rises = rises_in(ids, days, np.where(days == today, posts * part, posts).astype(int))
            events += [(topic, day) for topic in unannounced(rises, events)]
    return [day for topic, day in events if topic == 0]


def test_a_rise_is_announced_once_however_long_it_lasts():
    assert announced(lambda day: 20) == []
    assert announced(lambda day: 200 if day >= 50 else 20) == [50]


def test_a_later_rise_is_announced_again():
    assert announced(lambda day: {50: 200, 65: 400}.get(day, 20)) == [50, 65]


def test_training_is_due_when_far_more_posts_fit_nothing_than_after_the_last():
    def counts(posts, misfits):
        return {"stored_posts": posts, "misfits": misfits, "unassigned": 0}

    trained = training_counts(counts(100_000, 20_000), {})
    later = [(100_000, 20_000), (110_000, 22_500), (100_050, 20_050), (101_000, 20_700), (200_000, 51_000)]
    assert [training_counts(counts(*each), trained)["train_due"] for each in later] == [0, 0, 0, 1, 1]


def story(words, count, day, first=0):
    draw = random.Random(first).sample
    when = f"2025-{day}T10:00:00Z"
    return [
        {"id": f"{words[0]}{first + n}", "text": " ".join(draw(words, 5)), "created_at": when} for n in range(count)
    ]


def test_a_slow_story_waits_and_is_then_named_in_the_summary_the_table_and_json(spark, copy, tmp_path, capsys):
    def refresh(*arguments):
        main(["refresh", *map(str, arguments), "--out", str(copy), "--json"])
        return json.loads(capsys.readouterr().out)

    store, terms = mt.Store(spark, copy), rows(copy, "topic_terms")
    sizes, secret = store.model().arrays.sizes, {"id": "secret", "text": "zzyzx volcano lava crater plume"}
    said = refresh(write_posts(tmp_path / "1.jsonl", [*story(WORDS, 10, "04-29"), secret]))
    assert (said["counts"]["waiting"], said["events"]) == (11, [])
    store.forget("secret")
    store.prune()
    assert holders(copy, "zzyzx") == []
    assert store.model().arrays.sizes == pytest.approx(sizes)
    assert rows(copy, "topic_terms") == terms

    said = refresh(write_posts(tmp_path / "2.jsonl", story(WORDS, 10, "04-30", first=10)))
    (event,) = said["events"]
    assert (event["run"], event["topic"], event["kind"], event["posts"]) == (4, 8, "new", 20)
    assert f'New topic 8 "{event["name"]}": 20 distinct posts.' in said["summary"]
    assert [(row["topic"], row["kind"]) for row in rows(copy, "topic_events") if row["run"] > 1] == [(8, "new")]
    assert [row["topic"] for row in rows(copy, "post_topics") if row["id"].startswith("volcano")] == [8] * 20
    idle = refresh()
    assert (idle.keys(), idle["changed"], idle["events"]) == (said.keys(), False, [])


def test_the_labels_follow_when_an_outgrown_store_merges_topics_and_train_ends_all_waiting(spark, tmp_path):
    parts = [[f"{stem}{letter}" for letter in "bcdfghjk"] for stem in ("tent", "dust", "gift")]
    quake = [post | {"text": f"quake quake {post['text']}"} for words in parts for post in story(words, 30, "01-05")]
    store = mt.Store(spark, tmp_path / "store", encoder="none")
    assert store.run(write_posts(tmp_path / "1.jsonl", quake)).counts["topics"] == 3
    odd = {"id": "odd", "text": "kumquat orchard harvest"}
    run = store.refresh(write_posts(tmp_path / "2.jsonl", [*story(WORDS, 300, "06-01"), odd]))
    events = {row["topic"]: (row["kind"], row["other_topics"]) for row in events_of(store.lake, run)}
    assert events == {1: ("merged", [0]), 2: ("merged", [0]), 3: ("new", None)}
    labels = rows(store.lake.folder, "post_topics")
    assert len(labels) == 391
    assert {topic for row in labels for topic in [row["topic"], *row["next_topics"]]} == {0, 3, None}
    assert run.counts["waiting"] == 1
    store.train()
    assert rows(store.lake.folder, "recent_posts") == []
