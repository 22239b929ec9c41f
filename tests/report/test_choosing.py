"""What the report picks out and computes, without Spark."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from microtopics.report.examples import Sampled, by_typicality, commonest_first, posts_over_time, typical_posts
from microtopics.report.terms import Term
from microtopics.report.topic_map import map_topics
from microtopics.report.volume import Span, Volume, as_date, find_trends


def typical(*texts, words=("flood", "river")):
    sample = [Sampled(text, None, None, 0, text if text.startswith("http") else None, 1.0) for text in texts]
    return [post.text for post in typical_posts(by_typicality(sample, [Term(word, word, 0.1) for word in words]), 5)]


def test_typical_posts_say_the_leading_words_and_are_not_copies():
    original = "The river is in flood near the old mill"
    texts = ["good morning", f"RT @ann: {original} https://a.example/1", original, "flood warning issued"]
    assert typical(*texts) == [original, "flood warning issued", "good morning"]


def test_bare_links_are_distinct_by_address_and_empty_posts_are_never_typical():
    one, other = "https://a.example/1", "https://a.example/2"
    assert typical(one, "", one, other) == [one, other]


def test_every_part_of_a_topic_s_time_gets_its_best_post():
    ranked = [Sampled(f"{rank}", None, as_date(rank // 10), 0, None, 1.0) for rank in range(30)]
    assert [post.text for post in posts_over_time(ranked, 3)] == ["0", "10", "20"]
    assert posts_over_time([], 3) == []


def test_a_rise_is_judged_by_its_own_words():
    posts = [Sampled(text, None, None, 0, None, 1.0) for text in ("the river", "a River", "flood")]
    assert commonest_first([Term(word, word, 0.1) for word in ("flood", "river")], posts)[0].word == "river"


@given(st.lists(st.integers(-20_000, 40_000), min_size=1), st.integers(1, 300))
def test_binning_keeps_every_post_in_a_bounded_number_of_bins(numbers, most_bins):
    days, span = np.array(numbers), Span(min(numbers), max(numbers))
    cells = np.zeros_like(days), days, np.ones_like(days)
    direct = Volume.of(span, span.step(most_bins), 1, *cells)
    assert direct.counts.sum() == len(days) and direct.counts.shape[1] <= most_bins
    assert direct.start <= span.first < direct.start + direct.step
    assert Volume.of(span, span.step(1000), 1, *cells).coarsened(most_bins).counts.tolist() == direct.counts.tolist()


def test_a_timeline_can_begin_in_the_year_one():
    days = np.array([-719_162, 19_000])
    span = Span(*days.tolist())
    assert as_date(Volume.of(span, span.step(100), 1, days * 0, days, days * 0 + 1).start).year == 1


def test_a_quiet_beginning_is_no_stray():
    assert Span.without_strays(np.array([0, 100, 1100]), np.array([1, 900, 900])) == (0, 1100)


def trends(counts):
    counts = np.array(counts)
    return find_trends(Volume(Span(0, counts.shape[1] - 1), 1, counts), counts.sum(axis=1))


def test_a_busy_week_or_chance_makes_no_topic_rise():
    assert trends([[10] * 28 + [50] * 7, [4] * 28 + [20] * 7]).rising == []
    assert trends(np.random.default_rng(0).poisson(3, (30, 35))).rising == []


def test_one_day_has_no_trends():
    assert trends([[10], [20]]) is None


def test_alike_topics_are_neighbours_on_the_map_and_none_hides_another():
    groups = np.arange(40) % 5
    similarity = 0.5 * (groups[:, None] == groups) + 0.02
    placed = map_topics(similarity)
    distances = np.linalg.norm(placed.places[:, None] - placed.places, axis=2) + 9 * np.eye(40)
    is_alike = (groups[:, None] == groups) & (distances < 9)
    assert distances[is_alike].mean() < distances[groups[:, None] != groups].mean() / 2
    assert distances.min() > 0.06
    assert {groups[other] for other in placed.neighbours[0]} == {0}


def test_topics_with_nothing_in_common_still_get_places():
    placed = map_topics(np.eye(3))
    assert np.isfinite(placed.places).all() and placed.neighbours == [[], [], []]
