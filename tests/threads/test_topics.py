from itertools import combinations

import numpy as np
import pytest
from scipy import sparse

from microtopics.metrics.clustering import f_measure
from microtopics.threads import kmeans
from microtopics.threads.bags import MOST_TERMS, merge_posts, read_bags
from microtopics.threads.block import HOUR, read_block
from microtopics.threads.matrices import row_lengths, unit_rows
from microtopics.threads.merging import SIZE_POWER, agglomerate
from microtopics.threads.settings import ThreadSettings
from microtopics.threads.topics import find_clusters


@pytest.fixture
def bags_of(as_table):
    return lambda rows: read_bags(merge_posts(read_block(as_table(rows))))


def topics_of(bags, topics, **settings):
    clusters = find_clusters(bags, topics, 0, ThreadSettings(**settings))
    return clusters.topic_numbers(topics)[kmeans.nearest(clusters.space.vectors(bags)[0], clusters.centroids())]


def score(bags, topics):
    return f_measure([name[0] for name in bags.thread_ids.to_pylist()], topics)


@pytest.mark.parametrize("features", ["tfidf", "lda"])
@pytest.mark.parametrize("clusterer", ["kmeans", "agglomerative"])
def test_planted_topics_are_found(planted, bags_of, features, clusterer):
    bags = bags_of(planted())
    assert score(bags, topics_of(bags, 4, features=features, clusterer=clusterer)) == 1


@pytest.mark.parametrize("signal", ["author", "time"])
def test_author_or_time_parts_threads_whose_words_do_not(planted, bags_of, signal):
    rows = planted(topics=2)
    for row in rows:
        topic = int(row["id"][0])
        row["terms"] = ["same", "words"]
        row |= {"author": f"u{topic}"} if signal == "author" else {"seconds": topic * 2000 * HOUR}
    bags, silent = bags_of(rows), {"author_weight": 0, "time_weight": 0}
    assert score(bags, topics_of(bags, 2, **silent | {f"{signal}_weight": 0.1})) == 1
    assert score(bags, topics_of(bags, 2, **silent)) < 0.8


@pytest.mark.parametrize("features", ["tfidf", "lda"])
@pytest.mark.parametrize("clusterer", ["kmeans", "agglomerative"])
@pytest.mark.parametrize("threads", [1, 3])
def test_more_topics_than_threads_give_one_each_at_most(planted, bags_of, threads, features, clusterer):
    topics = topics_of(bags_of(planted(threads, 1)), 10, features=features, clusterer=clusterer)
    assert sorted(topics) == list(range(threads))


@pytest.mark.parametrize("features", ["tfidf", "lda"])
def test_threads_that_share_nothing_all_get_a_topic(bags_of, features):
    bags = bags_of([{"id": str(n), "thread_id": str(n), "terms": [f"w{n}"]} for n in range(150)])
    assert set(topics_of(bags, 3, features=features)) <= {0, 1, 2}


def test_everyday_words_lose_weight_against_those_of_a_topic(planted, bags_of):
    space = find_clusters(bags_of(planted()), 4, 0, ThreadSettings()).space
    focus = dict(zip(space.vocabulary.to_pylist(), space.focus, strict=True))
    assert focus["st0w0"] > 5 * focus["scommon0"]


def test_a_bag_counts_copies_once_and_keeps_its_commonest_terms(bags_of):
    def post(id, terms, fingerprint=None):
        return {"id": id, "thread_id": "t", "parent_id": "gone", "terms": terms, "fingerprint": fingerprint}

    rare = [post(f"r{n}", [f"rare{n}", "often"]) for n in range(2 * MOST_TERMS)]
    bags = bags_of([post("a", ["head", "@name"], 1), post("b", ["head"], 1), *rare])
    counts = dict(zip(bags.keys.to_pylist(), bags.counts.toarray()[0], strict=True))
    assert (len(counts), counts["shead"], counts["soften"]) == (MOST_TERMS, 2, len(rare))
    assert bags.posts == [len(rare) + 1]


def random_vectors(seed):
    rng = np.random.default_rng(seed)
    return unit_rows(sparse.csr_array(rng.random((30, 12)) ** 4)), rng.uniform(1, 5, 30), rng


@pytest.mark.parametrize("seed", range(5))
def test_no_single_move_improves_refined_clusters(seed, monkeypatch):
    monkeypatch.setattr(kmeans, "SWEEPS", 100)
    vectors, weights, rng = random_vectors(seed)
    labels = kmeans.refine(vectors, weights, rng.integers(4, size=30), 4, rng)

    def quality(labels):
        return row_lengths(kmeans.cluster_sums(vectors, weights, labels, 4)).sum()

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
    labels = agglomerate(vectors, 5)
    assert {frozenset(np.flatnonzero(labels == n)) for n in range(5)} == set(map(frozenset, groups))
