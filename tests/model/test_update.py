from dataclasses import replace

import numpy as np
import pytest

from microtopics.model import recent
from microtopics.model.topic_ids import match_topics
from microtopics.model.update import update
from model.planted import arriving, fit, label, leaders, peak, planted, post, refresh, thread, topic_of, with_meaning


class Nights:
    """A model through several refreshes, with the labels that a store would hold."""

    def __init__(self, model, named=()):
        self.model, self.named, self.recent, self.run, self.topics, self.merged = model, named, None, 1, {}, {}

    def add(self, rows):
        self.run += 1
        done = update(self.model, arriving(rows), self.recent, self.run, pinned=lambda: self.named)
        self.model, self.recent, self.merged = done.model, done.recent, self.merged | done.merged
        self.topics |= {row["id"]: row["topic"] for row in done.labels.to_pylist() + done.relabelled.to_pylist()}
        return self

    @property
    def waiting(self):
        return {row["id"] for row in self.recent.to_pylist() if row["topic"] is None}


def on(day, rows):
    return [{**row, "day": day} for row in rows]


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


@pytest.mark.parametrize("meant", [list, with_meaning])
def test_a_slow_story_waits_teaches_no_old_topic_and_then_becomes_one(meant):
    model = fit(meant(planted(range(4))), topics=4)
    nights, story = Nights(model), []
    for night in range(1, 7):
        story += planted([7], 4, seed=night)
        nights.add(meant(story[-4:] + planted(range(4), 10, seed=night)))
        if night < 4:
            assert nights.waiting >= {row["id"] for row in story}
            assert not [term for term in nights.model.terms().to_pylist() if term.startswith("t7")]
    assert list(nights.model.topic_ids) == [0, 1, 2, 3, 4]
    assert {id_ for id_, topic in nights.topics.items() if topic == 4} == {row["id"] for row in story}
    assert nights.model.sizes.sum() + len(nights.waiting) == 400 + 6 * 44


def test_a_new_topic_takes_back_its_posts_that_an_old_one_had_counted(model):
    story = [
        {**row, "terms": [*row["terms"][:3], f"t2w{n % 9}", f"t2w{9 + n % 11}"]}
        for n, row in enumerate(planted([7], 40))
    ]
    nights = Nights(model).add(story[:4])
    assert nights.model.sizes.sum() > 400
    nights.add(story[4:])
    assert set(nights.topics.values()) == {4}
    np.testing.assert_allclose(nights.model.sizes, [*model.sizes, 40])
    assert nights.model.counts[:, :4].sum() == pytest.approx(model.counts.sum(), rel=0.001)


def test_the_copies_and_replies_of_a_waiting_post_follow_it(model):
    first, *rest = planted([7], 20)
    copy = {**first, "id": "copy", "repeats_words": True, "repeats_pages": True}
    nights = Nights(model).add([first, copy, *thread("head", rest[0]["terms"], ["t7w0", "t7w1"])]).add(rest[1:])
    assert [nights.topics[id_] for id_ in ("copy", "head", "head.0")] == [4, 4, 4]
    assert nights.model.sizes[4] == 20


def test_a_story_is_found_among_far_more_posts_that_agree_on_nothing_and_takes_none_of_them(model):
    odd = [post(f"odd{n}", [f"odd{n}x{word}" for word in range(5)]) for n in range(500)]
    nights = Nights(model).add(odd + planted([7], 30))
    assert (list(nights.model.sizes[4:]), len(nights.waiting)) == ([30], 500)


def test_posts_that_agree_on_nothing_wait_until_later_ones_push_them_out(model, monkeypatch):
    monkeypatch.setattr(recent, "MOST_RECENT", 50)
    nights = Nights(model)
    for night in range(3):
        nights.add([post(f"{night}-{n}", [f"odd{night}x{n}x{word}" for word in range(5)]) for n in range(25)])
    assert {id_[0] for id_ in nights.waiting} == {"1", "2"}
    assert (nights.model.topic_count, nights.model.sizes.sum()) == (4, 425)


@pytest.mark.parametrize("is_full", [False, True])
def test_a_word_that_comes_once_a_night_is_learned(is_full):
    model = fit(planted(range(4)), topics=4, max_terms=120 if is_full else 1000)
    nights, learned = Nights(model), []
    for night in range(20):
        nights.add([post(f"n{night}", ["t2w0", "t2w1", "t2w2", "t2w3", "rare"])])
        learned.append("rare" in nights.model.terms().to_pylist())
    assert (learned[0], learned[1], learned[-1]) == (False, not is_full, True)
    assert label(nights.model, [post("a", ["rare"])])[0]["topic"] == topic_of(model, 2)


def test_an_erased_word_is_forgotten_before_it_is_learned(model):
    seen = refresh(model, [post("a", ["t2w0", "t2w1", "t2w2", "t2w3", "rare"])])
    assert "rare" in seen.every_term().to_pylist()
    assert seen.without_terms(["rare"]).rare_terms == {}


def test_a_story_that_goes_on_in_other_words_is_not_announced_again(model):
    nights = Nights(model).add(on(peak(9), planted([7], 60)))
    later = [{**row, "terms": ["t7w0", "t7w1", *row["terms"][:5]]} for row in planted([8], 60)]
    assert nights.add(on(peak(9), later)).model.topic_count == 5
    assert set(nights.topics.values()) == {4}


@pytest.mark.parametrize(("named", "left"), [((), 1), ((1, 2), 2)])
def test_the_parts_of_one_event_merge_once_other_events_outnumber_it_unless_they_are_named(named, left):
    model = fit(on(peak(0), [{**row, "terms": ["quake", "quake", *row["terms"]]} for row in planted(range(3), 30)]))
    nights = Nights(model, named).add(on(peak(9), planted([7], 60)))
    assert (model.topic_count, nights.merged) == (3, {})
    nights.add(on(peak(19), planted([8], 100))).add(on(peak(29), planted([9], 200)))
    assert len(nights.model.topic_ids[nights.model.topic_ids < 3]) == left
    assert set(nights.model.topic_ids) >= {*named, *nights.merged.values(), 3, 4, 5}
    assert nights.model.weights["D"] > model.weights["D"]


def test_distinct_subjects_stay_apart_beside_a_far_larger_story():
    model = fit(on(peak(0), planted(range(4), 30)))
    nights = Nights(model).add(on(peak(9), planted([7], 600)))
    assert list(nights.model.topic_ids) == [0, 1, 2, 3, 4]


def test_a_model_that_has_lost_every_post_learns_anew(model):
    empty = replace(model.without_terms(model.every_term().to_pylist()), sizes=0 * model.sizes)
    nights = Nights(empty).add(planted([6], 3)).add(planted([7, 8], 50))
    assert [len({topic for id_, topic in nights.topics.items() if id_[0] == theme}) for theme in "78"] == [1, 1]
    assert list(nights.model.topic_ids) == [0, 1, 2, 3, 4, 5]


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
