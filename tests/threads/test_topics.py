from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

from microtopics.errors import UserError
from microtopics.meaning.space import unit
from microtopics.metrics.clustering import f_measure
from microtopics.model.corpus import HeldCorpus
from microtopics.model.documents import pack
from microtopics.threads import kmeans
from microtopics.threads.agglomerative import SIZE_POWER, agglomerate
from microtopics.threads.bags import READING, merge_posts
from microtopics.threads.block import HOUR
from microtopics.threads.matrices import unit_rows
from microtopics.threads.settings import ThreadSettings
from microtopics.threads.topics import MOST_TOPICS, find_topics

PLANTED = 12  # threads on each topic


def bags_of(rows, vectors=None):
    """A document for each thread, in the order of the rows."""
    posts = pa.table(
        {
            "document": [row["thread_id"] for row in rows],
            "terms": [row["terms"] for row in rows],
            "author": pa.array([row.get("author") for row in rows], pa.string()),
            "day": [row.get("seconds", 0) // HOUR for row in rows],
            "is_reply": [bool(row.get("parent_id")) for row in rows],
            **{name: [True] * len(rows) for name in ("kept", "in_thread")},
            **{name: [False] * len(rows) for name in ("repeats_words", "repeats_pages")},
        }
    )
    if vectors is not None:
        posts = posts.append_column("meaning", pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]))
    return pack(posts, READING, merge_posts)


def topics_of(bags, topics, meaning=0, **settings):
    centroids, topic_of = find_topics(HeldCorpus(bags), topics, 0, ThreadSettings(**settings), meaning)
    return np.append(topic_of, -1)[centroids.place(bags)]


