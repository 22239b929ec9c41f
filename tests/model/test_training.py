import tomllib
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.metrics import normalized_mutual_info_score

from microtopics.errors import UserError
from microtopics.model import vocabulary
from microtopics.model.consensus import vote
from microtopics.model.documents import Documents, pack
from microtopics.model.settings import ModelSettings
from model.planted import ENTITY_TYPES, agreement, fit, label, leaders, peak, planted, post, table, thread, topic_of

PAPER = tomllib.loads((Path(__file__).parents[2] / "conf" / "paper.toml").read_text())["model"]


@pytest.mark.parametrize("options", [{}, {"local_step": "collapsed"}, {**PAPER, "start": "merged"}])
def test_planted_topics_come_back_in_every_facet_with_their_switch_and_time_peak(options):
    model = fit(planted(range(4), 250, switch=lambda theme: 0.15 * theme), topics=4, **options)
    days, counts = model.day_counts()
    for theme in range(4):
        topic = topic_of(model, theme)
        for facet, prefix in {"social": "w", "auxiliary": "page", **{kind: kind for kind in ENTITY_TYPES}}.items():
            assert all(term.startswith(f"t{theme}{prefix}") for term in leaders(model, facet, 5)[topic])
        assert model.auxiliary_share[topic] == pytest.approx(0.15 * theme, abs=0.05)
        assert abs(days[counts[:, topic].argmax()].item() - peak(theme)).days <= 1


@pytest.mark.parametrize("options", [PAPER, {"local_step": "collapsed"}, {"local_step": "single"}])
def test_a_random_start_learns_too(options):
    rows = planted(range(4))
    assert agreement(fit(rows, topics=6, **{**options, "start": "random"}), rows) > 0.8


def test_without_pages_there_is_no_switch_and_no_auxiliary_facet():
    model = fit(planted(range(3)), topics=3)
    assert list(model.auxiliary_share) == [0, 0, 0]
    assert leaders(model, "auxiliary") == {}


def test_one_page_does_not_take_a_topics_own_words():
    rows = planted(range(2), 300)
    page = ["t0w0", "t0w1", *(f"news{number}" for number in range(18))]
    rows[0]["page_terms"] = rows[1]["page_terms"] = page
    model = fit(rows, topics=2)
    assert leaders(model)[topic_of(model, 0)] == ["t0w0"]


@pytest.mark.parametrize("themes", [2, 8, 40])
def test_auto_finds_the_planted_number_of_topics(themes):
    rows = planted(range(themes), 80)
    model = fit(rows)
    assert model.topic_count == themes
    assert agreement(model, rows) > 0.98


def test_a_corpus_larger_than_the_sample_is_learned_in_rounds():
    rows = planted(range(5), 600)
    model = fit(rows, topics=5, sample_size=150)
    assert agreement(model, rows) > 0.99
    assert model.sizes.sum() == pytest.approx(3000)
    assert model.history.held_out[-1] < model.history.held_out[0]
    assert model.history.converged
    assert not fit(rows, topics=5, sample_size=150, rounds=1).history.converged


@pytest.mark.parametrize("options", [{"batches": 6}, {**PAPER, "start": "merged"}])
def test_minibatches_at_a_falling_rate_learn_what_full_passes_do(options):
    rows = planted(range(5), 600)
    model, whole = (fit(rows, topics=5, sample_size=150, **{**options, **more}) for more in ({}, {"batches": 1}))
    rates = [done.rho for done in model.history.rounds]
    assert len(rates) >= 3
    assert all(later < earlier for earlier, later in pairwise(rates))
    assert all(done.documents < 700 for done in model.history.rounds)
    assert model.sizes.sum() == pytest.approx(3000, rel=0.01)
    assert agreement(model, rows) > 0.97
    assert {done.rho for done in whole.history.rounds} == {1}


def test_a_vote_undoes_what_only_one_clustering_did():
    truth = np.repeat(np.arange(4), 20)
    clusterings = [(truth + shift) % 4 for shift in range(3)]
    for number, clusters in enumerate(clusterings):
        clusters[number * 20 : number * 20 + 5] = clusters[-1]
    assert normalized_mutual_info_score(truth, vote(clusterings)) == pytest.approx(1)


