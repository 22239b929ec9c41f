import random

import numpy as np
import pyarrow as pa
import pytest
from chispa import assert_df_equality

from made_up import frame
from microtopics import schemas
from microtopics.distributed import corpus
from microtopics.distributed.labels import label_posts
from microtopics.distributed.training import fit_model
from microtopics.distributed.update import update_model
from microtopics.engine import shipping
from microtopics.engine.frames import hold_in_memory
from microtopics.errors import UserError
from microtopics.groups import whole_groups
from microtopics.model.settings import ModelSettings
from model.planted import fit, label, peak, planted, post, refresh, thread, topic_of

ROWS = planted(range(4), 80, switch=lambda theme: 0.1) + thread("t", ["t1w0", "t1w1"], [], ["t1w2"], ["t1w2", "t1w3"])


@pytest.fixture(scope="module")
def model():
    return fit(ROWS, topics=4)


@pytest.fixture
def partitions(spark):
    before = spark.conf.get("spark.sql.shuffle.partitions")
    yield lambda count: spark.conf.set("spark.sql.shuffle.partitions", count)
    spark.conf.set("spark.sql.shuffle.partitions", before)


def enriched(spark, rows):
    return frame(spark, schemas.ENRICHED, rows)


def assert_same(model, expected):
    assert model.vocabulary == expected.vocabulary
    np.testing.assert_allclose(model.counts, expected.counts, atol=0.01)


@pytest.mark.parametrize("count", [1, 2, 7])
def test_one_seed_gives_the_same_topics_on_any_partitions_and_in_any_order(spark, partitions, count, monkeypatch):
    monkeypatch.setattr(corpus, "_FAN_IN", 3)  # seven partitions are summed in a tree
    partitions(count)
    rows, options = (
        random.Random(count).sample(ROWS, len(ROWS)),
        {"topics": 6, "seed": 3, "sample_size": 200, "rounds": 1},
    )
    model = fit_model(enriched(spark, rows).repartition(count), ModelSettings(**options))
    assert_same(model, fit(ROWS, **options))
    assert min(model.history.rounds[0]) > 0


def test_a_corpus_that_outgrows_a_batch_trains_on_the_same_minibatches_on_any_partitions(
    spark, partitions, monkeypatch
):
    monkeypatch.setattr(corpus, "_POSTS_PER_BATCH", 110)
    models = []
    for count in (1, 3):
        partitions(count)
        models.append(fit_model(enriched(spark, ROWS), ModelSettings(topics=4, rounds=1), posts=len(ROWS)))
    assert_same(*models)
    assert [done.rho for done in models[0].history.rounds] == [1, 2 / 3, 1 / 2]
    assert sum(done.documents for done in models[0].history.rounds) == models[0].history.documents


def test_an_authors_posts_of_one_day_are_one_document(spark):
    rows = [post(str(n), ["a", "b"], author=f"writer{n % 2}", day=peak(n % 3)) for n in range(12)]
    rows += [post("undated", ["a"], author="writer0"), post("also undated", ["b"], author="writer0")]
    settings = ModelSettings(topics=2, pooling="author_day", local_step="collapsed")
    assert fit_model(enriched(spark, rows), settings).history.documents == 8


def test_no_posts_are_refused(spark):
    with pytest.raises(UserError, match="No post has a usable term"):
        fit_model(schemas.empty(spark, schemas.ENRICHED), ModelSettings())


def test_a_large_model_travels_in_files_that_training_removes(spark, model, tmp_path, monkeypatch):
    monkeypatch.setattr(shipping, "_LARGEST_IN_CLOSURE", 0)
    posts = enriched(spark, ROWS)
    assert_same(fit_model(posts, model.settings, exchange=str(tmp_path)), model)
    assert list(tmp_path.iterdir()) == []
    from_file = label_posts(model, posts, exchange=str(tmp_path))
    assert len(list(tmp_path.iterdir())) == 1
    assert_df_equality(from_file.orderBy("id"), label_posts(model, posts).orderBy("id"))


def test_every_post_has_one_row_with_its_id_intact(spark, model):
    odd = [post(str(2**53 + 1)), post(str(2**63 - 1), page_terms=["t2page0"]), post("nulls", terms=[None, "t0w0"])]
    labels = label_posts(model, enriched(spark, ROWS + odd).repartition(3), vectors=True)
    assert labels.drop("vector").schema == schemas.POST_TOPICS
    assert_df_equality(labels.orderBy("id"), frame(spark, labels.schema, label(model, ROWS + odd)).orderBy("id"))


def test_a_thread_of_a_hundred_thousand_replies_takes_its_topic(spark, model):
    replies = spark.range(100_000).selectExpr(
        "id", "'t' AS thread_id", "'t' AS parent_id", "true AS in_thread", "array(concat('x', id)) AS terms"
    )
    posts = schemas.conform(replies, schemas.ENRICHED).union(enriched(spark, thread("t", ["t2w0", "t2w1"])))
    counted = label_posts(model, posts).groupBy("topic").count()
    assert [tuple(row) for row in counted.collect()] == [(topic_of(model, 2), 100_001)]


@pytest.mark.parametrize("on_driver", [1000, 60])
def test_a_refresh_on_spark_equals_one_without(spark, model, monkeypatch, on_driver):
    monkeypatch.setattr("microtopics.distributed.update.MOST_ON_DRIVER", on_driver)
    rows = planted([0, 7], 50, seed=1)
    new = enriched(spark, rows).selectExpr("*", "true AS is_new")
    done, is_whole = update_model(model, new, None, 2, hold_in_memory)
    assert is_whole == (on_driver > len(rows))
    if is_whole:
        assert_same(done.model, refresh(model, rows))
    assert done.model.sizes == pytest.approx(refresh(model, rows).sizes, abs=2)


@pytest.mark.parametrize("batch", [1, 2, 3, 20])
def test_batches_are_regrouped_without_splitting_a_document(batch):
    names = [None, None, None, "a", "a", "a", "a", "a", "b", "c", "c"]
    tables = [
        table["document"].to_pylist()
        for table in whole_groups(pa.table({"document": names}).to_batches(batch), "document", 2)
    ]
    assert [name for table in tables for name in table] == names
    assert all(sum(name in table for table in tables) == 1 for name in "abc")
