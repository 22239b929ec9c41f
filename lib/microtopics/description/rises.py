"""The topics that are rising by the report's rule, and since when."""

from typing import NamedTuple

import numpy as np
from pyspark.sql import DataFrame

from microtopics.report.volume import COMPARED_DAYS, RECENT_DAYS, Span, Trend, Volume, find_trends


class Rise(NamedTuple):
    trend: Trend
    since: int
    """The first of the days that made it rise. It has been rising on each day since they ended."""


def find_rises(topic_days: DataFrame) -> tuple[int | None, dict[int, Rise]]:
    """The store's latest day, counted from 1970, and the rises on it by topic, the clearest first."""
    cells = topic_days.selectExpr("topic", "unix_date(day)", "distinct_posts").where("distinct_posts > 0").toArrow()
    return rises_in(*(column.to_numpy() for column in cells.columns))


def rises_in(topics: np.ndarray, days: np.ndarray, posts: np.ndarray) -> tuple[int | None, dict[int, Rise]]:
    if not len(days):
        return None, {}
    span, (ids, rows) = Span.without_strays(days, posts), np.unique(topics, return_inverse=True)
    first = max(span.first, span.last + 1 - 2 * COMPARED_DAYS)
    daily = Volume.of(Span(first, span.last), 1, len(ids), rows, days, posts).counts
    sizes = np.bincount(rows, posts * ((days >= span.first) & (days <= span.last)))
    rises: dict[int, Rise] = {}
    for ago in range(min(COMPARED_DAYS, span.days)):
        end = daily.shape[1] - ago
        trends = find_trends(
            Volume(Span(first, span.last - ago), 1, daily[:, :end]), sizes - daily[:, end:].sum(axis=1)
        )
        since = span.last - ago + 1 - RECENT_DAYS
        for trend in trends.rising if trends else ():
            topic = int(ids[trend.row])
            if not ago:
                rises[topic] = Rise(trend, since)
            elif topic in rises and rises[topic].since == since + 1:
                rises[topic] = rises[topic]._replace(since=since)
    return span.last, rises
