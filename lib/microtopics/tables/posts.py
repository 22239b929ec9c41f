"""The posts, what was left out of them, and their words."""

from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.engine.lookups import having
from microtopics.enrichment.repeats import first_copies
from microtopics.ingest.validation import ROW_WITH_ID
from microtopics.ingest.versions import DELETED, ERASED
from microtopics.tables.batch import Batch
from microtopics.tables.table import Change, Context, Revision, Table


def _update_posts(batch: Batch) -> Change | None:
    if batch.moved is not None:
        return Change(batch.new.unionByName(batch.moved), batch.stale_ids(batch.moved.select("id")))
    return Change(batch.new, batch.stale_ids()) if batch else None


def with_revalued(posts: Revision, revalued: DataFrame | None) -> Revision:
    """Adds the posts with new kept values. It comes after the graph, so that no reader of `posts` is due."""
    if revalued is None:
        return posts
    change = posts.change or Change(revalued.limit(0))
    moved = change.rows.select("id", F.col("thread_id").alias("new_thread"))
    rows = revalued.join(moved, "id", "left").withColumn("thread_id", F.coalesce("new_thread", "thread_id"))
    rows = schemas.conform(rows, schemas.POSTS).unionByName(change.rows.join(revalued, "id", "left_anti"))
    stale = revalued.select("id") if change.stale is None else revalued.select("id").union(change.stale)
    return replace(posts, change=replace(change, rows=rows, stale=stale))


def _update_rejects(
    context: Context,
    new_rejects: DataFrame | None,
    grown_files: tuple[str, ...],
    deletions: Revision,
    stored_rejects: DataFrame | None,
) -> Change | None:
    if grown_files and stored_rejects is not None:
        # A record that was only cut short is whole now. The file's other rejects come again.
        stored_rejects = stored_rejects.where(~F.col("source").isin(*grown_files))
    parts = [part for part in (stored_rejects, new_rejects) if part is not None]
    if not parts:
        return None
    # A file that has changed is read again from its start, and so brings its old rejects again.
    rejects = parts[0] if len(parts) == 1 else parts[0].union(parts[1].exceptAll(parts[0]))
    if deletions.is_filled:
        erased = deletions.rows.where(F.col("reason").isin(DELETED, ERASED))
        named = erased.select(F.concat(F.lit(ROW_WITH_ID), "id").alias("record"))
        rejects = rejects.join(named, "record", "left_anti")
    return Change(context.hold(rejects), whole=True)


def _update_deletions(
    context: Context,
    new_deletions: DataFrame | None,
    stored_deletions: DataFrame | None,
    stored_post_topics: DataFrame | None,
) -> Change | None:
    """An id has one tombstone, the latest."""
    if new_deletions is None:
        return None
    rows = new_deletions
    for known in (stored_post_topics, stored_deletions):
        if known is not None:
            topics = known.join(new_deletions, "id", "left_semi").groupBy("id").agg(F.max("topic").alias("last"))
            rows = rows.join(topics, "id", "left").withColumn("topic", F.coalesce("topic", "last")).drop("last")
    rows = context.hold(rows)
    return Change(rows, rows.select("id"))


def _update_holders(new_holders: Change | None) -> Change | None:
    return new_holders


def _find_first_copies(context: Context, posts: Revision) -> DataFrame:
    return context.hold(first_copies(posts.rows))


def _find_first_copies_of_batch(context: Context, batch: Batch, posts: Revision) -> DataFrame:
    """Only for the texts that come or go."""
    texts = batch.new.select("fingerprint").union(batch.removed.select("fingerprint"))
    copies = context.hold(having(posts.rows.select("id", "created_at", "fingerprint"), "fingerprint", texts))
    return first_copies(copies)


POSTS = Table(
    "posts",
    schemas.POSTS,
    key=("id",),
    settings=("input", "text"),
    update=_update_posts,
    fixed=("text", "input.timezone"),
    order=("day", "id"),
)
REJECTS = Table("rejects", schemas.REJECTS, update=_update_rejects)
DELETIONS = Table("deletions", schemas.DELETIONS, ("id",), update=_update_deletions)
HOLDERS = Table("holders", schemas.HOLDERS, ("id", "source"), update=_update_holders)
FIRST_COPIES = Table("first_copies", build=_find_first_copies, update=_find_first_copies_of_batch, stage="copies")
