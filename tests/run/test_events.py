"""What a run says has changed. All posts are synthetic."""

import json
import random

import numpy as np

from microtopics.cli import main
from microtopics.description.rises import rises_in
from microtopics.run.summary import training_counts
from microtopics.tables.events import unannounced
from stores import rows, write_posts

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


def test_a_new_topic_is_named_in_the_summary_the_table_and_json(spark, copy, tmp_path, capsys):
    def refresh(*arguments):
        main(["refresh", *map(str, arguments), "--out", str(copy), "--json"])
        return json.loads(capsys.readouterr().out)

    draw = random.Random(0).sample
    burst = [{"id": f"v{n}", "text": " ".join(draw(WORDS, 5)), "created_at": "2025-04-29T10:00:00Z"} for n in range(60)]
    said = refresh(write_posts(tmp_path / "burst.jsonl", burst))
    (event,) = said["events"]
    assert (event["run"], event["topic"], event["kind"], event["posts"]) == (2, 8, "new", 60)
    assert set(event["name"].split(", ")) <= set(WORDS)
    assert f'New topic 8 "{event["name"]}": 60 distinct posts.' in said["summary"]
    assert [(row["topic"], row["kind"]) for row in rows(copy, "topic_events") if row["run"] == 2] == [(8, "new")]
    idle = refresh()
    assert (idle.keys(), idle["changed"], idle["events"]) == (said.keys(), False, [])
