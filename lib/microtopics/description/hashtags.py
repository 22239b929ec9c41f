"""The hashtags that have a panel in the report: the most used, and those that topics' cards list."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from microtopics.description.examples import Read
from microtopics.description.hashtag_peaks import day_key, most_used
from microtopics.engine.frames import at_once
from microtopics.engine.lookups import among
from microtopics.report.data import Hashtag, HashtagDay
from microtopics.report.volume import MOST_BINS, Span, Volume

_DAYS_IN_ALL = 300_000  # on which the hashtags were used; with more, their bars are weeks
_TOPICS = 6  # for each hashtag


def gather_hashtags(read: Read, on_cards: set[str]) -> list[Hashtag]:
    """The most used first."""
    wanted = on_cards | set(most_used(read("hashtag_days")).toArrow()["hashtag"].to_pylist())
    if not wanted:
        return []
    uses = read("topic_values").where("kind = 'hashtag'").withColumnRenamed("value", "hashtag")
    jobs: list[Callable[[], Any]] = [
        among(read("hashtag_days"), "hashtag", wanted).selectExpr("hashtag", "unix_date(day) AS day", "posts").toArrow,
        among(read("hashtag_recency"), "hashtag", wanted).toArrow,
        partial(_leading_topics, among(uses, "hashtag", wanted)),
        partial(_peak_words, read),
    ]
    usage, recency_rows, topics, words = at_once(jobs)
    recency = {row["hashtag"]: (row["sigma"], row["from_urls"]) for row in recency_rows.to_pylist()}
    most_bins = MOST_BINS if len(usage) <= _DAYS_IN_ALL else _DAYS_IN_ALL // len(wanted)
    grouped = usage.group_by("hashtag").aggregate([("day", "list"), ("posts", "list")])
    hashtags = []
    for name, day_list, post_list in zip(*grouped.select(["hashtag", "day_list", "posts_list"]).columns, strict=True):
        hashtag, is_dated = name.as_py(), day_list.values.is_valid().to_numpy(zero_copy_only=False)
        days, posts = day_list.values.drop_null().to_numpy(), post_list.values.to_numpy()
        volume = _volume(days, posts[is_dated], most_bins)
        sigma, from_urls = recency.get(hashtag, (None, False))
        hashtags.append(
            Hashtag(hashtag, int(posts.sum()), sigma, from_urls, volume, words[hashtag], len(days), topics[hashtag])
        )
    return sorted(hashtags, key=lambda found: (-found.posts, found.hashtag))


def _leading_topics(uses: DataFrame) -> dict[str, list[tuple[int, int]]]:
    place = F.row_number().over(Window.partitionBy("hashtag").orderBy(F.desc("posts"), "topic"))
    leading = uses.select("hashtag", "topic", "posts", place.alias("place")).where(f"place <= {_TOPICS}").toArrow()
    topics = defaultdict(list)
    for hashtag, topic, posts, _ in _rows(leading.sort_by("place")):
        topics[hashtag].append((topic, posts))
    return topics


def _peak_words(read: Read) -> dict[str, list[HashtagDay]]:
    """A day's words may lag a little, so its count is taken from `hashtag_days`."""
    peaks = day_key(read("hashtag_peaks")).select("hashtag", "day_key", "words").where("size(words) > 0")
    counted = day_key(read("hashtag_days")).join(F.broadcast(peaks), ["hashtag", "day_key"], "inner")
    days = defaultdict(list)
    for hashtag, *day in _rows(counted.select("hashtag", "day", "posts", "words").toArrow().sort_by("day")):
        days[hashtag].append(HashtagDay(*day))
    return days


def _rows(table: pa.Table) -> zip:
    return zip(*table.to_pydict().values(), strict=True)


def _volume(days: np.ndarray, posts: np.ndarray, most_bins: int) -> Volume | None:
    if not len(days):
        return None
    span = Span(int(days.min()), int(days.max()))
    if span.days > most_bins:
        span = Span.without_strays(days, posts)
    return Volume.of(span, span.step(most_bins), 1, np.zeros_like(days), days, posts)
