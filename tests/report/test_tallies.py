"""The small tables from which a report is gathered follow the posts."""

from collections import Counter

import pytest

import microtopics as mt
from microtopics.description import groups, samples
from stores import assert_tallies_follow_labels, holders, rows, write_posts

SUBJECTS = ["river flood levee rain", "keeper goal match league"]


def post(number, day=1, text="", **more):
    written = {"id": f"p{number}", "author": f"user{number % 7}", "created_at": f"2024-03-{day:02}T10:00:00Z"}
    return written | {"text": f"{SUBJECTS[number % 2]} n{number}x {text}", "party": "AB"[number % 3 == 0]} | more


@pytest.fixture(scope="module")
def folder(spark, tmp_path_factory):
    """After a refresh that adds a day and moves posts to another party, with few authors and posts kept apart."""
    folder = tmp_path_factory.mktemp("tallies")
    first = [post(number, 1 + number // 30, "#court marriage" * (30 <= number < 40)) for number in range(60)]
    later = [post(number, 3, "#court dreamers") for number in range(60, 70)]
    later += [post(0, party="C"), post(1, party="C"), post(70, 3, "#court #zzyzx", author="zzyzx", party="zzyzx")]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(groups, "_AUTHORS", 5)
        patch.setattr(samples, "_LATEST", 5)
        store = mt.Store(spark, folder / "store", topics=2, keep="party", encoder="none")
        store.run(write_posts(folder / "first.jsonl", first))
        store.refresh(write_posts(folder / "later.jsonl", later))
        yield folder / "store"


def test_groups_follow_new_posts_and_new_values(folder):
    assert_tallies_follow_labels(folder)
    parties = [row for row in rows(folder, "topic_groups") if row["name"] == "party"]
    assert sum(row["posts"] for row in parties if row["value"] == "C") == 2
    assert len({(row["value"], row["author"]) for row in parties if row["author"] != groups.MINOR_AUTHORS}) == 5


def test_the_latest_posts_are_those_of_the_refresh(folder):
    assert sorted(Counter((row["topic"], row["day"].day) for row in rows(folder, "latest_posts")).items()) == [
        ((0, 3), 5),
        ((1, 3), 5),
    ]


def test_each_day_of_a_hashtag_has_its_own_words(folder):
    days = {row["day"].day: row["words"] for row in rows(folder, "hashtag_peaks") if row["hashtag"] == "court"}
    assert (days[2][0], days[3][0]) == ("marriage", "dreamers")
    assert "dreamers" not in days[2] and "marriage" not in days[3]


def test_a_new_value_alone_is_followed_and_an_erased_author_leaves_no_trace(spark, folder, tmp_path):
    store = mt.Store(spark, folder)
    store.refresh(write_posts(tmp_path / "values.jsonl", [post(2, party="D")]))
    assert "D" in {row["value"] for row in rows(folder, "topic_groups")}
    store.forget(authors=["zzyzx"])
    store.prune()
    assert_tallies_follow_labels(folder)
    assert {path.parent.name for path in holders(folder, "zzyzx")} == set()
