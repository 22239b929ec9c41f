"""How often each term is spelt in each way."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.enrichment.analysis import PAGE_TEXT, WRITTEN_TEXT, count_words
from microtopics.tables.batch import Batch
from microtopics.tables.merging import Additions, joined, may_wait
from microtopics.tables.table import Change, Context, Revision, Table


def _count_all(context: Context, posts: Revision, pages: Revision) -> Additions:
    return Additions(context.hold(_words(context, posts.rows, pages.rows_if_any)))


def _count_new(
    context: Context, batch: Batch, pages: Revision, stored_words: DataFrame, stored_recent_words: DataFrame | None
) -> Additions:
    if not (batch or pages.change):
        return Additions()
    new = _words(context, batch.new, pages.added if pages.change else None)
    if batch.counts["removed"] or pages.change:
        gone = _words(context, batch.removed, pages.removed)
        new = new.union(gone.withColumn("count", -F.col("count")))
    new = context.hold(new)
    waiting = joined(new, stored_recent_words)
    if not batch.counts["removed"] and may_wait(stored_words, waiting):  # an erased post's words must go at once
        return Additions(waiting=new)
    summed = joined(stored_words, waiting).groupBy("term", "word").agg(F.sum("count").alias("count"))
    return Additions(context.hold(summed.where(F.col("count") > 0)))


def _words(context: Context, posts: DataFrame, pages: DataFrame | None) -> DataFrame:
    texts = posts.selectExpr(f"{WRITTEN_TEXT} AS text")
    return count_words(texts if pages is None else texts.union(pages.selectExpr(PAGE_TEXT)), context.config.text)


def _update_words(word_counts: Additions) -> Change | None:
    return word_counts.to_large()


def _update_recent_words(word_counts: Additions, stored_recent_words: DataFrame | None) -> Change | None:
    return word_counts.to_small(stored_recent_words)


WORD_COUNTS = Table("word_counts", settings=("text",), build=_count_all, update=_count_new, stage="words")
WORDS = Table("words", schemas.WORDS, ("term", "word"), update=_update_words, stage="words", lags=True)
RECENT_WORDS = Table("recent_words", schemas.WORDS, update=_update_recent_words, stage="words")
