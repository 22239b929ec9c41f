"""What a refresh leaves alone in a large store. The limits are lowered, so that a small store counts as large."""

import shutil
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable

import microtopics as mt
from microtopics.description.samples import draw_samples, is_too_thin, thinned
from microtopics.description.sizes import Size
from microtopics.schemas import from_arrow
from microtopics.store.delta import Tables
from microtopics.tables import hashtags, merging, pages
from stores import assert_tallies_follow_labels, holders, rows, versions, write_posts

LAGGING = ("words", "url_variance", "hashtag_recency", "hashtag_terms", "page_words")
WAITING = ("recent_words", "recent_links", "unscored_days")


def data_files(store, name):
    return set(DeltaTable(Path(store, "tables", name).as_uri()).file_uris())


@pytest.fixture(scope="module", autouse=True)
def everything_is_large():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(merging, "MERGED_AT_ONCE", 0)
        patch.setattr(hashtags, "SCORED_AT_ONCE", 0)
        patch.setattr(pages, "SCORED_AT_ONCE", 0)
        yield


@pytest.fixture(scope="module")
def behind(spark, built, tmp_path_factory, everything_is_large):
    """After two new posts: one with a word, a link and a page of its own, and an earlier copy of an old post."""
    folder = tmp_path_factory.mktemp("behind")
    store = shutil.copytree(built.lake.folder, folder / "store")
    old = next(post for post in rows(store, "posts") if post["urls"] and not post["hashtags"])
    new = {"id": "new", "created_at": old["created_at"], "text": "sourdough #zzyzx zzyzx https://zzyzx.example/a"}
    copy = {"id": "copy", "created_at": old["created_at"].replace(year=2024), "text": old["text"]}
    page = write_posts(folder / "page.jsonl", [{"url": "https://zzyzx.example/a", "text": "rye starter, rye flour"}])
    mt.Store(spark, store, pages=page).refresh(write_posts(folder / "new.jsonl", [new, copy]))
    return store


def test_a_few_posts_rewrite_no_large_table(built, behind):
    before, after = versions(built.lake.folder), versions(behind)
    assert [name for name in LAGGING if after[name] != before[name] and name != "hashtag_recency"] == []
    for name in ("posts", "post_topics", "pages", "url_terms", "topic_samples"):
        names = [{file.rpartition("/")[2] for file in data_files(store, name)} for store in (built.lake.folder, behind)]
        assert names[0] < names[1], name
    assert all(rows(behind, name) for name in WAITING)
    assert [row["term"] for row in rows(behind, "url_terms") if "zzyzx" in row["url"] and row["rank"] == 1] == ["rye"]
    assert_tallies_follow_labels(behind)


def test_train_catches_up_with_what_waited(spark, behind, tmp_path):
    store = shutil.copytree(behind, tmp_path / "store")
    mt.Store(spark, store).train()
    assert not any(rows(store, name) for name in WAITING)
    words = Counter()
    for row in rows(behind, "words") + rows(behind, "recent_words"):
        words[row["term"], row["word"]] += row["count"]
    assert {(row["term"], row["word"]): row["count"] for row in rows(store, "words")} == words
    shares = [
        sum(row["shares"] for row in rows(at, name)) for at, name in ((store, "url_variance"), (behind, "url_variance"))
    ]
    assert shares[0] == shares[1] + 2
    assert "zzyzx" in {row["hashtag"] for row in rows(store, "hashtag_terms")}
    assert rows(store, "page_words")[0]["pages"] == rows(behind, "page_words")[0]["pages"] + 1


def test_enough_additions_are_merged_exactly(spark, behind, tmp_path):
    store = mt.Store(spark, shutil.copytree(behind, tmp_path / "store"))
    more = [
        {
            "id": f"more{n}",
            "created_at": post["created_at"],
            "text": f"{post['text']} #more w{n}x https://a.example/{n}",
        }
        for n, post in enumerate(rows(behind, "posts")[::10])
    ]
    store.refresh(write_posts(tmp_path / "more.jsonl", more))
    folder, exact = store.lake.folder, ("words", "url_variance", "hashtag_days")
    assert not any(rows(folder, name) for name in WAITING)
    assert "zzyzx" in {row["hashtag"] for row in rows(folder, "hashtag_terms")}
    merged = [rows(folder, name) for name in exact]
    for stage in ("words", "url-variance", "hashtag-recency"):
        store.stage(stage)
    assert merged == [rows(folder, name) for name in exact]


def test_an_erased_post_does_not_wait(spark, behind, tmp_path):
    store = mt.Store(spark, shutil.copytree(behind, tmp_path / "store"))
    store.forget(["new", "copy"])
    store.prune()
    assert_tallies_follow_labels(store.lake.folder)
    assert {path.parent.name for path in holders(store.lake.folder, "zzyzx")} == {
        "pages",
        "url_terms",
    }  # the user's page


def test_a_sample_grows_with_its_topic_and_is_redrawn_when_that_shrinks(spark):
    labels = from_arrow(spark, pa.table({"id": [str(n) for n in range(4000)]})).selectExpr(
        "*", "0 AS topic", "true AS fits"
    )
    early, late = labels.where("int(id) < 1000"), labels.where("int(id) >= 1000")
    kept = draw_samples(early, {0: Size(1000)}, 200).union(draw_samples(late, {0: Size(4000)}, 200))
    fresh = draw_samples(labels, {0: Size(4000)}, 200)
    assert sorted(thinned(kept, {0: 4000}, 200).collect()) == sorted(fresh.collect())
    assert not is_too_thin(fresh, {0: Size(4000)}, 200)
    assert is_too_thin(fresh.where("int(id) < 1000"), {0: Size(1000)}, 200)


def test_small_files_do_not_pile_up(spark, tmp_path):
    tables = Tables(tmp_path := tmp_path / "odd [1]|name", lambda: spark)
    for run in range(1, 56):
        tables.write(
            "runs", spark.range(run, run + 1, 1, 1).selectExpr("id AS run"), "append", f"microtopics_run_{run}"
        )
        tables.join_small_files("runs")
    assert len(data_files(tmp_path, "runs")) <= 17
    assert sorted(tables.collect("runs")["run"].to_pylist()) == list(range(1, 56))
    assert not tables.changed_outside("runs", 0, tables.version("runs"), 55)
