import pytest
from pyspark.sql import functions as F

import microtopics as mt
from stores import rows


@pytest.fixture(scope="module")
def model(spark, corpus):
    posts = mt.read_posts(spark, str(corpus / "posts.*uet"))
    return mt.MfTM(topics=8).fit(mt.enrich(posts, spark.read.parquet(str(corpus / "pages.parquet"))))


def test_the_estimator_finds_what_the_store_finds(model, built):
    def leading(terms):
        return sorted((row["topic"], row["facet"], row["rank"], row["word"]) for row in terms if row["rank"] <= 3)

    assert leading(model.topic_terms().collect()) == leading(rows(built.lake.folder, "topic_terms"))
    assert all(row.words and row.location for row in model.topics().collect())


def test_a_post_scores_the_same_alone_in_a_batch_and_after_a_reload(spark, model, tmp_path):
    texts = ["rocket countdown #launch", "#launch bread oven", "", "fever clinic"]
    batch = spark.createDataFrame(
        [(n, text, "mine") for n, text in enumerate(texts)], "id long, text string, note string"
    )
    model.save(tmp_path / "model.zip")
    together = model.transform(batch, vectors=True).sort("id").collect()
    alone = mt.MfTMModel.load(tmp_path / "model.zip").transform(batch.where(F.col("id") == 0), vectors=True)
    assert alone.collect() == together[:1]
    assert [(row.note, row.topic is None) for row in together] == [("mine", text == "") for text in texts]


def test_unreadable_records_are_not_dropped_in_silence(spark, tmp_path):
    (tmp_path / "posts.jsonl").write_text('{"id": 1, "text": "fine"}\n{"id": 2, "te')
    with pytest.warns(UserWarning, match="1 records were unreadable"):
        assert mt.read_posts(spark, tmp_path / "posts.jsonl").count() == 1