def test_five_thousand_copies_do_not_take_over():
    spam = [post(f"copy{n}", ["win", "prize", "t0w0"], repeats_words=n > 0, repeats_pages=n > 0) for n in range(5000)]
    model = fit(planted(range(4)) + spam, topics=4)
    assert sorted(terms[0][:3] for terms in leaders(model).values()) == ["t0w", "t1w", "t2w", "t3w"]
    assert model.sizes.max() < 110


def test_a_hashtag_on_every_post_leads_no_topic():
    rows = [{**row, "terms": [*row["terms"], "#everywhere"]} for row in planted(range(4))]
    model = fit(rows, topics=4)
    assert agreement(model, rows) > 0.98
    assert all("#everywhere" not in terms for terms in leaders(model, count=10).values())


def test_copies_bring_their_pages_heads_their_words_and_off_topic_replies_nothing():
    head, reply, spam = thread("t", ["head"], ["reply"], ["spam"])
    rows = [
        post("copy", ["again"], page_terms=["fresh"], repeats_words=True),
        post("whole copy", ["again"], page_terms=["stale"], repeats_words=True, repeats_pages=True),
        {**head, "repeats_words": True, "repeats_pages": True},
        reply,
        {**spam, "kept": False},
    ]
    keys, counts, *_ = pack(table(rows), ModelSettings())
    documents = [keys.filter(document > 0).to_pylist() for document in counts.toarray()]
    assert sorted(documents) == [["afresh"], ["shead", "sreply"]]


def test_hashtag_terms_count_at_their_weight():
    rows = table([post("a", ["said"], hashtag_terms=["brought"])])
    np.testing.assert_allclose(pack(rows, ModelSettings(hashtag_weight=0.2)).counts.toarray(), [[0.2, 1]])


@pytest.mark.parametrize("local_step", ["single", "collapsed"])
@pytest.mark.parametrize(("posts", "topics"), [(1, "auto"), (1, 1), (3, 3), (3, "auto"), (150, 2)])
def test_a_few_posts_with_no_word_in_common_still_get_topics(posts, topics, local_step):
    rows = [post(str(number), [f"only{number}"]) for number in range(posts)]
    model = fit(rows, topics=topics, local_step=local_step)
    assert topics in ("auto", model.topic_count)
    assert all(0 < row["probability"] <= 1 for row in label(model, rows))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("topics", [2, "auto"])
def test_four_posts_on_two_subjects_make_two_topics(topics, seed):
    texts = ["river flood rain", "flood rain boats", "goal match fans", "match fans stadium"]
    rows = [post(text, text.split(), theme=number // 2) for number, text in enumerate(texts)]
    assert agreement(fit(rows, topics=topics, seed=seed), rows) == 1


def test_the_vocabulary_keeps_the_commonest_terms_within_its_bound():
    terms = fit(planted(range(2)), topics=2, max_terms=10).terms().to_pylist()
    assert len(terms) == 10
    assert {"t0w0", "t1w0"} <= set(terms)


def test_a_sample_carries_only_its_own_terms():
    whole = Documents.of_terms(pa.array(["sa", "sb", "sc", "sd"]), sparse.eye_array(4, format="csr"))
    chosen = whole.draws(0, 0) < np.median(whole.draws(0, 0))
    sample = whole.sample(np.median(whole.draws(0, 0)), seed=0)
    assert sample.keys == whole.keys.filter(chosen)
    np.testing.assert_array_equal(sample.over(whole.keys).counts.toarray(), whole.counts[chosen].toarray())


def test_more_topics_than_documents_are_refused():
    with pytest.raises(UserError, match=r"more topics \(50\) than documents \(20\).*--topics 20"):
        fit(planted(range(2), 10), topics=50)


def test_posts_without_terms_are_refused():
    with pytest.raises(UserError, match="No post has a usable term"):
        fit([post("a", author="someone"), post("b")])


def test_a_model_that_cannot_fit_is_refused_with_the_setting_to_change(monkeypatch):
    monkeypatch.setattr(vocabulary, "MOST_CELLS", 1000)
    with pytest.raises(UserError, match=r"by 50 topics.*model\.max_terms=20"):
        fit(planted(range(2)), topics=50)
