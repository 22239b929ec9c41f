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


def labels(frame):
    return sorted((str(row.id), row.topic, round(row.probability or 0, 6)) for row in frame.collect())


def test_a_stores_model_knows_its_pages_and_names_even_after_a_reload(spark, corpus, tmp_path):
    names = {"location": ["Lowford"]}
    store = mt.Store(spark, tmp_path / "store", topics=8, pages=corpus / "pages.parquet", entities={"names": names})
    store.run(corpus / "posts.parquet")
    link = rows(tmp_path / "store", "pages")[0]["url"]
    posts = spark.createDataFrame([("1", link), ("2", "news from Lowford today")], "id string, text string")
    store.model().save(tmp_path / "model.zip")
    inferred = labels(store.infer(posts))
    assert None not in [topic for _, topic, _ in inferred]
    assert labels(store.model().transform(posts)) == inferred
    assert labels(mt.MfTMModel.load(tmp_path / "model.zip", spark).transform(posts)) == inferred


def test_transform_reads_the_columns_that_fit_was_told(spark, tmp_path):
    texts = ["river flood rain", "flood rain boats", "goal match fans", "match fans stadium"]
    posts = spark.createDataFrame(
        [(n, "same", text) for n, text in enumerate(texts)], "key long, text string, said string"
    )
    mt.MfTM(topics=2, encoder="none", input={"columns": {"id": "key", "text": "said"}}).fit(posts).save(tmp_path / "m")
    model = mt.MfTMModel.load(tmp_path / "m", spark)
    found = model.transform(posts).sort("key").collect()
    assert [row.said for row in found] == texts
    assert found[0].topic == found[1].topic != found[2].topic == found[3].topic
    assert labels(model.transform(posts.selectExpr("key AS id", "said AS text"))) == labels(model.transform(posts))
