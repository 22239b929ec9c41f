"""The words of hashtags' busiest days. A refresh reads only those of its own days that have grown much."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics.description import hashtag_peaks
from microtopics.description.hashtag_peaks import busiest_days, day_key, with_words
from microtopics.description.sizes import Census
from microtopics.engine.lookups import around_days
from microtopics.tables.batch import Batch
from microtopics.tables.merging import joined
from microtopics.tables.table import Change, Context, Revision, Table

_MOST_GROWTH = 1.1  # a tenth more posts hardly changes a day's leading words


def _build_hashtag_peaks(
    context: Context, posts: Revision, hashtag_days: Revision, words: Revision, recent_words: Revision, census: Census
) -> DataFrame:
    peaks = context.hold(busiest_days(hashtag_days.rows))
    return with_words(peaks, posts.rows, joined(words.rows, recent_words.rows_if_any), census.posts)


def _update_hashtag_peaks(
    context: Context,
    batch: Batch,
    posts: Revision,
    hashtag_days: Revision,
    words: Revision,
    recent_words: Revision,
    census: Census,
    stored_hashtag_peaks: DataFrame | None,
) -> Change | None:
    if stored_hashtag_peaks is None or batch.counts["removed"]:  # a removed post may have given any word its spelling
        return Change(_build_hashtag_peaks(context, posts, hashtag_days, words, recent_words, census), whole=True)
    if not batch.counts["with_hashtags"]:
        return None
    cell, stored = ["hashtag", "day_key"], day_key(stored_hashtag_peaks)
    touched = day_key(batch.new).select(F.explode("hashtags").alias("hashtag"), "day_key")
    peaks = busiest_days(hashtag_days.rows)
    sizes = peaks.join(touched, cell, "left_semi").join(stored.selectExpr(*cell, "posts AS before"), cell, "left")
    due = context.hold(sizes.where(f"posts > {_MOST_GROWTH} * coalesce(before, 0)"))
    if not (days := {row.day for row in due.select("day").collect()}):
        return None
    near = posts.rows.where(around_days(days, 0, "day"))
    fresh = with_words(due, near, joined(words.rows, recent_words.rows_if_any), census.posts)
    others = stored.join(peaks, cell, "left_semi").join(due, cell, "left_anti").drop("day_key")
    return Change(context.hold(others.unionByName(fresh)), whole=True)


HASHTAG_PEAKS = Table(
    "hashtag_peaks",
    hashtag_peaks.HASHTAG_PEAKS,
    key=("hashtag", "day"),
    build=_build_hashtag_peaks,
    update=_update_hashtag_peaks,
    when=lambda batch: "hashtags" in batch.kinds,
    stage="count",
    is_exact=False,
)
