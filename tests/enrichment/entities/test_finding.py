"""The tests with a model run real Spark NLP. Their first run downloads the model and the jars."""

import shutil

import pytest
from chispa import assert_df_equality

from made_up import frame
from microtopics import schemas
from microtopics.engine.frames import hold_in_memory
from microtopics.enrichment.entities.finder import find_entities, names_in
from microtopics.enrichment.entities.jvm import second_jvm
from microtopics.enrichment.entities.models import prepare_model
from microtopics.enrichment.entities.settings import EntitySettings
from microtopics.enrichment.entities.tagger import Chunk, Tagger
from microtopics.errors import UserError
from microtopics.text.names import Tally

PAGE = "http://a.example/1"
OSLO, BERGEN = ("location", "Oslo"), ("location", "Bergen")
FLOODS = [f"The river flooded {count} streets in Oslo." for count in range(2, 8)]


def find(spark, texts, page=None, known=None, **settings):
    posts = frame(spark, schemas.POSTS, [{"id": str(n), "text": text} for n, text in enumerate(texts)])
    pages = frame(spark, schemas.PAGES, [{"url": PAGE, "text": page}])
    return find_entities(posts, pages, EntitySettings(**settings), hold_in_memory, known)


def assert_rows(actual, rows, key="id"):
    expected = actual.sparkSession.createDataFrame(rows, f"{key} string, type string, entity string")
    assert_df_equality(actual, expected, ignore_row_order=True, ignore_nullable=True)


@pytest.fixture(scope="module")
def model():
    return prepare_model("default")


@pytest.fixture(scope="module")
def jvm(model):
    with second_jvm(model) as started:
        yield started


def test_doubtful_chunks_are_dropped_and_a_hyphenated_person_is_one():
    chunks = [Chunk("PER", "Ada", 1), Chunk("PER", "Marie Lind", 1), Chunk("LOC", "Oslo", 0.5), Chunk("X", "won", 1)]
    assert names_in("Ada-Marie Lind of Oslo won", chunks, EntitySettings()) == [("person", "Ada-Marie Lind")]


def test_a_list_of_names_needs_no_model(spark):
    found = find(spark, ["To #Oslo", "nothing", None], "From Bergen", names={"location": ["Oslo", "Bergen"]})
    assert_rows(found.post_entities, [("0", *OSLO)])
    assert_rows(found.page_entities, [(PAGE, *BERGEN)], "url")
    assert "your list" in found.summary


def test_past_the_budget_a_sample_teaches_the_matcher(spark, model):
    known = frame(spark, schemas.ENTITY_NAMES, [Tally("Bergen", *BERGEN, 3, 3)._asdict()])
    found = find(spark, [*FLOODS, FLOODS[0]], known=known, model="default", budget=2)
    assert "a sample of 2 passages" in found.summary
    assert_rows(found.post_entities, [(str(n), *OSLO) for n in range(7)])
    later = frame(spark, schemas.POSTS, [{"id": "new", "text": "Oslo's mayor is in Bergen"}])
    matched = find_entities(later, schemas.empty(spark, schemas.PAGES), EntitySettings(), hold_in_memory, found.names)
    assert_rows(matched.post_entities, [("new", *OSLO), ("new", *BERGEN)])


def test_a_saved_pipeline_tags_everything_to_the_end_of_a_long_page(spark, model, jvm, tmp_path):
    stages = Tagger(jvm, model, EntitySettings()).stages
    listed = jvm.view.java.util.ArrayList()
    for stage in stages:
        listed.add(stage)
    jvm.view.org.apache.spark.ml.PipelineModel("names", listed).save(str(tmp_path / "saved"))
    (tmp_path / "saved").rename(tmp_path / "my pipeline")

    page = "The water rose all through the night. " * 100 + "Then it reached Bergen."
    texts = ["RT @desk: Maria Schmidt works for Siemens 🌊 in #Oslo/Bergen. Schmidt's office is dry.", "", FLOODS[0]]
    found = find(spark, texts, page, model=str(tmp_path / "my pipeline"), budget=1, tag_everything=True, confidence=0.5)
    assert "tagged every" in found.summary
    assert_rows(
        found.post_entities,
        [
            ("0", "person", "Maria Schmidt"),
            ("0", "organization", "Siemens"),
            ("0", *OSLO),
            ("0", *BERGEN),
            ("2", *OSLO),
        ],
    )
    assert_rows(found.page_entities, [(PAGE, *BERGEN)], "url")


def test_a_model_that_finds_nothing_fails_the_probe(model, jvm):
    with pytest.raises(UserError, match=r"finds no name .* LOC, PER"):
        Tagger(jvm, model, EntitySettings(types={"PER": "", "LOC": ""}))


def test_a_damaged_model_is_a_plain_error(model, jvm, tmp_path):
    shutil.copytree(model.folder / "assets", tmp_path / "assets")
    (tmp_path / "model.onnx").write_text("damaged")
    with pytest.raises(UserError, match="Spark NLP cannot run"):
        Tagger(jvm, model._replace(folder=tmp_path), EntitySettings())
