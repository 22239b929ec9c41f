"""What a topic's card lists and quotes: its hashtags, authors, links and typical posts."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from functools import partial

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from microtopics.description.samples import thinned
from microtopics.description.values import LONGEST_VALUE
from microtopics.engine.frames import at_once
from microtopics.engine.lookups import among
from microtopics.report.data import Examples, Link, Topic
from microtopics.report.examples import (
    Sampled,
    by_typicality,
    commonest_first,
    posts_over_time,
    typical_posts,
    with_pages,
)
from microtopics.report.names import by_merit

Read = Callable[[str], DataFrame]
Values = dict[str, dict[int, dict[str, int]]]
"""Posts by kind, topic and value, the most first."""

_LISTED = 8  # values of each kind; more would crowd a card
_TYPICAL, _OVER_TIME = 5, 40  # posts for each topic
_QUOTED_IN_ALL = 4_000  # with many topics, each gets a smaller part of these
_SAMPLE, _FEWEST_SAMPLED = 20_000, 10
_LONGEST_TEXT = 400
QUOTED = (
    f"IF(length(text) > {_LONGEST_TEXT}, left(text, {_LONGEST_TEXT}) || '…', coalesce(text, '')) AS text",
    "left(author, 60) AS author",
    "day",
)


def gather_values(read: Read) -> Values:
    """Each topic's leading hashtags, authors and links. Links that lead to one page are counted as one."""
    aliases = read("pages").where(f"url != final_url AND length(final_url) <= {LONGEST_VALUE}")
    rows = read("topic_values").join(
        aliases.selectExpr("'link' AS kind", "url AS value", "final_url"), ["kind", "value"], "left"
    )
    counted = rows.withColumn("value", F.coalesce("final_url", "value")).groupBy("kind", "topic", "value")
    place = F.row_number().over(Window.partitionBy("kind", "topic").orderBy(F.desc("posts"), "value"))
    leading = counted.agg(F.sum("posts").alias("posts")).withColumn("place", place).where(f"place <= {_LISTED}")
    values: Values = defaultdict(lambda: defaultdict(dict))
    for kind, topic, value, posts, _ in zip(*leading.toArrow().sort_by("place").to_pydict().values(), strict=True):
        values[kind][topic][value] = posts
    return values


def with_examples(
    read: Read, topics: list[Topic], values: Values, rising: list[int], since: date | None
) -> list[Topic]:
    """The `rising` topics also get posts of the last days, which begin with `since`."""
    sizes, room = {topic.topic: topic.posts for topic in topics}, max(1, _QUOTED_IN_ALL // len(topics))
    quota = max(_FEWEST_SAMPLED, _SAMPLE // len(topics)) if sum(sizes.values()) > _SAMPLE else _SAMPLE
    jobs = [partial(_by_topic, thinned(read("topic_samples"), sizes, quota)), partial(_recent, read, rising, since)]
    samples, recent = at_once(jobs)

    def choose(topic: Topic) -> Examples:
        words, sample = by_merit(topic.facets), samples[topic.topic]
        ranked = by_typicality(sample, words)
        posts, more = typical_posts(ranked, min(_TYPICAL, room)), posts_over_time(ranked, min(_OVER_TIME, room))
        if late := recent.get(topic.topic):
            more = typical_posts(by_typicality(late, commonest_first(words, late)), _TYPICAL) + more
        hashtags, authors = (
            [(value, count / topic.posts) for value, count in values[kind][topic.topic].items()]
            for kind in ("hashtag", "author")
        )
        links = [Link(url, posts=count) for url, count in values["link"][topic.topic].items()]
        more = [post for post in dict.fromkeys(more) if post.text and post not in posts]
        return Examples(hashtags, links, posts, len(sample), authors, more)

    chosen = [choose(topic) for topic in topics]
    links = [link for found in chosen for link in (*found.links, *(p.link for p in found.posts + found.more_posts))]
    pages = _pages(read, {link.url for link in links if link})
    return [
        replace(topic, examples=with_pages(found, pages, min(_TYPICAL, room)))
        for topic, found in zip(topics, chosen, strict=True)
    ]


def _recent(read: Read, topics: list[int], since: date | None) -> dict[int, list[Sampled]]:
    if not (topics and since):
        return {}
    rows = read("latest_posts").unionByName(read("topic_samples"), allowMissingColumns=True)
    return _by_topic(among(rows, "topic", topics).where(F.col("day") >= since))


def _by_topic(rows: DataFrame) -> dict[int, list[Sampled]]:
    table = rows.selectExpr(
        "xxhash64(id) AS lot",
        "topic",
        *QUOTED,
        "greatest(size(hashtags), 0) AS hashtags",
        f"IF(length(get(urls, 0)) <= {LONGEST_VALUE}, get(urls, 0), NULL) AS url",
        "round(coalesce(probability, 0), 4) AS probability",
    ).toArrow()
    posts = defaultdict(list)
    for _, topic, *columns in zip(*table.sort_by("lot").to_pydict().values(), strict=True):
        posts[topic].append(Sampled(*columns))
    return posts


def _pages(read: Read, urls: set[str]) -> dict[str, Link]:
    if read("pages").isEmpty():
        return {}
    pages = read("pages").selectExpr("url", "final_url", "nullif(left(trim(title), 160), '') AS title")
    found = among(pages.where(f"length(final_url) <= {LONGEST_VALUE}"), "url", urls).collect()
    return {url: Link(final_url, title) for url, final_url, title in found}
