"""The posts, links and threads that a report quotes. Only chosen posts' text leaves a scan."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from microtopics.description.samples import thinned
from microtopics.description.values import LONGEST_VALUE
from microtopics.engine.frames import at_once
from microtopics.engine.lookups import among
from microtopics.report.data import Examples, Link, Post, Reply, Thread, Threads, Topic
from microtopics.report.examples import Sampled, choose_examples, with_pages
from microtopics.report.names import by_merit

Read = Callable[[str], DataFrame]

_SAMPLE, _FEWEST_SAMPLED = 30_000, 10
_LONGEST_TEXT = 400
_QUOTED = (
    f"IF(length(text) > {_LONGEST_TEXT}, left(text, {_LONGEST_TEXT}) || '…', coalesce(text, '')) AS text",
    "left(author, 60) AS author",
    "day",
)
_THREADS, _THREAD_SIZE = 4, 10
_KEPT_SHOWN, _DROPPED_SHOWN = 6, 3


def gather_examples(read: Read, topics: list[Topic], n: int) -> list[Examples]:
    """For each topic, its hashtags and up to n links and typical posts."""
    is_sampled = sum(topic.posts for topic in topics) > _SAMPLE
    quota = max(_FEWEST_SAMPLED, _SAMPLE // len(topics)) if is_sampled else _SAMPLE
    jobs: list[Callable[[], Any]] = [partial(_sample, read, topics, quota), partial(_shared_links, read, 2 * n)]
    samples, shared = at_once(jobs)

    def exact_links(topic: Topic) -> dict[str, int] | None:
        return shared.get(topic.topic, {}) if len(samples[topic.topic]) < topic.posts else None

    chosen = [choose_examples(samples[topic.topic], by_merit(topic.facets), exact_links(topic), n) for topic in topics]
    links = [link for found in chosen for link in (*found.links, *(post.link for post in found.posts))]
    pages = _pages(read, {link.url for link in links if link})
    return [with_pages(found, pages, n) for found in chosen]


def _sample(read: Read, topics: list[Topic], quota: int) -> dict[int, list[Sampled]]:
    table = (
        thinned(read("topic_samples"), {topic.topic: topic.posts for topic in topics}, quota)
        .selectExpr(
            "draw",
            "topic",
            *_QUOTED,
            "coalesce(slice(hashtags, 1, 30), array()) AS hashtags",
            "coalesce(slice(urls, 1, 30), array()) AS urls",
            "round(coalesce(probability, 0), 4) AS probability",
        )
        .toArrow()
    )
    samples = defaultdict(list)
    for _, topic, *columns in zip(*table.sort_by("draw").to_pydict().values(), strict=True):
        post = Sampled(*columns)
        post.urls[:] = [url for url in post.urls if len(url) <= LONGEST_VALUE]
        samples[topic].append(post)
    return samples


def _shared_links(read: Read, n: int) -> dict[int, dict[str, int]]:
    """Each topic's most shared links. In a sample, nearly every link is seen once."""
    aliases = (
        read("pages").where(f"url != final_url AND length(final_url) <= {LONGEST_VALUE}").select("url", "final_url")
    )
    links = read("topic_values").where("kind = 'link'").withColumnRenamed("value", "url")
    links = links.join(aliases, "url", "left").withColumn("url", F.coalesce("final_url", "url"))
    counted = links.groupBy("topic", "url").agg(F.sum("posts").alias("posts")).where("posts > 1")
    place = F.row_number().over(Window.partitionBy("topic").orderBy(F.desc("posts"), "url"))
    shared: dict[int, dict[str, int]] = defaultdict(dict)
    for topic, url, count, _ in counted.withColumn("place", place).where(f"place <= {n}").collect():
        shared[topic][url] = count
    return shared


def _pages(read: Read, urls: set[str]) -> dict[str, Link]:
    if not urls:
        return {}
    pages = read("pages").selectExpr("url", "final_url", "nullif(left(trim(title), 160), '') AS title")
    found = among(pages.where(f"length(final_url) <= {LONGEST_VALUE}"), "url", urls).collect()
    return {url: Link(final_url, title) for url, final_url, title in found}


def gather_threads(read: Read) -> Threads:
    """A few threads of a readable size, by preference ones that lost some replies and kept more."""
    threads, counts = read("thread_posts"), [F.expr("count(*) AS posts"), F.expr("count_if(NOT kept) AS dropped")]
    merit = {
        "lost_none": F.expr("dropped = 0"),
        "lost_most": F.expr("2 * dropped >= posts"),
        "distance": F.expr(f"greatest(posts - {_THREAD_SIZE}, {_THREAD_SIZE} - posts)"),
        "lot": F.xxhash64("thread_id"),
    }
    best = threads.groupBy("thread_id").agg(*counts).withColumns(merit).orderBy(*merit).limit(_THREADS)
    chosen, [total] = at_once([best.collect, threads.agg(*counts).collect])
    if not chosen:
        return Threads()
    ids = [row.thread_id for row in chosen]
    heads = read("post_topics").where(F.col("id").isin(ids)).select("id", "topic")
    members, topics = at_once([_members(read, ids).collect, heads.collect])
    examples = []
    for thread_id, posts, dropped, *_ in chosen:
        own = sorted((row for row in members if row.thread_id == thread_id), key=lambda row: row.position)
        head, *replies = (Reply(Post(row.text, row.author, row.day), row.kept) for row in own)
        examples.append(Thread(dict(topics).get(thread_id), posts, dropped, head.post, replies))
    return Threads(total.posts, total.dropped, examples)


def _members(read: Read, ids: list[str]) -> DataFrame:
    """Each thread's head, and its first kept and dropped replies, with those that have words first."""
    is_chosen = F.col("thread_id").isin(ids)
    verdicts = read("thread_posts").where(is_chosen).select("id", "kept")
    posts = read("posts").where(is_chosen).drop("kept").join(verdicts, "id", "inner")
    # The root leads, or where it is missing, the earliest post.
    in_order = "PARTITION BY thread_id ORDER BY id != thread_id, created_at NULLS LAST, id"
    by_merit = "PARTITION BY thread_id, kept ORDER BY position > 1, fingerprint IS NULL, position"
    placed = posts.selectExpr(
        "thread_id", "kept", "fingerprint", *_QUOTED, f"row_number() OVER ({in_order}) AS position"
    ).selectExpr("*", f"row_number() OVER ({by_merit}) AS place")
    return placed.where(f"place <= IF(kept, {_KEPT_SHOWN}, {_DROPPED_SHOWN})")
