"""Themes and edits in a store."""

import random
import shutil
from collections import Counter
from pathlib import Path

import pytest

import microtopics as mt
from microtopics.cli import main
from stores import assert_tallies_follow_labels, holders, rows, versions, write_posts

TEXTS = {
    "flood": "flood river rain sandbags evacuated",
    "rocket": "rocket launch orbit countdown booster",
    "bread": "bread sourdough oven recipe flour",
    "goal": "goal match penalty keeper striker",
    "flu": "flu fever cough vaccine clinic",
    "phone": "phone battery camera screen upgrade",
}
RENT = ["landlord tenants rent lease", "housing tenants landlord flats", "eviction notice tenants lease"]


def posts(first, count):
    """Six subjects, and posts about renting that hide among those on phones."""
    for number in range(first, first + count):
        subject, words = list(TEXTS.items())[number % 6]
        words = words.split()
        text = " ".join([*words[: number % 5], *words[number % 5 + 1 :], f"filler{number // 6 % 11}"])
        if subject == "phone" and number // 6 % 3 == 0:
            subject, text = "rent", f"{RENT[number // 18 % 3]} {words[number % 5]} phone filler{number // 6 % 11}"
        elif subject == "goal":
            subject, text = ("goal", f"{text} united harbour") if number // 6 % 2 else ("cup", f"{text} trophy final")
        yield {"id": f"{subject}-{number}", "text": text, "created_at": f"2025-03-{1 + number % 7:02}T10:00:00Z"}


def labels(store):
    return {row["id"]: row["topic"] for row in rows(store.lake.folder, "post_topics")}


def topics_of(found):
    """For each subject, the topics of its posts."""
    by_subject = {}
    for id_, topic in found.items():
        by_subject.setdefault(id_.split("-")[0], set()).add(topic)
    return by_subject


def cells(store, table, column):
    return {row[table[:-1]]: row[column] for row in rows(store.lake.folder, table)}


def check_tables(store):
    """Every table agrees with the labels, and names only the topics that there are."""
    folder = store.lake.folder
    sizes, labelled = cells(store, "topics", "posts"), rows(folder, "post_topics")
    assert len(labelled) == len({row["id"] for row in labelled}) == store.last_run().counts["stored_posts"]
    assert +Counter(sizes) == Counter(row["topic"] for row in labelled if row["fits"])
    assert {topic for row in labelled for topic in [row["topic"], *row["next_topics"]]} <= {*sizes, None}
    assert all({row["topic"] for row in rows(folder, name)} == set(sizes) for name in ("topic_terms", "topic_days"))
    assert set(cells(store, "topics", "theme").values()) == set(cells(store, "themes", "name"))
    assert sum(cells(store, "themes", "posts").values()) == sum(sizes.values())


