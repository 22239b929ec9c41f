import numpy as np
import pytest
from scipy import stats

from microtopics.answers.shares import Sums, compare


def sums(*groups):
    """Each group is a matrix of posts, authors x topics."""

    def powers(y):
        n = y.sum(axis=1, keepdims=True)
        return [values.sum(axis=0) for values in (y, y, y * y, y * n, y * n * n)]

    return Sums(*np.array([powers(np.array(group, float)) for group in groups]).transpose(1, 0, 2)[:, :, None])


def party(chance, authors, shares):
    """Authors who differ much in what they write about, and in how much."""
    posts = np.ceil(chance.lognormal(4, 1, authors)).astype(int)
    return chance.multinomial(posts, chance.dirichlet(10 * np.array(shares), authors))


@pytest.mark.parametrize("authors", [3, 10, 60])
def test_the_interval_holds_the_true_share_19_times_in_20(authors):
    chance, shares = np.random.default_rng(1), np.array([0.5, 0.3, 0.15, 0.05])
    found = compare(sums(*(party(chance, authors, shares) for _ in range(500))))
    assert ((found.low <= shares) & (shares <= found.high)).mean() > 0.93


def test_with_many_authors_the_interval_is_hardly_wider_than_it_must_be():
    chance = np.random.default_rng(2)
    found = compare(sums(*(party(chance, 100, [0.3, 0.7]) for _ in range(400))))
    assert (found.high - found.low).mean() == pytest.approx(2 * 1.96 * found.share[:, 0, 0].std(), rel=0.15)


def test_parties_that_are_alike_seldom_differ_clearly_and_others_do():
    chance, even = np.random.default_rng(3), [0.1] * 10

    def differ(shares):
        return compare(sums(party(chance, 40, even), party(chance, 40, shares))).is_clear[0, 0]

    assert np.mean([differ(even).any() for _ in range(200)]) <= 0.05
    assert np.mean([differ([0.37] + [0.07] * 9)[0] for _ in range(50)]) > 0.9


def test_the_same_posts_tell_less_when_few_authors_wrote_them():
    others = [[5, 5]] * 200
    one, two, many = (compare(sums(group, others)) for group in ([[800, 200]], [[480, 20], [320, 180]], [[4, 1]] * 200))
    assert (one.low[0, 0, 0], one.high[0, 0, 0]) == pytest.approx((0, 1), abs=1e-4)
    assert not one.is_clear.any()
    assert not two.is_clear.any()
    assert many.is_clear.all()
    assert many.difference[0, 0, 0] == pytest.approx(0.3)


@pytest.mark.parametrize("inside", [0, 1, 5, 100, 199])
def test_with_a_post_for_each_author_it_is_near_the_exact_binomial_interval(inside):
    found = compare(sums([[1, 0]] * inside + [[0, 1]] * (200 - inside)))
    exact = stats.binomtest(inside, 200).proportion_ci()
    assert (found.low[0, 0, 0], found.high[0, 0, 0]) == pytest.approx(exact, abs=0.003)
    assert np.isnan(found.difference).all()
