"""A few recent threads for the report, with the replies that cleaning dropped."""

from collections import defaultdict

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from microtopics.description.examples import QUOTED, Read
from microtopics.engine.frames import at_once
from microtopics.engine.lookups import among, having
from microtopics.report.data import Post, Reply, Thread, Threads

_THREADS, _BEST_SIZE = 6, 12
_MOST_POSTS = 60  # of one thread


def gather_threads(read: Read) -> Threads:
    """The latest posts' threads of a readable size, by preference those that lost some replies and kept more."""
    verdicts, counts = read("thread_posts"), [F.expr("count(*) AS posts"), F.expr("count_if(NOT kept) AS dropped")]
    [total] = verdicts.agg(*counts).collect()
    if not total.posts:
        return Threads()
    merit = {
        "lost_none": F.expr("dropped = 0"),
        "lost_most": F.expr("2 * dropped >= posts"),
        "distance": F.expr(f"greatest(posts - {_BEST_SIZE}, {_BEST_SIZE} - posts)"),
        "lot": F.xxhash64("thread_id"),
    }
    sizes = having(verdicts, "thread_id", read("latest_posts")).groupBy("thread_id").agg(*counts)
    chosen = sizes.withColumns(merit).orderBy(*merit).limit(_THREADS).collect()
    ids = [row.thread_id for row in chosen]
    heads = among(read("post_topics").select("id", "topic"), "id", ids)
    members, topics = at_once([_members(read, ids).collect, heads.collect])
    examples = []
    for thread_id, posts, dropped, *_ in chosen:
        head, *replies = sorted((row for row in members if row.thread_id == thread_id), key=lambda row: row.position)
        examples.append(Thread(dict(topics).get(thread_id), posts, dropped, _post(head), _nested(replies)))
    return Threads(total.posts, total.dropped, examples)


def _members(read: Read, ids: list[str]) -> DataFrame:
    """Each thread's first posts. The root leads, or where it is missing, the earliest post."""
    verdicts = among(read("thread_posts"), "thread_id", ids).select("id", "kept", "reason")
    posts = among(read("posts").selectExpr("id", "thread_id", "parent_id", "created_at", *QUOTED), "thread_id", ids)
    position = "row_number() OVER (PARTITION BY thread_id ORDER BY id != thread_id, created_at NULLS LAST, id)"
    placed = posts.join(verdicts, "id", "inner").withColumn("position", F.expr(position))
    return placed.where(f"position <= {_MOST_POSTS}").drop("created_at")


def _nested(rows: list[Row]) -> list[Reply]:
    """Each reply is followed by those that answer it."""
    ids = {row.id for row in rows}
    answers: dict[str | None, list[Row]] = defaultdict(list)
    for row in rows:
        answers[row.parent_id if row.parent_id in ids else None].append(row)

    def below(parent: str | None, depth: int) -> list[Reply]:
        return [
            reply
            for row in answers[parent]
            for reply in (Reply(_post(row), row.kept, row.reason, depth), *below(row.id, depth + 1))
        ]

    return below(None, 0)


def _post(row: Row) -> Post:
    return Post(row.text, row.author, row.day)
