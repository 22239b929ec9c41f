"""Meaning through a store: with an encoder, past its budget, and from the input's own vectors."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import microtopics as mt
from microtopics.errors import UserError
from microtopics.meaning.languages import ENGLISH_ENCODER
from microtopics.pretrained import hub
from microtopics.run.summary import summary
from stores import rows


def texts(spark, *written):
    return spark.createDataFrame([(f"new{n}", text) for n, text in enumerate(written)], "id string, text string")


def labels(store, posts):
    return [row[1:] for row in store.infer(posts).select("id", "topic", "probability", "fits").orderBy("id").collect()]


def test_the_summary_names_the_encoder_and_the_weights_that_the_model_holds(built):
    lines, model = "\n".join(summary(built.last_run())), built.model().arrays
    assert f"Encoder: {ENGLISH_ENCODER}." in lines
    assert f"Facet weights: words 1, meaning {round(model.weights['m'], 2):g}, pages" in lines


def test_words_that_the_store_never_saw_are_placed_by_their_meaning(spark, built):
    known, unknown = labels(built, texts(spark, "sourdough loaf oven", "My brioche and ciabatta came out doughy"))
    assert known[0] == unknown[0]


def test_the_encoder_may_move_but_not_change_without_training(spark, copy):
    with pytest.raises(UserError, match="microtopics train"):
        mt.Store(spark, copy, encoder="none").refresh()
    folder = hub.download(ENGLISH_ENCODER, ["model.safetensors"])
    mt.Store(spark, copy, encoder=str(folder)).refresh(texts(spark, "fresh sourdough"))
    assert mt.Store(spark, copy).model().arrays.space.encoder == str(folder)
    assert "Encoder: none." in summary(mt.Store(spark, copy, encoder="none").train())
    assert mt.Store(spark, copy).model().arrays.space is None


def test_past_the_budget_one_rule_labels_stored_posts_and_single_ones(spark, corpus, tmp_path):
    store = mt.Store(spark, tmp_path / "store", topics=8, model={"embedded_posts": 100})
    posts = pq.read_table(corpus / "posts.parquet", columns=["id", "text"])
    store.run(spark.createDataFrame(posts))
    assert store.model().arrays.space.predicts
    stored = {row["id"]: row for row in rows(tmp_path / "store", "post_topics")}
    for row in store.infer(spark.createDataFrame(posts[:3])).collect():
        assert (row.topic, round(row.probability, 4)) == (stored[row.id]["topic"], stored[row.id]["probability"])


def test_a_refresh_past_the_budget_goes_over_to_predicting(spark, copy):
    store = mt.Store(spark, copy, model={"embedded_posts": 100})
    many = texts(spark, *(f"sourdough loaf number {n} in the oven" for n in range(150)))
    before = labels(store, many)
    store.refresh(many)
    assert store.model().arrays.space.predicts
    assert {topic for topic, _, _ in before} == {topic for topic, _, _ in labels(store, many)}


def test_the_inputs_own_vectors_decide_where_the_words_say_nothing(spark, tmp_path):
    random = np.random.default_rng(0)
    subjects, words = np.arange(300) % 3, ["".join(random.choice(list("bdfgklmnpr"), 6)) for _ in range(200)]
    vectors = np.eye(8)[subjects] + random.normal(0, 0.1, (300, 8))
    written = [" ".join(random.choice(words, 6)) for _ in subjects]
    posts = pa.table({"id": [f"{n:03}" for n in range(300)], "text": written, "embedding": list(vectors)})
    store = mt.Store(spark, tmp_path / "store", topics=3)
    assert "Encoder: the input's own vectors." in summary(store.run(spark.createDataFrame(posts)))
    found = [row.topic for row in store.table("post_topics").orderBy("id").collect()]
    assert len(set(zip(subjects, found, strict=True))) == len(set(found)) == 3
    with pytest.raises(UserError, match="these posts have none"):
        store.infer(texts(spark, "no vector"))
    with pytest.raises(UserError, match="vector of 2 numbers, and others of 8"):
        store.refresh(
            spark.createDataFrame([("short", "a post", [0.5, 0.5])], "id string, text string, vector array<float>")
        )
