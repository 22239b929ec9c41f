"""Posts over time, in a bounded number of bins, and what rose in the last days."""

from datetime import date
from typing import NamedTuple, Self

import numpy as np

RECENT_DAYS, EARLIER_WINDOWS = 7, 4  # a week against the four before it, so that weekdays even out
COMPARED_DAYS = RECENT_DAYS * (1 + EARLIER_WINDOWS)
MOST_BINS = 5_500  # fifteen years of days

_EPOCH = date(1970, 1, 1)
_STRAY_SHARE, _NEAR_DAYS = 0.005, 30  # only days in these tails can be outliers, and none within a month of the rest
# A rise must be large enough to matter, and 3 standard deviations, since among many topics some rise by chance.
_FEWEST_POSTS, _LEAST_FACTOR, _LEAST_DEVIATIONS = 10, 1.5, 3
_NEW_SHARE = 0.8  # of a new topic's posts are recent; below 1, since a few old posts get any topic


class Span(NamedTuple):
    """Days since 1970, both ends included."""

    first: int
    last: int

    @classmethod
    def without_strays(cls, days: np.ndarray, posts: np.ndarray) -> Self:
        """A few wrong dates, such as 1970, would squeeze all the rest into one bin."""
        order = np.argsort(days)
        reached = np.cumsum(posts[order]) / posts.sum()
        low, high = days[order][np.searchsorted(reached, [_STRAY_SHARE, 1 - _STRAY_SHARE])]
        near = days[np.maximum(low - days, days - high) <= max(high - low, _NEAR_DAYS)]
        return cls(int(near.min()), int(near.max()))

    @property
    def days(self) -> int:
        return self.last - self.first + 1

    def step(self, most_bins: int) -> int:
        """Days per bin: 1, 7, 14, 28 and so on, each a multiple of those before it."""
        step = 1
        while self.days > step * most_bins:
            step = max(7, 2 * step)
        return step


class Volume(NamedTuple):
    """The last bin ends on the span's last day, so that a short bin never looks like a recent fall."""

    span: Span
    step: int
    counts: np.ndarray  # series x bins

    @classmethod
    def of(cls, span: Span, step: int, series: int, rows: np.ndarray, days: np.ndarray, posts: np.ndarray) -> Self:
        inside = (days >= span.first) & (days <= span.last)
        counts = np.zeros((series, -(-span.days // step)), np.int64)
        np.add.at(counts, (rows[inside], -1 - (span.last - days[inside]) // step), posts[inside])
        return cls(span, step, counts)

    @property
    def start(self) -> int:
        """The first day of the first bin."""
        return self.span.last + 1 - self.step * self.counts.shape[1]

    def coarsened(self, most_bins: int) -> "Volume":
        step = max(self.step, self.span.step(most_bins))
        merged = step // self.step
        padded = np.pad(self.counts, ((0, 0), (-self.counts.shape[1] % merged, 0)))
        return Volume(self.span, step, padded.reshape(len(padded), -1, merged).sum(axis=2))


class Trend(NamedTuple):
    row: int
    posts: int
    share: float
    earlier_share: float
    is_new: bool  # nearly all its posts are recent


class Trends(NamedTuple):
    days: int
    earlier_days: int
    rising: list[Trend]  # the clearest first


def find_trends(daily: Volume, sizes: np.ndarray) -> Trends | None:
    """The series whose share of the last days is well above their share of the days before.

    `daily` has a bin for each of the last days; `sizes` holds each series' posts on all days.
    """
    days = min(RECENT_DAYS, max(1, daily.span.days // 4))  # a short corpus keeps most of its days to compare with
    earlier_counts = daily.counts[:, -days * (1 + EARLIER_WINDOWS) : -days]
    if not earlier_counts.shape[1]:
        return None
    recent, earlier = daily.counts[:, -days:].sum(axis=1), earlier_counts.sum(axis=1)
    share, earlier_share = recent / max(recent.sum(), 1), earlier / max(earlier.sum(), 1)
    # The two-proportion z-test.
    pooled = (recent + earlier) / max(recent.sum() + earlier.sum(), 1)
    variance = pooled * (1 - pooled) * (1 / max(recent.sum(), 1) + 1 / max(earlier.sum(), 1))
    deviations = (share - earlier_share) / np.sqrt(np.maximum(variance, 1e-12))
    is_new = recent >= _NEW_SHARE * sizes
    has_risen = (share >= _LEAST_FACTOR * earlier_share) & (deviations >= _LEAST_DEVIATIONS)
    chosen = (recent >= _FEWEST_POSTS) & (is_new | has_risen)
    rising = [
        Trend(int(row), int(recent[row]), float(share[row]), float(earlier_share[row]), bool(is_new[row]))
        for row in np.argsort(-deviations, kind="stable")
        if chosen[row]
    ]
    return Trends(days, earlier_counts.shape[1], rising)


def as_date(day: int) -> date:
    return date.fromordinal(max(1, _EPOCH.toordinal() + day))  # a first bin can begin before the year 1


def as_number(day: date) -> int:
    return (day - _EPOCH).days
