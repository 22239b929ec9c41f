"""The posts, what was left out of them, and their words."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.enrichment.analysis import PAGE_TEXT, WRITTEN_TEXT, count_words
from microtopics.enrichment.repeats import first_copies
from microtopics.tables.batch import Batch
from microtopics.tables.table import Change, Context, Revision, Table


def _update_posts(batch: Batch) -> Change | None:
    if batch.moved is not None:
        return Change(batch.new.unionByName(batch.moved), batch.stale_ids(batch.moved.select("id")))
    return Change(batch.new, batch.stale_ids()) if batch else None


def _update_rejects(context: Context, new_rejects: DataFrame | None, stored_rejects: DataFrame | None) -> Change | None:
    if new_rejects is None:
        return None
    # A file that has grown is read again from its start, and so brings its old rejects again.
    return Change(context.hold(new_rejects if stored_rejects is None else new_rejects.exceptAll(stored_rejects)))


def _update_deletions(new_deletions: DataFrame | None, stored_post_topics: DataFrame | None) -> Change | None:
    if new_deletions is None:
        return None
    if stored_post_topics is None:
        return Change(new_deletions)
    return Change(new_deletions.drop("topic").join(stored_post_topics.select("id", "topic"), "id", "left"))


def _build_words(context: Context, posts: Revision, pages: Revision) -> DataFrame:
    return context.hold(_words(context, posts.rows, pages.rows_if_any))


def _update_words(context: Context, batch: Batch, pages: Revision, stored_words: DataFrame) -> Change | None:
    if not (batch or pages.change):
        return None
    words = stored_words.union(_words(context, batch.new, pages.added if pages.change else None))
    if batch.counts["removed"] or pages.change:
        gone = _words(context, batch.removed, pages.dropped(pages.before))
        words = words.union(gone.withColumn("count", -F.col("count")))
    summed = words.groupBy("term", "word").agg(F.sum("count").alias("count"))
    return Change(context.hold(summed.where(F.col("count") > 0)), whole=True)


def _words(context: Context, posts: DataFrame, pages: DataFrame | None) -> DataFrame:
    texts = posts.selectExpr(f"{WRITTEN_TEXT} AS text")
    return count_words(texts if pages is None else texts.union(pages.selectExpr(PAGE_TEXT)), context.config.text)


def _find_first_copies(context: Context, posts: Revision) -> DataFrame:
    return context.hold(first_copies(posts.rows))


POSTS = Table(
    "posts", schemas.POSTS, ("id",), ("input", "text"), update=_update_posts, fixed=("text", "input.timezone")
)
REJECTS = Table("rejects", schemas.REJECTS, update=_update_rejects)
DELETIONS = Table("deletions", schemas.DELETIONS, ("id",), update=_update_deletions)
WORDS = Table("words", schemas.WORDS, ("term", "word"), ("text",), _build_words, _update_words, stage="words")
FIRST_COPIES = Table("first_copies", build=_find_first_copies, stage="copies")
