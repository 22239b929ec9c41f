import numpy as np
import pytest
from scipy import sparse

from microtopics.metrics.coherence import diversity, leading_words, npmi

# Words 0 and 1 are never apart, 0 and 2 never together, and 3 is independent of all.
TEXTS = sparse.csr_array([[2, 1, 0, 1], [1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 3, 0]])


@pytest.mark.parametrize(("words", "expected"), [([0, 1], 1), ([0, 2], -1), ([0, 3], 0), ([0, 1, 3], 1 / 3)])
def test_npmi_spans_minus_one_to_one(words, expected):
    assert npmi([np.array(words)], TEXTS) == pytest.approx(expected)


def test_npmi_follows_its_formula_and_skips_a_topic_without_a_pair():
    texts = sparse.csr_array([[1, 1], [1, 0], [1, 1], [0, 0], [0, 1]])
    assert npmi([np.array([0, 1]), np.array([0])], texts) == pytest.approx(np.log(0.4 / 0.36) / -np.log(0.4))


def test_leading_words_leave_out_those_that_a_topic_lacks():
    weights = np.array([[0.2, 0], [0.5, 1], [0.3, 0]])
    assert [list(words) for words in leading_words(weights, 2)] == [[1, 2], [1]]


def test_diversity_is_the_share_of_distinct_words():
    assert diversity([np.array([0, 1]), np.array([1, 2])]) == 0.75
