from collections import Counter
from itertools import product

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse, special

from microtopics.evaluation import gibbs
from microtopics.model.documents import Documents


def documents(keys, counts):
    return Documents.of_terms(pa.array(keys), sparse.csr_array(np.array(counts, np.float32)))


def polya(counts, prior):
    counts = np.asarray(counts, float)
    total = prior * len(counts)
    return np.exp(
        (special.gammaln(counts + prior) - special.gammaln(prior)).sum()
        - special.gammaln(counts.sum() + total)
        + special.gammaln(total)
    )


def test_the_chain_visits_states_as_the_exact_posterior_says():
    # One post that writes x and y, and one whose page has x and z.
    chain = gibbs._start(documents(["ax", "az", "sx", "sy"], [[0, 0, 1, 1], [1, 1, 0, 0]]), 2)
    exact = {}
    for *topics, x_row in product(range(2), range(2), range(2), range(2), (0, 2)):
        counts = np.zeros((4, 2))
        np.add.at(counts, ([x_row, 3, 0, 1], topics), 1)
        chance = polya(np.bincount(topics[:2], minlength=2), 0.5) * polya(np.bincount(topics[2:], minlength=2), 0.5)
        for k in range(2):
            switch = [counts[2:, k].sum(), x_row == 0 and topics[0] == k]
            chance *= polya(counts[:2, k], 0.5) * polya(counts[2:, k], 0.5) * polya(switch, 1)
        exact[*topics, x_row] = chance
    seen, no_days = Counter(), np.zeros((0, 2), np.float32)
    for draws in np.random.default_rng(0).random((60_000, 4)):
        gibbs._sweep(chain, no_days, 0, draws)
        seen[*chain.topics.tolist(), chain.sources[0]] += 1
    expected = np.array(list(exact.values())) / sum(exact.values())
    assert np.array([seen[state] for state in exact]) / seen.total() == pytest.approx(expected, abs=0.005)


def test_days_alone_tie_words_into_topics():
    # Every document is one word and one day, so words never meet.
    keys = ["D0", "D1", "D8", "D9", "sa", "sb", "sc", "sd"]
    counts = [np.eye(8)[word + 4] + 3 * np.eye(8)[word // 2 * 2 + n % 2] for word in range(4) for n in range(60)]
    words = gibbs.sample_topics(documents(keys, counts), 2, 1, 200)
    topics = words.over(pa.array(list("abcd"))).argmax(axis=1)
    assert topics[0] == topics[1] != topics[2] == topics[3]
    assert words.weights.sum(axis=0) == pytest.approx(1)
