"""Posts that someone else has deleted, changed or inserted in the store's own table, as a batch."""

from collections import Counter
from dataclasses import replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.enrichment.analysis import analyse_posts
from microtopics.errors import UserError
from microtopics.ingest.reader import erasure_records
from microtopics.run.execution import Stored
from microtopics.tables.batch import Batch, read_batch
from microtopics.tables.graph import SCHEMAS
from microtopics.tables.table import Context

_DERIVED = ("terms", "hashtags", "urls", "day", "fingerprint")


def outside_batch(context: Context, stored: Stored, earlier_ids: DataFrame | None) -> Batch:
    """Old versions may be gone, so this compares the table with the labels, and each post with its own analysis.

    `earlier_ids` are those of the posts that the last run left, for when labels have been deleted too.
    """
    posts, config = stored("posts"), context.config
    labels, topics = (
        schemas.empty(context.spark, SCHEMAS[name]) if stored(name) is None else stored(name)
        for name in ("post_topics", "topics")
    )
    _check_ids(posts)
    had = labels.select("id") if earlier_ids is None else labels.select("id").union(earlier_ids)
    deleted = context.hold(had.subtract(posts.select("id")))
    records = erasure_records(context.spark, deleted, [])
    batch = read_batch(context, records, posts, stored("deletions"), stored("holders"))
    analysed = analyse_posts(posts.join(batch.removed, "id", "left_anti"), config.text, config.input.timezone)
    known = labels.join(topics.select("topic"), "topic", "left_semi").unionByName(labels.where("topic IS NULL"))
    as_labelled = posts.join(known, "id", "left_semi").select("id", _hash().alias("hash"))
    new = context.hold(analysed.withColumn("hash", _hash()).join(as_labelled, ["id", "hash"], "left_anti").drop("hash"))
    stale = deleted.union(new.select("id")).union(batch.removed.select("id"))
    if (members := stored("thread_posts")) is not None:  # their threads are found again
        stale = stale.join(members.selectExpr("id", "thread_id AS conversation_id"), "id", "left")
    removed = context.hold(schemas.conform(stale, schemas.POSTS))
    counts = Counter(posts=new.count(), removed=removed.count(), deleted_outside=deleted.count())
    counts.update(changed_outside=counts["posts"], updated=counts["posts"])
    return replace(batch, new=schemas.conform(new, schemas.POSTS), removed=removed, counts=counts, is_outside=True)


def _hash() -> Column:
    return F.xxhash64(*_DERIVED)


def _check_ids(posts: DataFrame) -> None:
    for row in posts.groupBy("id").count().where("count > 1 OR id IS NULL").limit(1).collect():
        problem = "no id" if row.id is None else f"the id {row.id!r} {row['count']} times"
        raise UserError(
            f"Someone has written to the table posts, which now has {problem}. Give each post one row and one id."
        )