def score(topics):
    return f_measure(np.arange(len(topics)) // PLANTED, topics)


@pytest.mark.parametrize("features", ["tfidf", "lda"])
@pytest.mark.parametrize("clusterer", ["kmeans", "agglomerative"])
def test_planted_topics_are_found(planted, features, clusterer):
    bags = bags_of(planted())
    assert score(topics_of(bags, 4, features=features, clusterer=clusterer)) == 1


@pytest.mark.parametrize("signal", ["author", "time"])
def test_author_or_time_parts_threads_whose_words_do_not(planted, signal):
    rows = planted(topics=2)
    for row in rows:
        topic = int(row["id"][0])
        row["terms"] = ["same", "words"]
        row |= {"author": f"u{topic}"} if signal == "author" else {"seconds": topic * 2000 * HOUR}
    bags, silent = bags_of(rows), {"author_weight": 0, "time_weight": 0}
    assert score(topics_of(bags, 2, **silent | {f"{signal}_weight": 0.1})) == 1
    assert score(topics_of(bags, 2, **silent)) < 0.8


@pytest.mark.parametrize("features", ["tfidf", "lda"])
def test_meaning_parts_threads_whose_words_do_not_if_it_has_a_weight(planted, features):
    rows = [row | {"terms": ["same", "words"]} for row in planted(topics=3)]
    noise = np.random.default_rng(0).normal(0, 0.2, (len(rows), 8))
    bags = bags_of(rows, unit(np.eye(8)[[int(row["id"][0]) for row in rows]] + noise))
    assert score(topics_of(bags, 3, meaning=1, features=features)) == 1
    assert score(topics_of(bags, 3, meaning=0, features=features)) < 0.8


@pytest.mark.parametrize("topics", [0, MOST_TOPICS + 1])
def test_an_impossible_number_of_topics_is_refused(planted, topics):
    with pytest.raises(UserError, match="Change --topics"):
        topics_of(bags_of(planted()), topics)


def test_a_few_large_threads_keep_their_topics_in_a_sample_of_many_small_ones(planted):
    small = [{"thread_id": f"s{n}", "terms": ["hello", "world", f"own{n}"]} for n in range(2_000)]
    large = [row | {"terms": row["terms"][:3]} for row in planted(threads=2, posts=200)]
    bags = bags_of(large + small)
    topics = topics_of(bags, 5, sample_threads=50, time_weight=0)
    assert f_measure(np.arange(8) // 2, topics[:8]) == 1


def test_threads_may_have_more_topics_than_the_model():
    bags = bags_of([{"thread_id": str(n), "terms": [f"w{n // 2}", f"w{n // 3}x"]} for n in range(4_400)])
    assert len(set(topics_of(bags, 2_100))) > 2_000


@pytest.mark.parametrize("features", ["tfidf", "lda"])
@pytest.mark.parametrize("clusterer", ["kmeans", "agglomerative"])
@pytest.mark.parametrize("threads", [1, 3])
def test_more_topics_than_threads_give_one_each_at_most(planted, threads, features, clusterer):
    topics = topics_of(bags_of(planted(threads, 1)), 10, features=features, clusterer=clusterer)
    assert sorted(topics) == list(range(threads))


@pytest.mark.parametrize("features", ["tfidf", "lda"])
def test_threads_that_share_nothing_are_no_obstacle(features):
    bags = bags_of([{"id": str(n), "thread_id": str(n), "terms": [f"w{n}"]} for n in range(150)])
    assert set(topics_of(bags, 3, features=features)) <= {-1, 0, 1, 2}


def test_everyday_words_lose_weight_against_those_of_a_topic(planted):
    space = find_topics(HeldCorpus(bags_of(planted())), 4, 0, ThreadSettings())[0].space
    strengths = dict(zip(space.vocabulary.to_pylist(), space.word_strengths, strict=True))
    assert strengths["st0w0"] > 5 * strengths["scommon0"]


def test_a_bag_has_the_head_twice_every_author_and_no_mention():
    head = {"thread_id": "t", "author": "ann", "terms": ["flood", "@bob"]}
    bags = bags_of([head, {"thread_id": "t", "parent_id": "t", "author": "bob", "terms": ["flood", "rain"]}])
    counts = dict(zip(bags.keys.to_pylist(), bags.counts.toarray()[0], strict=True))
    assert counts == {"sflood": 3, "srain": 1, "uann": 2, "ubob": 1, **{f"{scale}0": 3 for scale in "DWMY"}}


def random_vectors(seed):
    rng = np.random.default_rng(seed)
    return unit_rows(sparse.csr_array(rng.normal(size=(30, 12)) ** 3)), rng.uniform(1, 5, 30), rng


@pytest.mark.parametrize("seed", range(5))
def test_no_single_move_improves_refined_clusters(seed, monkeypatch):
    monkeypatch.setattr(kmeans, "SWEEPS", 100)
    vectors, weights, rng = random_vectors(seed)
    labels = kmeans.refine(vectors, weights, rng.integers(4, size=30), 4, rng)

    def quality(labels):
        return np.linalg.norm(kmeans.cluster_sums(vectors, weights, labels, 4), axis=0).sum()

    moved = (np.where(np.arange(30) == row, cluster, labels) for row, cluster in np.ndindex(30, 4))
    assert max(map(quality, moved)) == pytest.approx(quality(labels), abs=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_merging_agrees_with_a_search_of_all_pairs(seed):
    vectors = random_vectors(seed)[0]
    dense, groups = vectors.toarray(), [[row] for row in range(30)]

    def cost(pair):
        one, other = (dense[group].sum(axis=0) for group in pair)
        a, b = np.linalg.norm([one, other], axis=1)
        return (1 - one @ other / (a * b)) * (a * b / (a + b)) ** SIZE_POWER

    while len(groups) > 5:
        one, other = min(combinations(groups, 2), key=cost)
        groups = [group for group in groups if group not in (one, other)] + [one + other]
    labels = agglomerate(dense.T, 5)
    assert {frozenset(np.flatnonzero(labels == n)) for n in range(5)} == set(map(frozenset, groups))
