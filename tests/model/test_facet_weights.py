from datetime import timedelta

import numpy as np
import pytest

from microtopics.model.storage import load_model, save_model
from model.planted import FIRST_DAY, agreement, fit, label, peak, planted, post, refresh, with_meaning


def scattered(rows, **draws):
    """The rows with columns that are drawn without regard to the theme."""
    random = np.random.default_rng(1)
    return [{**row, **{name: draw(random) for name, draw in draws.items()}} for row in rows]


def test_time_author_and_pages_that_say_nothing_of_the_subject_weigh_nothing():
    rows = scattered(
        planted(range(6), 200),
        day=lambda random: FIRST_DAY + timedelta(int(random.integers(6)) * 200),
        author=lambda random: f"author{random.integers(6)}",
        page_terms=lambda random: [f"advert{site}w{n}" for site in [random.integers(6)] for n in range(20)],
    )
    model = fit(rows, topics=6)
    assert max(model.weights[letter] for letter in "DWMYua") < 0.05
    assert agreement(model, rows) > 0.97
    assert agreement(fit(rows, topics=6, earn_weights=False), rows) < 0.8


def test_those_that_follow_the_subject_count_in_full():
    rows = [{**row, "author": f"expert{row['theme']}"} for row in planted(range(6), switch=lambda theme: 0.1)]
    assert min(fit(rows, topics=6).weights[letter] for letter in "DWuapol") >= 1


def test_pages_count_in_full_where_posts_are_bare_links():
    rows = [{**row, "terms": [], "page_terms": row["terms"]} for row in planted(range(4))]
    model = fit(rows, topics=4)
    assert model.weights["a"] == 1
    assert agreement(model, rows) > 0.97


def test_hashtag_terms_join_posts_that_share_no_word_and_stay_out_of_the_model():
    # Each theme is written about in two vocabularies, and its hashtag's terms come from both.
    rows = [
        {
            **row,
            "theme": (pair := row["theme"] // 2),
            "hashtag_terms": [f"t{2 * pair + n % 2}w{n // 2}" for n in range(20)],
        }
        for row in planted(range(8))
    ]
    model = fit(rows, topics=4)
    assert model.weights["h"] > 0
    assert agreement(model, rows) > 0.97 > agreement(fit(rows, topics=4, hashtag_weight=0), rows)
    assert not any(key.startswith("h") for key in model.vocabulary.to_pylist())


def test_meaning_finds_subjects_where_words_only_tell_the_language():
    random = np.random.default_rng(0)
    rows = with_meaning(
        [
            post(str(n), [f"language{n % 3}w{word}" for word in random.integers(300, size=8)], theme=n // 3 % 5)
            for n in range(1500)
        ]
    )
    model = fit(rows, topics=5)
    assert model.weights["m"] > 1.5
    assert agreement(model, rows) > 0.9


def test_vectors_that_say_nothing_of_the_words_weigh_nothing():
    rows = planted(range(30), 50)
    styles = with_meaning(scattered(rows, theme=lambda random: int(random.integers(4))))
    rows = [{**row, "meaning": styled["meaning"]} for row, styled in zip(rows, styles, strict=True)]
    model = fit(rows, topics=30)
    assert model.weights["m"] == 0
    assert agreement(model, rows) > 0.97


@pytest.mark.parametrize("local_step", ["single", "collapsed"])
def test_meaning_assigns_posts_of_unknown_words_and_rejects_another_subject(local_step, tmp_path):
    rows = with_meaning(planted(range(4), switch=lambda theme: 0))
    save_model(fit(rows, topics=4, local_step=local_step), tmp_path / "model")
    model = load_model(tmp_path / "model")
    probes = with_meaning([post("near", ["synonym"], theme=2), post("far", ["t2w9", "x"], day=peak(2), theme=20)])
    near, far = label(model, probes)
    assert (near["topic"], near["fits"]) == (label(model, rows)[250]["topic"], True)
    assert not far["fits"]


def test_a_refresh_keeps_the_weights_and_gives_a_new_topic_its_direction():
    model = fit(with_meaning(planted(range(4))), topics=4)
    updated = refresh(model, with_meaning(planted([1, 9], 40, seed=1)))
    assert (updated.weights, updated.topic_count) == (model.weights, 5)
    assert label(updated, with_meaning([post("near", ["synonym"], theme=9)]))[0]["topic"] == 4


def test_the_order_of_posts_with_the_same_words_and_other_vectors_changes_nothing():
    rows = with_meaning(planted(range(4), 40) * 2, noise=0.4)
    np.testing.assert_allclose(fit(rows, topics=9).counts, fit(rows[::-1], topics=9).counts, atol=1e-3)
