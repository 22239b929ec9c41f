"""The studies, on the demo's synthetic corpus."""

from pathlib import Path

import pandas as pd
import pytest
from pyspark.sql import functions as F

import microtopics as mt
from microtopics import schemas
from microtopics.api import evaluation
from microtopics.config import Config, load_config
from microtopics.engine.choice import is_embedded
from microtopics.engine.frames import hold_in_memory
from microtopics.enrichment.settings import EnrichmentSettings
from microtopics.evaluation import studies
from microtopics.evaluation.ablations import ablations
from microtopics.evaluation.contenders import settings_of
from microtopics.evaluation.labels import read_labels
from microtopics.evaluation.settings import EvaluationSettings
from microtopics.model.settings import ModelSettings
from microtopics.progress import silent


@pytest.fixture(scope="module")
def posts(spark, corpus):
    return mt.read_posts(spark, corpus / "posts.parquet")


@pytest.fixture(scope="module")
def enriched(posts, corpus):
    return hold_in_memory(schemas.conform(mt.enrich(posts, corpus / "pages.parquet"), schemas.ENRICHED))


@pytest.fixture(scope="module")
def labels(corpus):
    return read_labels(corpus / "labels.csv")


@pytest.fixture
def study(posts, enriched):
    """Enrichment is the slow part, so it is done once."""

    def prepared(enrich=lambda rows, _: enriched, model=None, **asked):
        settings, model = EvaluationSettings(**{"seeds": 1, **asked}), model or ModelSettings()
        return studies.Studies(posts, enrich, None, 8, settings, model, EnrichmentSettings(), hold_in_memory, silent)

    return prepared


def test_every_model_finds_the_planted_themes(study, labels):
    found = study().models(labels).set_index("model")
    assert list(found.index) == ["mftm", "paper", "lda", "twitter_lda", "tot", "dual_lda", "tfidf"]
    assert (found["nmi"] > 0.5).all() and found.loc["mftm", "nmi"] > 0.85
    assert found.loc["mftm", "npmi"] > 0 and found.loc["mftm", "diversity"] > 0.7


def test_mllib_agrees(apache_spark, corpus, labels, monkeypatch):
    monkeypatch.setattr("microtopics.evaluation.mllib._ITERATIONS", 12)
    posts, asked = mt.read_posts(apache_spark, corpus / "posts.parquet"), {"models": ["mllib"], "seeds": 1}
    assert mt.evaluate(posts, labels, topics=8, encoder="none", evaluation=asked)["nmi"].item() > 0.4


def test_mllib_asks_for_apache_spark(spark, study, labels):
    if not is_embedded(spark):
        pytest.skip("this is Apache Spark")
    with pytest.raises(mt.UserError, match="--engine spark"):
        study(models="mllib").models(labels)


def test_clusterers_share_one_bounded_sample(study, labels, monkeypatch):
    monkeypatch.setattr(studies, "MOST_CLUSTERED", 300)
    asked = study(study="clusterers", models=["mftm", "tfidf"])
    found = asked.clusterers(pd.concat([labels, labels[:1].assign(id="absent")]))
    assert found.groupby("model").size().to_dict() == {"mftm": 7, "tfidf": 3}
    assert (found["nmi"] > 0.3).all()
    assert "300 sampled posts" in asked.notes[0] and asked.notes[1].endswith("not scored: 1.")


def test_a_sweep_tests_its_seeds_and_too_few_topics_score_worse(study, labels):
    asked = study(study="sweep", models="mftm", topic_counts=[8, 2, 2000], seeds=[1, 2])
    found = asked.sweep(labels)
    assert asked.notes[-1].startswith("Left out mftm with 2000 topics")
    assert list(found["topics"]) == [2, 8] and found["nmi"].is_monotonic_increasing
    assert found["nmi_sd"].notna().all()


