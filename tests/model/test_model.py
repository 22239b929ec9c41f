import zipfile
from dataclasses import replace

import numpy as np
import pytest

from microtopics.errors import UserError
from microtopics.model import storage
from microtopics.model.storage import load_model, save_model
from model.planted import fit, label, leaders, planted, post, topic_of


@pytest.fixture(scope="module")
def model():
    return replace(fit(planted(range(3), switch=lambda theme: 0.2), topics=3), metadata={"names": {"0": "暴雨"}})


def test_a_saved_model_comes_back_whole_and_holds_no_pickle(model, tmp_path):
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    for name, value in vars(model).items():
        assert (
            np.array_equal(vars(loaded)[name], value) if isinstance(value, np.ndarray) else vars(loaded)[name] == value
        )
    assert all(name.endswith((".json", ".npy")) for name in zipfile.ZipFile(tmp_path / "model").namelist())


def test_a_newer_format_is_refused_by_name(model, tmp_path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(storage, "FORMAT_VERSION", 3)
        save_model(model, tmp_path / "model")
    with pytest.raises(UserError, match=r"format version 3.*Upgrade"):
        load_model(tmp_path / "model")


def test_what_is_no_model_is_refused(tmp_path):
    (tmp_path / "text").write_text("hello")
    for name, message in {"text": "not a microtopics model", ".": "Cannot read", "gone": "Cannot read"}.items():
        with pytest.raises(UserError, match=message):
            load_model(tmp_path / name)


def test_top_terms_are_ranked_by_weight_and_include_the_most_relevant():
    rows = [{**row, "terms": row["terms"] + ["often"] * 3 * (n % 10 == 0)} for n, row in enumerate(planted(range(8)))]
    terms = fit(rows, topics=8).top_terms(6).to_pandas()
    for _, topic in terms.groupby("topic"):
        assert list(topic["rank"]) == list(range(1, len(topic) + 1))
        assert topic.weight.is_monotonic_decreasing
        assert topic.nlargest(6, "relevance").term.str.match(r"t\dw").all()


def test_halves_of_one_theme_are_more_similar_than_different_themes():
    model = fit(planted(range(2), 200), topics=3)
    themes = np.array([leaders(model)[topic][0][:2] for topic in range(3)])
    same = themes[:, None] == themes
    assert model.similarity()[same].min() > model.similarity()[~same].max()


def test_forgotten_terms_leave_every_facet(model):
    gone = ["t0w0", "t0page0", "t0person0", "author1"]
    forgetful = model.without_terms(gone)
    assert not {key[1:] for key in forgetful.vocabulary.to_pylist()} & set(gone)
    assert label(forgetful, [post("a", ["t0w1"])])[0]["topic"] == topic_of(model, 0)
