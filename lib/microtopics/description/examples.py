"""The posts, links and threads that a report quotes. Only chosen posts' text leaves a scan."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from microtopics.description.sizes import FITS_ITS_TOPIC, even_sample
from microtopics.engine.frames import at_once
from microtopics.engine.lookups import among
from microtopics.report.data import Examples, Link, Post, Reply, Thread, Threads, Topic
from microtopics.report.examples import Sampled, choose_examples, with_pages
from microtopics.report.names import by_merit

Read = Callable[[str], DataFrame]

_SAMPLE, _FEWEST_SAMPLED = 30_000, 10
_MOST_SHARED_LINKS = 20_000
_LONGEST_TEXT, _LONGEST_LINK = 400, 1_000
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
    jobs: list[Callable[[], Any]] = [
        partial(_sample, read, topics if is_sampled else None),
        partial(_shared_links, read, 2 * n) if is_sampled else dict,
    ]
    samples, shared = at_once(jobs)

    def exact_links(topic: Topic) -> dict[str, int] | None:
        return shared.get(topic.topic, {}) if is_sampled and len(samples[topic.topic]) < topic.posts else None

    chosen = [choose_examples(samples[topic.topic], by_merit(topic.facets), exact_links(topic), n) for topic in topics]
    links = [link for found in chosen for link in (*found.links, *(post.link for post in found.posts))]
    pages = _pages(read, {link.url for link in links if link})
    return [with_pages(found, pages, n) for found in chosen]


def _sample(read: Read, topics: list[Topic] | None) -> dict[int, list[Sampled]]:
    """About equally many posts of each of `topics`, or with None, all posts that fit a topic."""
    labels = read("post_topics").where(FITS_ITS_TOPIC)
    if topics:
        quota = max(_FEWEST_SAMPLED, _SAMPLE // len(topics))
        labels = even_sample(labels, {topic.topic: topic.posts for topic in topics}, quota)
    joined = read("posts").join(F.broadcast(labels.select("id", "topic", "probability")), "id", "inner")
    table = joined.selectExpr(
        "xxhash64(id) AS shuffled",
        "topic",
        *_QUOTED,
        "coalesce(slice(hashtags, 1, 30), array()) AS hashtags",
        "coalesce(slice(urls, 1, 30), array()) AS urls",
        "round(coalesce(probability, 0), 4) AS probability",
    ).toArrow()
    samples = defaultdict(list)
    for _, topic, *columns in zip(*table.sort_by("shuffled").to_pydict().values(), strict=True):
        post = Sampled(*columns)
        post.urls[:] = [url for url in post.urls if len(url) <= _LONGEST_LINK]
        samples[topic].append(post)
    return samples


def _shared_links(read: Read, n: int) -> dict[int, dict[str, int]]:
    """Exact counts for each topic's most shared links. In a sample, nearly every link is seen once."""
    popular = read("url_variance").where(f"shares > 1 AND length(url) <= {_LONGEST_LINK}")
    popular = popular.orderBy(F.desc("shares"), "url").limit(_MOST_SHARED_LINKS).select("url")
    aliases = read("pages").where("url != final_url").selectExpr("url", "final_url")
    shares = read("posts").selectExpr("id", "explode(urls) AS url").join(aliases, "url", "left")
    shares = shares.selectExpr("id", "coalesce(final_url, url) AS url")
    shares = shares.join(F.broadcast(popular), "url", "left_semi")
    labelled = shares.join(read("post_topics").where(FITS_ITS_TOPIC), "id", "inner")
    place = F.row_number().over(Window.partitionBy("topic").orderBy(F.desc("count"), "url"))
    counted = labelled.groupBy("topic", "url").count().withColumn("place", place).where(f"place <= {n}")
    shared: dict[int, dict[str, int]] = defaultdict(dict)
    for topic, url, count, _ in counted.collect():
        shared[topic][url] = count
    return shared


def _pages(read: Read, urls: set[str]) -> dict[str, Link]:
    if not urls:
        return {}
    pages = read("pages").selectExpr("url", "final_url", "nullif(left(trim(title), 160), '') AS title")
    found = among(pages.where(f"length(final_url) <= {_LONGEST_LINK}"), "url", urls).collect()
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
    posts = read("posts").where(is_chosen).join(verdicts, "id", "inner")
    # The root leads, or where it is missing, the earliest post.
    in_order = "PARTITION BY thread_id ORDER BY id != thread_id, created_at NULLS LAST, id"
    by_merit = "PARTITION BY thread_id, kept ORDER BY position > 1, fingerprint IS NULL, position"
    placed = posts.selectExpr(
        "thread_id", "kept", "fingerprint", *_QUOTED, f"row_number() OVER ({in_order}) AS position"
    ).selectExpr("*", f"row_number() OVER ({by_merit}) AS place")
    return placed.where(f"place <= IF(kept, {_KEPT_SHOWN}, {_DROPPED_SHOWN})")
