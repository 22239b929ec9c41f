import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import normalized_mutual_info_score

from microtopics.metrics.clustering import f_measure, nmi


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 6)), min_size=1))
def test_nmi_agrees_with_scikit_learn(pairs):
    labels, clusters = map(list, zip(*pairs, strict=True))
    assert nmi(labels, clusters) == pytest.approx(normalized_mutual_info_score(labels, clusters), abs=1e-9)


def test_f_weighs_each_label_by_its_size_and_groups_what_is_missing():
    assert f_measure(list("aaab"), [1, 1, None, None]) == pytest.approx(3 / 4 * 4 / 5 + 1 / 4 * 2 / 3)


def test_unequal_lengths_are_refused():
    with pytest.raises(ValueError, match="one cluster per label"):
        f_measure(["a"], [])
