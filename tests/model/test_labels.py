from datetime import timedelta

import pytest

from microtopics.model.storage import load_model, save_model
from model.planted import fit, label, peak, planted, post, thread, topic_of

ROWS = planted(range(4), switch=lambda theme: 0.1)


@pytest.fixture(scope="module")
def model():
    return fit(ROWS, topics=4)


def test_a_post_scores_the_same_alone_in_a_batch_beside_its_replies_and_after_a_reload(model, tmp_path):
    head, *replies = thread("head", ["t0w3", "t1w2"], *[["t2w0", "t2w1"]] * 5)
    save_model(model, tmp_path / "model")
    together = label(model, [head, *replies, *ROWS])
    assert label(model, [post("head", head["terms"])]) == together[:1]
    assert label(load_model(tmp_path / "model"), ROWS[-1:]) == together[-1:]


def test_a_post_without_known_words_or_pages_has_no_topic(model):
    rows = [
        post("empty"),
        post("new", ["zzz"]),
        post("link", page_terms=["t2page0"]),
        post("dated", day=peak(3), author="author1"),
    ]
    empty, new, link, dated = label(model, rows)
    assert (empty["topic"], new["topic"], new["probability"], new["next_topics"]) == (None, None, None, [])
    assert "knows none" in empty["reason"]
    assert (link["topic"], link["fits"], link["reason"]) == (topic_of(model, 2), True, None)
    assert (dated["topic"], dated["fits"]) == (None, False)


def test_a_post_of_mostly_unknown_words_does_not_fit(model):
    strange, usual = label(model, [post("a", ["t0w9", *"abcdefgh"]), post("b", ["t0w0", "t0w9", "a"])])
    assert (strange["fits"], usual["fits"]) == (False, True)


def test_probability_reflects_doubt_and_the_next_topics_follow_in_order(model):
    clear, torn = label(model, [post("a", [f"t0w{n}" for n in range(8)]), post("b", ["t0w0", "t1w0"])])
    assert clear["probability"] > 0.9
    assert torn["probability"] < 0.6
    assert {torn["topic"], torn["next_topics"][0]} == {topic_of(model, 0), topic_of(model, 1)}
    assert [torn["probability"], *torn["next_probabilities"]] == sorted(torn["vector"], reverse=True)
    assert sum(torn["vector"]) == pytest.approx(1)


def test_a_day_outside_the_models_range_is_left_out(model):
    late, undated = label(model, [post("a", ["t0w0"], day=peak(3) + timedelta(days=9)), post("a", ["t0w0"])])
    assert late["vector"] == undated["vector"]


def test_replies_take_their_threads_topic_unless_cleaning_found_them_off_topic(model):
    elsewhere = [f"t3w{n}" for n in range(6)]
    rows = thread("t", ["t1w0", "t1w1", "t1w2"], [], ["wow"], ["t1w4"], elsewhere, [])
    rows[-1]["kept"] = rows[-2]["kept"] = False
    home, away = topic_of(model, 1), topic_of(model, 3)
    assert [row["topic"] for row in label(model, rows)] == [home, home, home, home, away, home]
