from dataclasses import replace

import pytest

from microtopics.description.spelling import topic_terms
from microtopics.model.storage import load_model, save_model
from microtopics.model.themes import with_themes
from microtopics.model.topic_ids import match_topics
from microtopics.report.theme_names import theme_names
from model.planted import fit, planted, refresh, topic_of

FIELDS = ["sport", "food", "code"]


def posts(subjects, seed=0):
    """Subject 4 belongs to the field 4 % 3, whose word its posts use."""
    rows = planted(subjects, each=60, seed=seed)
    for row in rows:
        row["terms"].append(FIELDS[row["theme"] % 3])
    return rows


def by_subject(model, subjects=range(9)):
    return [model.theme_of[topic_of(model, subject)] for subject in subjects]


@pytest.fixture(scope="module")
def model():
    return with_themes(fit(posts(range(9)), topics=9), 3)


def test_topics_of_one_field_share_a_theme_that_its_word_names(model):
    themes = by_subject(model)
    assert sorted(themes[:3]) == [0, 1, 2] and themes == themes[:3] * 3
    names = theme_names(model, topic_terms(replace(model, metadata={"words": {}})))
    assert [names[theme].split(",")[0] for theme in themes[:3]] == FIELDS


def test_a_word_of_a_themes_name_is_completed_by_its_topics_phrase(model):
    phrases = {str(topic): f"open {FIELDS[0]}" for topic in model.topic_ids.tolist()}
    named = replace(model, metadata={"words": {}, "names": phrases})
    names = theme_names(named, topic_terms(named))
    assert [names[theme].split(",")[0] for theme in by_subject(model)[:3]] == [f"open {FIELDS[0]}", *FIELDS[1:]]


def test_a_new_topic_joins_the_theme_of_its_field(model):
    later = with_themes(refresh(model, posts([10], seed=1)), 3)
    assert later.topic_count == 10
    assert by_subject(later, [*range(9), 10]) == by_subject(model, [*range(9), 1])


def test_a_fresh_model_keeps_the_themes(model):
    fresh = with_themes(match_topics(fit(posts(range(2, 11), seed=1), topics=9, seed=1), model, 2), 3)
    assert by_subject(fresh, range(2, 11)) == [by_subject(model)[subject % 3] for subject in range(2, 11)]


def test_another_number_regroups_and_no_id_is_used_twice(model):
    fewer = with_themes(model, 2)
    assert len(set(by_subject(fewer))) == 2 and set(by_subject(fewer)) < {0, 1, 2}
    again = with_themes(fewer, 3)
    assert set(by_subject(again)) == {*by_subject(fewer), 3}


@pytest.mark.parametrize(("asked", "count"), [("auto", 4), (1, 1), (50, 9)])
def test_the_number_of_themes(model, asked, count):
    assert len(set(with_themes(model, asked).theme_of.values())) == count


def test_a_saved_model_has_its_themes(model, tmp_path):
    save_model(model, tmp_path / "model.zip")
    assert load_model(tmp_path / "model.zip").themes == model.themes
