import numpy as np
import pytest

from microtopics.model.topic_ids import match_topics
from model.planted import fit, label, leaders, peak, planted, post, refresh, topic_of


@pytest.fixture(scope="module")
def model():
    return fit(planted(range(4)), topics=4)


@pytest.mark.parametrize("local_step", ["single", "collapsed"])
def test_a_burst_becomes_one_new_topic_and_old_themes_stay_where_they_were(local_step):
    model = fit(planted(range(4)), topics=4, local_step=local_step)
    old, burst = ([{**row, "day": peak(9)} for row in planted(*args, seed=1)] for args in [(range(4), 20), ([7], 60)])
    updated = refresh(model, old + burst, run=5)
    assert (list(updated.topic_ids), list(updated.first_run)) == ([0, 1, 2, 3, 4], [1, 1, 1, 1, 5])
    assert {row["topic"] for row in label(updated, burst)} == {4}
    assert leaders(updated)[4][0].startswith("t7w")
    assert [row["topic"] for row in label(updated, old)] == [topic_of(model, row["theme"]) for row in old]


def test_more_of_the_same_adds_counts_and_words_but_no_topic(model):
    rows = [{**row, "terms": [*row["terms"], "#fresh"]} for row in planted([2], 200, seed=1)]
    updated = refresh(model, rows)
    assert list(updated.topic_ids) == list(model.topic_ids)
    assert updated.sizes[topic_of(model, 2)] == pytest.approx(300, abs=2)
    assert label(updated, [post("a", ["#fresh"])])[0]["topic"] == topic_of(model, 2)


def test_decay_spares_quiet_topics(model):
    updated = refresh(model, planted([2], 10, seed=1), decay=0.5)
    assert updated.sizes[topic_of(model, 2)] == pytest.approx(60, abs=1)
    assert updated.sizes[topic_of(model, 0)] == pytest.approx(100, abs=1)


@pytest.mark.parametrize("rows", [[], [post("a")], [post("a", ["zzz"])], planted([0], 1), planted([8], 3)])
def test_a_few_posts_or_none_start_no_topic(model, rows):
    updated = refresh(model, rows)
    assert leaders(updated) == leaders(model)
    assert np.isfinite(updated.counts).all()


def test_a_refresh_is_repeatable_and_keeps_the_vocabulary_within_its_bound(model):
    first, second = (refresh(model, planted([7], seed=1), max_terms=120) for _ in range(2))
    np.testing.assert_array_equal(first.counts, second.counts)
    assert len(first.vocabulary) == 120
    assert "t7w0" in first.terms().to_pylist()


def test_a_fresh_model_inherits_ids_where_topics_correspond_and_reuses_none(model):
    second = match_topics(fit(planted([3, 1, 5], seed=1), topics=3), model, run=2)
    assert [topic_of(second, theme) for theme in (1, 3, 5)] == [topic_of(model, 1), topic_of(model, 3), 4]
    assert dict(zip(second.topic_ids, second.first_run, strict=True))[4] == 2
    third = match_topics(fit(planted([1, 3], seed=2), topics=2), second, run=3)
    assert topic_of(refresh(third, planted([6], seed=3)), 6) == 5