def test_ablations_cover_what_the_input_has():
    def names(present):
        model = ModelSettings(hashtag_weight=0.5, weigh_terms=False, earn_weights=False, start="random")
        return [change.name for change in ablations(present, model, EnrichmentSettings(), [10, 30])]

    assert names(set()) == ["as configured"]
    assert names({"meaning"})[1:] == ["no meaning"]
    assert names({"pages"})[1:] == ["no page terms", "10 page terms", "30 page terms"]
    assert names({"hashtags"})[1:] == ["no hashtag terms", "10 hashtag terms"]
    assert {"time-blind hashtag terms", "no time facet"} < set(names({"hashtags", "time"}))
    assert names({"location", "threads"})[1:] == ["no location entities", "no threads"]


def test_without_threads_replies_lose_their_topic(study, labels, enriched):
    emptied = {name: F.array() for name in ("hashtag_terms", "page_terms", "entities")}
    words_only = schemas.conform(enriched.drop("author", "day").withColumns(emptied), schemas.ENRICHED)
    model = ModelSettings(weigh_terms=False, earn_weights=False, start="random")
    found = study(lambda *_: words_only, model, study="ablations").ablations(labels).set_index("variant")["nmi"]
    assert found["as configured"] > found["no threads"] + 0.03


def test_held_out_posts_do_not_train_and_topics_predict_them(study, posts, enriched):
    trained = []

    def enrich(rows, _):
        trained.append(rows.count())
        return enriched.join(rows, "id", "left_semi")

    asked = study(enrich, study="perplexity", models=["gibbs", "mftm"], gibbs_sweeps=60)
    found = asked.perplexity()
    assert 0.85 < trained[0] / posts.count() < 0.95
    assert (found["perplexity"] < 0.7 * int(asked.notes[0].split()[4].strip(","))).all()


def test_labels_of_other_posts_are_refused(study, labels):
    with pytest.raises(mt.UserError, match="No labelled id"):
        study().models(labels.assign(id="x" + labels["id"]))


def test_the_command_makes_labels_from_hashtags_and_saves_its_table(spark, corpus, tmp_path):
    config = load_config(None, {"seed": 4, "topics": 8, "evaluation.models": ["mftm", "tfidf"]})
    table = evaluation.evaluate_inputs([str(corpus / "posts.parquet")], None, config, str(tmp_path / "s.csv"))
    saved = pd.read_csv(tmp_path / "s.csv")
    assert "Seeds: 4." in table and f"{saved['nmi'][0]:.3f}" in table
    # Each theme has two hashtags, which nothing but a leak could tell apart.
    assert 0.6 < saved["nmi"][0] < 0.92


@pytest.mark.parametrize(
    ("labels", "to", "config", "message"),
    [
        ("absent.csv", None, {}, "does not exist"),
        (None, None, {"evaluation": {"study": "threads"}}, "Give --labels"),
        (None, None, {"evaluation": {"models": "gibbs"}}, "Give --study perplexity"),
        ("labels.csv", "labels.csv", {}, "would be overwritten"),
        ("labels.csv", "scores.xlsx", {}, "must end in .csv"),
        ("labels.csv", "labels.csv/scores.csv", {}, "Cannot write"),
    ],
)
def test_mistakes_are_found_before_spark_starts(corpus, monkeypatch, labels, to, config, message):
    monkeypatch.chdir(corpus)
    monkeypatch.delattr(evaluation, "start_session")
    with pytest.raises(mt.UserError, match=message):
        evaluation.evaluate_inputs(["posts.parquet"], labels, Config(**config), to)


def test_a_list_may_be_written_with_commas():
    asked = load_config(None, {"evaluation.models": "gibbs, lda,gibbs", "evaluation.seeds": "4,5"}).evaluation
    assert (asked.models, asked.seeds) == (("gibbs", "lda"), (4, 5))


def test_the_paper_model_is_that_of_the_settings_file():
    assert settings_of("paper", ModelSettings()) == load_config(Path(__file__).parents[2] / "conf" / "paper.toml").model
