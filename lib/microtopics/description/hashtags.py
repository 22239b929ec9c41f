"""The most used hashtags, and their significant terms on their busiest days."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pyspark.sql import functions as F

from microtopics.description.examples import Read
from microtopics.engine.frames import at_once
from microtopics.engine.lookups import among
from microtopics.report.data import Hashtag, HashtagDay
from microtopics.report.terms import commonest_spellings
from microtopics.report.volume import Span, Volume, as_date

_HASHTAGS, _DAYS, _WORDS, _BINS = 24, 10, 8, 200

_Usage = dict[int | None, int]  # posts by day


def gather_hashtags(read: Read) -> list[Hashtag]:
    usages = _most_used(read)
    if not usages:
        return []
    busiest = {hashtag: _busiest(usage) for hashtag, usage in usages.items()}
    jobs: list[Callable[[], Any]] = [
        partial(_significant_words, read, busiest),
        among(read("hashtag_recency").select("hashtag", "sigma", "from_urls"), "hashtag", usages).collect,
    ]
    words, recency_rows = at_once(jobs)
    recency = {hashtag: (sigma, from_urls) for hashtag, sigma, from_urls in recency_rows}
    hashtags = []
    for hashtag, usage in usages.items():
        total = sum(usage.values())
        days = [HashtagDay(as_date(day), usage[day], words[hashtag, day]) for day in busiest[hashtag]]
        days.append(HashtagDay(None, total, words[hashtag, None]))  # where terms were scored without time
        days = [day for day in days if day.words]
        sigma, from_urls = recency.get(hashtag, (None, False))
        days_used = len(usage.keys() - {None})
        hashtags.append(Hashtag(hashtag, total, sigma, from_urls, _volume(usage), days, days_used))
    return hashtags


def _most_used(read: Read) -> dict[str, _Usage]:
    days = read("hashtag_days").selectExpr("hashtag", "unix_date(day) AS day", "posts")
    totals = days.groupBy("hashtag").agg(F.sum("posts").alias("total"))
    most_used = totals.orderBy(F.desc("total"), "hashtag").limit(_HASHTAGS)
    table = days.join(F.broadcast(most_used), "hashtag", "inner").toArrow()
    usages: dict[str, _Usage] = defaultdict(dict)
    for row in table.sort_by([("total", "descending"), ("hashtag", "ascending")]).to_pylist():
        usages[row["hashtag"]][row["day"]] = row["posts"]
    return usages


def _busiest(usage: _Usage) -> list[int]:
    days = [day for day in usage if day is not None]
    return sorted(sorted(days, key=lambda day: (-usage[day], day))[:_DAYS])


def _significant_words(read: Read, busiest: dict[str, list[int]]) -> dict[tuple[str, int | None], list[str]]:
    days = ", ".join(map(str, sorted(set().union(*busiest.values())))) or "NULL"
    terms = read("hashtag_terms").where(F.col("hashtag").isin(list(busiest))).where(f"rank <= {_WORDS}")
    terms = terms.selectExpr("hashtag", "unix_date(day) AS day", "rank", "term")
    rows = terms.where(f"day IS NULL OR day IN ({days})").toArrow().sort_by("rank").to_pylist()
    rows = [row for row in rows if row["day"] is None or row["day"] in busiest[row["hashtag"]]]
    spellings = commonest_spellings(
        among(read("words").union(read("recent_words")), "term", {row["term"] for row in rows}).toArrow()
    )
    words = defaultdict(list)
    for row in rows:
        words[row["hashtag"], row["day"]].append(spellings.get(row["term"], row["term"]))
    return words


def _volume(usage: _Usage) -> Volume | None:
    dated = [(day, posts) for day, posts in usage.items() if day is not None]
    if len(dated) < 2:
        return None
    days, posts = np.array(dated).T
    span = Span.without_strays(days, posts)
    return Volume.of(span, span.step(_BINS), 1, np.zeros_like(days), days, posts)
