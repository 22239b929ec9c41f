"""Every release opens the stores of the releases before it.

`version-N.zip` is a store of format N, built from a synthetic corpus by running this file. Never rebuild one that
was released: for a new format, add another, and a migration for the older ones.
"""

import json
import shutil
import tempfile
from pathlib import Path

import pytest

import microtopics as mt
from microtopics import schemas
from microtopics.cli import main
from microtopics.store.runs import FORMAT_VERSION
from microtopics.tables import graph
from microtopics.tables.graph import SCHEMAS
from microtopics.tables.table import Table
from stores import killed_after, rows, table, versions

HERE, POSTS = Path(__file__).parent, 200
EVERY_FORMAT = pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))


def build(spark, folder):
    posts, pages = mt.demo_corpus(folder, POSTS)
    built = mt.Store(spark, Path(folder, "store"), topics=8, pages=pages)
    built.run(posts)
    terms = built.table("topic_terms").where("word = 'sourdough'").orderBy("weight", ascending=False)
    built.name_topics({terms.first().topic: "Baking"})
    for needless in [*Path(folder, "store").rglob(".*.crc"), Path(built.lake.report_file)]:
        needless.unlink()
    shutil.rmtree(built.lake.journal)
    return shutil.make_archive(str(Path(folder, "store")), "zip", Path(folder, "store"))


@pytest.fixture(scope="module")
def archive(spark, tmp_path_factory):
    """A format's archive. Today's format is built here until it has one."""
    archives = {version: HERE / f"version-{version}.zip" for version in range(1, FORMAT_VERSION + 1)}
    if not archives[FORMAT_VERSION].exists():
        archives[FORMAT_VERSION] = build(spark, tmp_path_factory.mktemp("today"))
    return archives


@pytest.fixture
def unpack(archive, tmp_path):
    def unpack(version, name="store"):
        shutil.unpack_archive(archive[version], tmp_path / name)
        return tmp_path / name

    return unpack


@pytest.fixture
def new_post(tmp_path):
    (tmp_path / "new.csv").write_text("id,text\nnew,sourdough bread flour oven\n")
    return tmp_path / "new.csv"


def assert_is_current(folder):
    assert json.loads((folder / "microtopics.json").read_text())["format_version"] == FORMAT_VERSION
    assert mt.Store(None, folder).last_run().format_version == FORMAT_VERSION
    for name, schema in SCHEMAS.items():
        assert sorted(table(folder, name).column_names) == sorted(schema.names), name
    assert all(0 <= row["distinct_posts"] <= row["posts"] for row in rows(folder, "topics"))
    assert "Baking" in table(folder, "topics")["name"].to_pylist()


@EVERY_FORMAT
def test_a_store_opens_whole_without_being_written_to(spark, unpack, new_post, tmp_path, capsys, version):
    folder = unpack(version)
    files = {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}
    store = mt.Store(spark, folder)
    for name, schema in SCHEMAS.items():
        assert store.lake.collect(name, store.last_run()).column_names == store.table(name).columns == schema.names
    assert store.table("posts").where("vector IS NULL").count() == POSTS
    assert sum(row.distinct_posts for row in store.topics().collect()) > POSTS / 2
    assert any("sourdough" in row.words for row in store.model().topics().collect())
    main(["topics", "--out", str(folder)])
    assert "Baking" in capsys.readouterr().out
    main(["infer", str(new_post), "--out", str(folder), "--to", str(tmp_path / "labels.csv")])
    assert "Baking" in (tmp_path / "labels.csv").read_text()
    report = Path(store.report())
    assert "Baking" in report.read_text()
    report.unlink()
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()} == files


@EVERY_FORMAT
def test_a_refresh_upgrades_a_store_and_goes_on(spark, unpack, new_post, version):
    folder = unpack(version)
    before = rows(folder, "post_topics")
    mt.Store(spark, folder).refresh(new_post)
    assert_is_current(folder)
    assert mt.Store(spark, folder).table("posts").columns == schemas.POSTS.names
    (added,) = [row for row in rows(folder, "post_topics") if row not in before]
    assert {row["topic"]: row["name"] for row in rows(folder, "topics")}[added["topic"]] == "Baking"