@pytest.fixture(scope="module")
def plain(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    store = mt.Store(spark, folder / "store", topics=6, themes=3, encoder="none")
    store.run(write_posts(folder / "posts.jsonl", posts(0, 330)))
    return store


def copy_of(store, folder):
    return mt.Store(store.spark, shutil.copytree(store.lake.folder, folder / "copy"))


@pytest.fixture(scope="module")
def edited(plain, tmp_path_factory):
    """Edits 2 to 7, one of each kind."""
    store, before = copy_of(plain, tmp_path_factory.mktemp("edited")), topics_of(labels(plain))
    (flood,), (rocket,), (bread,), (goal,), (flu,) = (before[subject] for subject in list(TEXTS)[:5])
    store.name_topics({rocket: "Rockets", bread: "Bread"})
    store.merge(flood, rocket)
    store.drop(bread)
    store.split(goal)
    store.seed("Housing", "housing, rent, eviction")
    store.move(flu, to="Health")
    return store


def check_edits_hold(store, found, plain):
    before, after = topics_of(labels(plain)), topics_of(found)
    assert after["flood"] == after["rocket"] == before["flood"]
    assert after["bread"] == {None}
    assert sorted([after["goal"], after["cup"]], key=min) == [{6}, {7}]
    assert after["rent"] == {8} and 8 not in after["phone"]
    assert after["flu"] == before["flu"]
    assert cells(store, "topics", "name")[8] == "Housing"
    assert cells(store, "themes", "name")[cells(store, "topics", "theme")[min(after["flu"])]] == "Health"


def test_themes_add_up_their_topics(built):
    topics, themes = rows(built.lake.folder, "topics"), built.themes().collect()
    assert len(themes) == len({theme.name for theme in themes}) == 4
    assert sum(theme.share for theme in themes) == pytest.approx(1)
    by_days = Counter()
    for day in built.theme_days().collect():
        by_days[day.theme] += day.posts
    for theme in themes:
        own = [topic["posts"] for topic in topics if topic["theme"] == theme.theme]
        assert (theme.topics, theme.posts, by_days[theme.theme]) == (len(own), sum(own), sum(own))


def test_edits_change_every_table_and_the_report(edited, plain):
    check_edits_hold(edited, labels(edited), plain)
    check_tables(edited)
    assert [row.kind for row in edited.edits().collect()] == ["name", "merge", "drop", "split", "seed", "move"]
    events = [row for row in rows(edited.lake.folder, "topic_events") if row["kind"] not in ("new", "rising")]
    assert {(row["run"], row["kind"], tuple(row["other_topics"] or ())) for row in events} == {
        (3, "merged", (labels(plain)["flood-0"],)),
        (4, "dropped", ()),
        (5, "split", (6, 7)),
    }
    words = {row["word"] for row in rows(edited.lake.folder, "topic_terms") if row["topic"] == labels(plain)["flood-0"]}
    assert {"river", "orbit"} <= words
    page = Path(edited.lake.report_file).read_text()
    assert "Housing" in page and "sourdough" not in page


def test_later_posts_follow_the_edits(edited, plain, spark, tmp_path):
    store, later = copy_of(edited, tmp_path), write_posts(tmp_path / "later.jsonl", posts(330, 90))
    check_edits_hold(store, {row.id: row.topic for row in store.infer(later).collect()}, plain)
    store.model().save(tmp_path / "model.zip")
    saved = mt.MfTMModel.load(tmp_path / "model.zip", spark)
    found = saved.transform(spark.createDataFrame(list(posts(330, 90))), vectors=True).collect()
    check_edits_hold(store, {row.id: row.topic for row in found}, plain)
    ids = saved.arrays.shown().topic_ids
    assert {row.topic for row in saved.topics().collect()} == set(ids) == set(cells(store, "topics", "name"))
    assert all(ids[row.vector.index(max(row.vector))] == row.topic for row in found if row.topic is not None)
    store.refresh(later)
    check_edits_hold(store, labels(store), plain)
    check_tables(store)


@pytest.mark.parametrize("model_is_lost", [False, True])
def test_edits_hold_through_train(edited, plain, spark, tmp_path, model_is_lost):
    store = copy_of(edited, tmp_path)
    if model_is_lost:
        shutil.rmtree(Path(store.lake.folder, "models"))
    mt.Store(spark, store.lake.folder, seed=5).train()
    check_edits_hold(store, labels(store), plain)
    check_tables(store)
    assert labels(store) == labels(edited)
    assert cells(store, "topics", "theme") == cells(edited, "topics", "theme")
    if not model_is_lost:
        store.undo(3)
        assert cells(store, "topics", "name")[labels(store)["rocket-1"]] == "Rockets"
        assert topics_of(labels(store))["rocket"] == topics_of(labels(plain))["rocket"]


def test_undoing_all_in_any_order_gives_the_store_back(edited, plain, tmp_path):
    store = copy_of(edited, tmp_path)
    store.undo(4)
    assert "Bread" in cells(store, "topics", "name").values()
    for number in (2, 6, 3, 5, None):
        store.undo(number)
    check_tables(store)
    assert labels(store) == labels(plain)
    assert all(row["name"] == row["automatic_name"] for row in rows(store.lake.folder, "topics"))
    for name, *unlike in [
        ("topics", "name", "automatic_name"),
        ("themes",),
        ("edits",),
    ]:  # automatic names are slow to change
        assert rows(store.lake.folder, name, *unlike) == rows(plain.lake.folder, name, *unlike)


@pytest.fixture(scope="module")
def hazy(plain, tmp_path_factory):
    """With recent posts: ordinary ones, and 14 on a haze that wait. Half of those are nearest to the floods."""
    folder, choose = tmp_path_factory.mktemp("hazy"), random.Random(1).sample
    words = ["singapore", "smog", "masks", "pollution", "indonesia", "smoke", "breathing", "schools", "visibility"]
    haze = [{"id": f"haze-{n}", "text": " ".join(["haze", *choose(words, 5), *["river"] * (n % 2)])} for n in range(14)]
    store = copy_of(plain, folder)
    store.refresh(write_posts(folder / "later.jsonl", [*haze, *posts(330, 24)]))
    assert waiting(store) == {post["id"] for post in haze}
    assert topics_of(labels(store))["haze"] == {None, labels(store)["flood-0"]}
    return store


def waiting(store):
    return {row["id"] for row in rows(store.lake.folder, "recent_posts") if row["topic"] is None}


def documents(store):
    return store.model().arrays.sizes.sum()


@pytest.mark.parametrize(
    "edit", [lambda store, topic: store.move(topic, to="Mine"), mt.Store.drop], ids=["move", "drop"]
)
def test_waiting_posts_do_not_train_the_edited_topic_that_is_nearest(hazy, spark, tmp_path, edit):
    store = copy_of(hazy, tmp_path)
    edit(store, labels(store)["flood-0"])
    mt.Store(spark, store.lake.folder, topics=9).train()
    found = topics_of(labels(store))
    assert not found.pop("haze") & {None}.union(*found.values())


def test_a_seed_learns_from_waiting_posts_and_an_undo_lets_them_wait_again(hazy, tmp_path):
    store, before = copy_of(hazy, tmp_path), labels(hazy)
    store.seed("Haze", "haze")
    assert labels(store) == before | dict.fromkeys(waiting(hazy), 6) and not waiting(store)
    assert {"haze", "smog"} <= {row["word"] for row in rows(store.lake.folder, "topic_terms") if row["topic"] == 6}
    assert store.model().arrays.sizes == pytest.approx([*hazy.model().arrays.sizes, 14])
    store.undo()
    assert labels(store) == before and waiting(store) == waiting(hazy)
    assert documents(store) == pytest.approx(documents(hazy))


def test_recent_posts_are_counted_once_whatever_is_edited(hazy, tmp_path):
    store, before = copy_of(hazy, tmp_path), labels(hazy)
    store.seed("Haze", "haze")
    store.split(before["cup-3"])
    assert {row["topic"] for row in rows(store.lake.folder, "recent_posts")} <= set(cells(store, "topics", "name"))
    store.merge(before["flood-0"], before["rocket-1"])
    store.drop(before["bread-2"])
    store.refresh(write_posts(tmp_path / "one.jsonl", [{"id": "flu-x", "text": "flu fever cough"}]))
    assert documents(store) == pytest.approx(documents(hazy) + 14 + 1) and not waiting(store)
    assert topics_of(labels(store))["haze"] == {6}
    assert_tallies_follow_labels(store.lake.folder)


def test_an_undone_seeds_posts_follow_an_origin_that_was_split_or_dropped(plain, tmp_path):
    store, before = copy_of(plain, tmp_path), labels(plain)
    store.seed("Mixed", "trophy", "eviction")
    taken = {id_ for id_, topic in labels(store).items() if topic == 6}
    assert {before[id_] for id_ in taken} == {before["cup-3"], before["rent-5"]}
    store.split(before["cup-3"])
    store.drop(before["rent-5"])
    store.undo(2)
    found = topics_of({id_: topic for id_, topic in labels(store).items() if id_ in taken})
    assert found["cup"] <= {7, 8} and found["rent"] == {None}


def test_an_undone_split_gives_the_automatic_name_back(built, copy):
    store, names = mt.Store(built.spark, copy), cells(built, "topics", "name")
    topic = min(topic for topic, name in names.items() if ", " not in name)
    store.split(topic)
    store.undo()
    assert cells(store, "topics", "name")[topic] == names[topic]


def test_named_topics_outlast_a_training_with_fewer(plain, spark, tmp_path):
    store, names = copy_of(plain, tmp_path), {topic: f"Mine {topic}" for topic in range(6)}
    store.name_topics(names)
    mt.Store(spark, store.lake.folder, topics=3).train()
    assert cells(store, "topics", "name") == names and labels(store) == labels(plain)


def test_an_erased_post_leaves_no_trace_in_the_edits(spark, tmp_path):
    secret = [{"id": f"rent-x{n}", "author": "zed", "text": f"rent zzyzx zzyzx landlord filler{n}"} for n in range(9)]
    seeds = {"Housing": ["rent", "housing"], "Sailing": "yacht"}
    store = mt.Store(spark, tmp_path / "store", topics=6, encoder="none", seeds=seeds)
    run = store.run(write_posts(tmp_path / "posts.jsonl", [*posts(0, 150), *secret]))
    assert run.counts["topics"] == 7 and "has no posts yet" in run.state["notes"]["seeds"][1]
    assert labels(store)["rent-x0"] == 6
    store.forget(authors="zed")
    store.prune()
    assert not holders(store.lake.folder, "zzyzx") and store.edits().count() == 1


def test_a_mistake_is_named_and_changes_nothing(edited, plain):
    before, rocket = versions(edited.lake.folder), labels(plain)["rocket-1"]
    for mistake, message in [
        (lambda: edited.merge(6, 6), "two different topics"),
        (lambda: edited.merge(6, 99), "There is no topic 99"),
        (lambda: edited.drop(rocket), f"no topic {rocket}: edit 3 merged"),
        (lambda: edited.drop(cells(edited, "topics", "name")), "every topic"),
        (lambda: edited.split(6, 1), "from 2 to 50"),
        (lambda: edited.split(8, 50), "too few different posts"),
        (lambda: edited.seed("Sailing", "yacht"), "No posts gather around: yacht"),
        (lambda: edited.seed("Grammar", "the"), "only stop words"),
        (lambda: edited.seed("Housing", "flats"), "Edit 6 is a seed of that name"),
        (lambda: edited.move(6, to=99), "There is no theme 99"),
        (lambda: edited.undo(99), "There is no edit 99"),
        (lambda: mt.Store(None, edited.lake.folder, themes=0), r"themes cannot be 0\. .* or be 'auto'"),
    ]:
        with pytest.raises(mt.UserError, match=message):
            mistake()
    assert versions(edited.lake.folder) == before


def test_the_commands_edit_a_store_with_threads_pages_and_meaning(built, copy, tmp_path, capsys):
    def said(*arguments):
        main([*map(str, arguments), "--out", str(copy)])
        return capsys.readouterr().out

    store = mt.Store(built.spark, copy)
    assert "Topic 8 has" in said("seed", "Illness", "fever", "cough")
    assert "into topics 9, 10, 11" in said("split", 8, "--into", 3)
    listed = said("topics", "--format", "csv")
    (tmp_path / "names.csv").write_text(listed.replace(cells(store, "topics", "name")[9], "Coughs"))
    assert 'named topic 9 "Coughs"\n' in said("name", "--file", tmp_path / "names.csv")
    assert said("edits").splitlines()[1] == "Edit 3 split topic 8 into topics 9, 10, 11"
    with pytest.raises(SystemExit, match="Edit 3 builds on edit 2"):
        said("undo", 2)
    assert "Undid edit 3" in said("undo", 3)
    said("undo", 2)
    assert labels(store) == labels(built)
