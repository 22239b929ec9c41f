"""What the records of the tables promise."""

import json
import shutil
from datetime import UTC, datetime
from operator import attrgetter

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import microtopics as mt
from microtopics.config import Config
from microtopics.tables.graph import GRAPH, SCHEMAS, scope_of
from stores import rows, versions

LATE = datetime(2025, 4, 20, tzinfo=UTC)
# Another value for each setting of a table that can be rebuilt. A new setting fails the test until it has one here.
OTHER_VALUES = {
    "enrichment.page_terms": 2,
    "enrichment.hashtag_terms": 0,
    "enrichment.time_sensitive": False,
    "entities.names": {"organization": ["sourdough"]},
    "themes": 2,
    "threads.clean": False,
    "threads.similarity": "cosine",
    "threads.reply_bonus": 9,
    "threads.author_bonus": 9,
    "threads.hour_bonus": 9,
    "threads.least_relevance": 0,
    "threads.features": "lda",
    "threads.clusterer": "agglomerative",
    "threads.author_weight": 10,
    "threads.time_weight": 10,
    "threads.sample_threads": 10,
    "threads.max_centroids": 9,
}
# The small corpus gives the same rows under these, so only the rewriting shows.
WITHOUT_EFFECT = {f"threads.{name}" for name in ("author_bonus", "clusterer", "features", "max_centroids")}
OF_THE_TAGGER = {f"entities.{name}" for name in Config().entities.model_dump()} - {"entities.names"}
OF_THE_LANGUAGE_MODEL = {f"names.{name}" for name in Config().names.model_dump()}  # test_names.py has its server


def expanded(keys):
    for key in keys:
        value = attrgetter(key)(Config())
        yield from [f"{key}.{name}" for name in value.model_dump()] if hasattr(value, "model_dump") else [key]


FIXED = {key: table for table in GRAPH.values() for key in expanded(table.fixed)}
FOLLOWED = {key for table in GRAPH.values() if table.build and not table.is_learned for key in expanded(table.settings)}


def new_store(spark, folder, posts, pages, **options):
    store = mt.Store(spark, folder, pages=pages, **{"topics": 8} | options)
    store.run(posts)
    mt.Store(spark, folder).threads()
    return folder


@pytest.fixture(scope="module")
def small(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    posts, pages = mt.demo_corpus(folder, posts=400)
    return posts, pages, new_store(spark, folder / "store", posts, pages)


def with_more_posts(spark, posts, pages, folder):
    """Starts with two thirds of the early posts, half the pages, and a post that a later edit replaces."""
    every, exports = pq.read_table(posts), folder / "exports"
    is_late = pc.or_(pc.greater(every["created_at"], LATE), [row % 3 == 0 for row in range(len(every))])
    exports.mkdir()
    pq.write_table(every.filter(pc.invert(is_late)), exports / "1.parquet")
    pq.write_table(pq.read_table(pages)[::2], folder / "some pages.parquet")
    post = {"id": "x", "created_at": "2025-03-09T10:00:00Z", "parent_id": "0-0"}
    first = {"text": "zzyzx #zzyzx https://a.example/z", "locations": ["Zzyzx"]}
    (exports / "1.jsonl").write_text(json.dumps(post | first) + "\n{broken\n")
    names = {"entities.names": OTHER_VALUES["entities.names"]}
    new_store(spark, folder / "refreshed", exports, folder / "some pages.parquet", **names)
    labels = [row for row in rows(folder / "refreshed", "post_topics") if row["id"] != "x"]
    pq.write_table(every.filter(is_late), exports / "2.parquet")
    (exports / "2.jsonl").write_text(json.dumps(post | {"text": "rain #flood", "edited_at": "2025-03-10T10:00:00Z"}))
    mt.Store(spark, folder / "refreshed", pages=pages).refresh()
    after = rows(folder / "refreshed", "post_topics")
    assert len(after) == len(every) + 1
    assert all(row in after for row in labels)
    return folder / "refreshed", new_store(spark, folder / "rebuilt", exports, pages, **names)


@pytest.mark.parametrize("changed", ["posts", *sorted(FOLLOWED - FIXED.keys() - OF_THE_TAGGER - OF_THE_LANGUAGE_MODEL)])
def test_a_refresh_equals_a_rebuild(spark, small, tmp_path, changed):
    posts, pages, before = small
    promised = {name for name in SCHEMAS if GRAPH[name].is_exact}
    if changed == "posts":
        refreshed, rebuilt = with_more_posts(spark, posts, pages, tmp_path)
    else:
        options = {changed: OTHER_VALUES[changed]}
        refreshed = shutil.copytree(before, tmp_path / "refreshed")
        mt.Store(spark, refreshed, **options).refresh()
        assert mt.Store(spark, refreshed).refresh() is None
        assert rows(refreshed, "post_topics") == rows(before, "post_topics")
        if changed in WITHOUT_EFFECT:
            assert versions(refreshed)["thread_topics"] > versions(before)["thread_topics"]
        else:
            assert any(rows(refreshed, name) != rows(before, name) for name in SCHEMAS)
        rebuilt = new_store(spark, tmp_path / "rebuilt", posts, pages, **options)
        # The rebuild has a model of its own, which follows every setting but those of thread topics.
        promised |= {"thread_topics"} if changed in GRAPH["thread_topics"].settings else set()
        promised |= {"hashtag_terms", "thread_posts", "entity_names"}
    for name in promised:
        assert rows(refreshed, name) == rows(rebuilt, name), name
    for name in (name for name in SCHEMAS if GRAPH[name].key):
        keys = [tuple(row[column] for column in GRAPH[name].key) for row in rows(refreshed, name)]
        assert len(set(keys)) == len(keys), name


@pytest.mark.parametrize("key", sorted(OF_THE_TAGGER))
def test_a_setting_of_the_tagger_rebuilds_the_entities(key):
    assert {"found", "post_entities", "page_entities", "entity_names"} <= scope_of((), [key]).rebuilt


def test_every_setting_that_the_store_cannot_follow_is_refused(built):
    for key, table in FIXED.items():
        with pytest.raises(mt.UserError, match="microtopics train" if table.is_learned else "new store"):
            scope_of((), [key])
    with pytest.raises(mt.UserError, match=r"fitted with another model\.topics"):
        mt.Store(None, built.lake.folder, topics=9).refresh()


def test_every_setting_that_a_store_remembers_is_read_by_a_table():
    read = {key for table in GRAPH.values() for key in expanded(table.settings)}
    assert set(expanded(Config().lasting())) - read == {"store.files"}


def test_a_table_sees_only_the_settings_that_it_declares():
    config = Config.model_validate({"threads": {"hour_bonus": 9, "time_weight": 9}, "text": {"stem": False}})
    seen = config.only(GRAPH["thread_posts"].settings)
    assert seen.differences(Config()) == ["threads.hour_bonus"]
