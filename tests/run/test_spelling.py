import random

import pyarrow as pa
import pytest

import microtopics as mt
from made_up import frame
from microtopics import schemas
from microtopics.description.samples import draw_samples, sampled_texts
from microtopics.description.sizes import Size
from microtopics.report.terms import commonest_spellings
from stores import rows

SUBJECTS = {
    "lands": (60, "conservation parks forest wildlife trails rivers"),
    "party": (120, "conservative caucus ballot primary donors office"),
    "police": (60, "officers patrol sheriff badge arrest PPP"),
}


@pytest.fixture(scope="module")
def posts(spark):
    draw = random.Random(1).sample
    texts = [
        (f"{name}{n}", " ".join(draw(words.split(), 5)))
        for name, (count, words) in SUBJECTS.items()
        for n in range(count)
    ]
    return spark.createDataFrame(texts, "id string, text string")


def assert_true_words(words_by_topic):
    leading = [sorted(words[:6]) for words in words_by_topic]
    assert sorted(leading) == sorted(sorted(words.split()) for _, words in SUBJECTS.values())


def test_a_store_shows_each_topics_own_spelling(spark, posts, tmp_path):
    store = mt.Store(spark, tmp_path / "store", topics=3)
    store.run(posts)
    terms = sorted(rows(tmp_path / "store", "topic_terms"), key=lambda row: row["rank"])
    assert_true_words([row["word"] for row in terms if row["topic"] == topic] for topic in range(3))
    assert_true_words([term.word for term in topic.facets["social"]] for topic in store.report_data().topics)
    assert_true_words(row.words for row in store.model().topics().collect())


def test_the_estimator_shows_them_too_and_saves_them(posts, tmp_path):
    mt.MfTM(topics=3).fit(posts).save(tmp_path / "model.zip")
    assert_true_words(row.words for row in mt.MfTMModel.load(tmp_path / "model.zip").topics().collect())


def test_the_sample_is_bounded_for_each_topic_and_has_a_copy_once(spark):
    posts = [
        {"id": str(n), "topic": int(n >= 2000), "fits": n != 2010, "text": f"post {min(n, 2010)}"}
        | {"fingerprint": min(n, 2010), "urls": [f"http://a.example/{n}"]}
        for n in range(2020)
    ]
    pages = [{"url": post["urls"][0], "status": "ok", "text": "page"} for post in posts]
    labels, stored = (frame(spark, schema, posts) for schema in (schemas.POST_TOPICS, schemas.POSTS))
    samples = draw_samples(labels, {0: Size(2000), 1: Size(19)}, quota=40).join(stored, "id")
    texts = sampled_texts(samples, frame(spark, schemas.PAGES, pages), most_pages=2).collect()
    large, small = ([row.text for row in texts if row.topic == topic] for topic in (0, 1))
    assert large.count("page") == small.count("page") == 2
    assert 20 < len(large) < 70
    assert len(small) == 2 + 11


def test_a_word_is_chosen_before_its_case():
    counts = [
        ("flood", "flood", 4),
        ("flood", "FLOOD", 3),
        ("flood", "floods", 5),
        ("fbi", "FBI", 2),
        ("fbi", "fbi", 1),
    ]
    words = pa.table(list(zip(*counts, strict=True)), schemas.WORDS.names)
    assert commonest_spellings(words) == {"flood": "flood", "fbi": "FBI"}
