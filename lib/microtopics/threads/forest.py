"""Which thread each post belongs to, from reply links and conversation ids."""

import math
from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics.engine.frames import Hold
from microtopics.threads.pointers import jump_pointers

NODES_PER_TASK = 500_000
_NODES = "id string, target string, lowest string, done boolean, is_post boolean, linked boolean"


def link_threads(posts: DataFrame, hold: Hold) -> DataFrame:
    """`id` and `thread_id` of each post that is a reply, has one, or shares its conversation with another.

    A post with a conversation id takes it. Any other takes its parent's thread, which ends at the root's id,
    at a missing parent's id, or at the least id of a cycle.
    """
    nodes = hold(_nodes(posts).mapInArrow(_jump, _NODES))
    while True:
        total, unfinished = nodes.agg(F.count("*"), F.count_if(~F.col("done"))).collect()[0]
        if not unfinished:
            break
        nodes = hold(_next_round(nodes, math.ceil(total / NODES_PER_TASK)))
    return (
        nodes.where("is_post")
        .selectExpr("id", "target AS thread_id", "linked OR count(*) OVER (PARTITION BY target) > 1 AS joined")
        .where("joined")
        .select("id", "thread_id")
    )


def relinked(posts: DataFrame, links: DataFrame) -> DataFrame:
    """All the posts, with the `thread_id` that `link_threads` found, or else their own id."""
    linked = posts.drop("thread_id").join(links, "id", "left")
    return linked.withColumn("thread_id", F.coalesce("thread_id", "id"))


def with_threads(posts: DataFrame, hold: Hold) -> tuple[DataFrame, DataFrame]:
    """All the posts with `thread_id` set, and those of them that are in a thread."""
    linked = hold(relinked(posts, link_threads(posts, hold).withColumn("is_member", F.lit(True))))
    return linked.drop("is_member"), linked.where("is_member").drop("is_member")


def _nodes(posts: DataFrame) -> DataFrame:
    """One row for each post and each missing parent, pointing one step up."""
    links = posts.selectExpr(
        "id",
        "nullif(nullif(parent_id, ''), id) AS parent",
        "nullif(conversation_id, '') AS conversation",
    )
    # Each post speaks of itself and of its parent, which may be missing or lack the conversation id.
    claims = links.selectExpr("explode(array(id, parent)) AS node", "*").where("node IS NOT NULL")
    known = claims.groupBy("node").agg(
        F.expr("min(parent) FILTER (WHERE node = id) AS parent"),
        F.expr("min(conversation) FILTER (WHERE node = id) AS own"),
        F.expr("min(conversation) AS inherited"),
        F.expr("bool_or(node = id) AS is_post"),
        F.expr("bool_or(parent IS NOT NULL) AS linked"),
    )
    return known.selectExpr(
        "node AS id",
        "coalesce(own, parent, inherited, node) AS target",
        "node AS lowest",
        "own IS NOT NULL OR parent IS NULL AS done",
        "is_post",
        "linked",
    )


def _next_round(nodes: DataFrame, tasks: int) -> DataFrame:
    """Send each unfinished node to the task that holds a copy of its target."""
    at_home = nodes.selectExpr("*", "id AS place", "done AS stays")
    visiting = nodes.where("NOT done").selectExpr("*", "target AS place", "true AS stays")
    met = at_home.union(visiting).repartition(tasks, "place").drop("place")
    return met.mapInArrow(_jump, f"{_NODES}, stays boolean").where("stays").drop("stays")


def _jump(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    if partition := list(batches):
        yield from jump_pointers(pa.Table.from_batches(partition)).to_batches()
