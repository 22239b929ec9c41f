"""Shares of topics in groups, with intervals that treat a group's authors, and not its posts, as the sample.

One author's posts are alike, so a thousand posts by three authors say little about their party. The variance is the
cluster-robust one of a ratio. The interval is Korn and Graubard's: a binomial one at the effective number of posts.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

_ERROR_RATE = 0.05
_NOTHING = 1e-6  # of posts or authors; 0 itself would divide


class Sums(NamedTuple):
    """Arrays of groups x periods x topics. An author has the weight y in a topic, and n in all topics together."""

    posts: np.ndarray
    y: np.ndarray
    yy: np.ndarray
    yn: np.ndarray
    ynn: np.ndarray

    def of_the_others(self) -> "Sums":
        """For each group, all other groups as one."""
        return Sums(*((values.sum(axis=0) - values).clip(0) for values in self))


class Comparison(NamedTuple):
    share: np.ndarray
    low: np.ndarray
    high: np.ndarray
    others_share: np.ndarray
    difference: np.ndarray
    difference_low: np.ndarray
    difference_high: np.ndarray
    is_clear: np.ndarray
    """Whether the difference stands although so many were looked at."""


class _Estimate(NamedTuple):
    share: np.ndarray
    size: np.ndarray
    """How many independent posts would tell as much. A single author tells nothing of a group."""
    freedom: np.ndarray

    def bounds(self, error_rate: float) -> tuple[np.ndarray, np.ndarray]:
        """Wilson's interval is too short towards 0 and 1, and the arcsine's away from them. The wider ends of the two
        are near those of the exact interval, which takes seconds for a large table."""
        share, reach = self.share, special.stdtrit(self.freedom, error_rate / 2) ** 2 / self.size
        middle, half = share + reach / 2, np.sqrt(reach * (share * (1 - share) + reach / 4))
        angle, turn = np.arcsin(np.sqrt(share)), np.sqrt(reach) / 2
        low = np.minimum((middle - half) / (1 + reach), np.sin((angle - turn).clip(0)) ** 2)
        high = np.maximum((middle + half) / (1 + reach), np.sin((angle + turn).clip(max=np.pi / 2)) ** 2)
        return low.clip(0, 1), high.clip(0, 1)


def compare(sums: Sums) -> Comparison:
    """A share is NaN where there is no weight to share."""
    own, others = _estimate(sums), _estimate(sums.of_the_others())
    difference = own.share - others.share
    # Bonferroni's correction. Two groups have the same differences, with opposite signs.
    comparisons = np.isfinite(difference).sum() / (2 if len(difference) == 2 else 1)
    least, most = _difference_bounds(own, others, _ERROR_RATE / max(comparisons, 1))
    return Comparison(
        own.share,
        *own.bounds(_ERROR_RATE),
        others.share,
        difference,
        *_difference_bounds(own, others, _ERROR_RATE),
        (least > 0) | (most < 0),
    )


def _estimate(sums: Sums) -> _Estimate:
    # The sum of y over the topics is n, so these are the sums of n, n² and n³ over the authors.
    posts, total, squares, cubes = (
        values.sum(axis=2, keepdims=True) for values in (sums.posts, sums.y, sums.yn, sums.ynn)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        share, second, third = (
            np.where(posts > 0, sums.y / total, np.nan).clip(0, 1),
            squares / total**2,
            cubes / total**3,
        )
        spread = (sums.yy - 2 * share * sums.yn + share**2 * squares) / total**2
        # Authors pull the share towards their own, the busiest most. For G equal ones this undoes it by G / (G - 1).
        variance = spread * second / (second - 2 * third + second**2)
        authors = 1 / second  # Kish's effective number
        size = np.where(variance > 0, share * (1 - share) / variance, posts).clip(authors, posts)
    # Where no author writes of a topic, nothing shows how alike one author's posts are, so they count as one.
    size = np.where((share == 0) | (share == 1), authors, size)
    return _Estimate(share, np.where(authors > 1 + _NOTHING, size, _NOTHING), np.fmax(authors - 1, 1))


def _difference_bounds(own: _Estimate, others: _Estimate, error_rate: float) -> tuple[np.ndarray, np.ndarray]:
    """By Newcombe's method."""
    (low, high), (others_low, others_high) = own.bounds(error_rate), others.bounds(error_rate)
    difference = own.share - others.share
    least = difference - np.hypot(own.share - low, others_high - others.share)
    return least, difference + np.hypot(high - own.share, others.share - others_low)