@pytest.mark.parametrize("command", ["refresh", "train"])
def test_an_upgrade_needs_no_new_post_and_is_done_once(spark, unpack, command):
    folder = unpack(1)
    posts, store = rows(folder, "posts"), mt.Store(spark, folder)
    getattr(store, command)()
    assert_is_current(folder)
    assert rows(folder, "posts", "vector", "author_id", "repost_author", "open_end", "written_day", "kept") == posts
    with pytest.raises(mt.UserError, match="recorded input is gone"):  # and so there was nothing else to do
        store.refresh()


def test_an_edit_upgrades_a_store_and_keeps_its_names(spark, unpack):
    folder = unpack(1)
    store, before = mt.Store(spark, folder), {row["id"]: row["topic"] for row in rows(folder, "post_topics")}
    (baking,) = (row["topic"] for row in rows(folder, "topics") if row["name"] == "Baking")
    store.split(baking)
    store.undo()
    assert_is_current(folder)
    assert {row["id"]: row["topic"] for row in rows(folder, "post_topics")} == before


def test_an_interrupted_upgrade_is_completed(spark, unpack, new_post):
    folder, undisturbed = unpack(1), unpack(1, "undisturbed")
    store = mt.Store(spark, folder)
    with killed_after(1):
        store.refresh(new_post)
    assert store.table("posts").count() == store.table("post_topics").count() == POSTS + 1

    for place in (folder, undisturbed):
        mt.Store(spark, place).refresh(new_post)
    assert_is_current(folder)
    for name in SCHEMAS:
        assert rows(folder, name) == rows(undisturbed, name), name


def test_an_upgrade_takes_in_what_a_killed_run_of_format_1_had_published(spark, unpack):
    folder = unpack(1)
    spark.createDataFrame([("new", "rocket orbit moon")], "id string, text string").write.format("delta").mode(
        "append"
    ).save(f"{folder}/tables/posts")
    mt.Store(spark, folder).refresh()
    assert len(rows(folder, "post_topics")) == len(rows(folder, "posts")) == POSTS + 1


def test_a_redaction_after_a_killed_upgrade_stays(spark, unpack):
    folder = unpack(1)
    with killed_after(0):
        mt.Store(spark, folder).refresh()
    post = rows(folder, "posts")[0]["id"]
    spark.sql(f"UPDATE delta.`{folder}/tables/posts` SET text = 'redacted' WHERE id = '{post}'").collect()
    mt.Store(spark, folder).prune()
    assert [row["terms"] for row in rows(folder, "posts") if row["id"] == post] == [["redact"]]
    assert len(rows(folder, "posts")) == POSTS


def test_an_upgrade_reads_the_words_again(spark, unpack):
    folder = unpack(1)
    post = rows(folder, "posts")[0]["id"]
    old = "text = 'PPP loans 지진이', terms = array('pp', 'loan', '지진이')"
    spark.sql(f"UPDATE delta.`{folder}/tables/posts` SET {old} WHERE id = '{post}'")
    mt.Store(spark, folder).refresh()
    assert [row["terms"] for row in rows(folder, "posts") if row["id"] == post] == [["ppp", "loan", "지진"]]
    assert {"term": "ppp", "word": "PPP", "count": 1} in rows(folder, "words")


@EVERY_FORMAT
def test_a_later_release_can_add_a_table(spark, unpack, monkeypatch, version):
    folder, titles = unpack(version), schemas.struct(title=schemas.INT, name=schemas.STRING)
    table = Table(
        "titles", titles, build=lambda topics: topics.rows.selectExpr("topic AS title", "name"), stage="titles"
    )
    monkeypatch.setitem(graph.GRAPH, "titles", table)
    monkeypatch.setitem(SCHEMAS, "titles", titles)
    monkeypatch.setattr("microtopics.store.commit.WAVES", (*graph.WAVES, ["titles"]))
    store = mt.Store(spark, folder)
    assert (store.table("titles").columns, store.table("titles").count()) == (titles.names, 0)
    assert store.lake.collect("titles", store.last_run()).to_pydict() == {"title": [], "name": []}
    store.refresh()
    assert versions(folder)["titles"] == store.last_run().versions["titles"] == 0
    assert "Baking" in [row["name"] for row in rows(folder, "titles")]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(build(None, scratch), HERE / f"version-{FORMAT_VERSION}.zip")
