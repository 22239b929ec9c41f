"""Each hashtag's days, how fast its chatter ages, and its terms."""

from collections import Counter
from datetime import date, timedelta
from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.engine.lookups import around_days
from microtopics.enrichment.hashtag_terms import LONGEST_REACH, hashtag_chatter, hashtag_uses, ranked_terms, wanted_days
from microtopics.enrichment.recency import hashtag_days, hashtag_recency
from microtopics.enrichment.repeats import first_copies, mark_repeats
from microtopics.tables.batch import Batch
from microtopics.tables.table import Change, Context, Revision, Table

SCORED_AT_ONCE = 50_000  # uses of hashtags; so many are scored in a second or two
_MOST_UNSCORED = 0.01  # of the uses in the window, which has 60 days. So at a steady rate, a day's posts never wait.


def _has_hashtags(batch: Batch) -> bool:
    return "hashtags" in batch.kinds


def _has_chatter(context: Context, batch: Batch) -> bool:
    return _has_hashtags(batch) and context.config.enrichment.hashtag_terms > 0


class Backlog(NamedTuple):
    """The days with hashtag uses that no scoring has seen. Either all are due now, or all wait."""

    due: set[date | None]
    waiting: Counter[date | None]


def _build_hashtag_days(context: Context, posts: Revision) -> DataFrame:
    return context.hold(hashtag_days(posts.rows))


def _update_hashtag_days(context: Context, batch: Batch, stored_hashtag_days: DataFrame | None) -> Change | None:
    parts = context.hold(
        hashtag_days(batch.new).union(hashtag_days(batch.removed).withColumn("posts", -F.col("posts")))
    )
    if not (days := {row.day for row in parts.select("day").distinct().collect()}):
        return None
    if stored_hashtag_days is not None:
        near = stored_hashtag_days.where(around_days(days, 0, "day"))
        touched = parts.select(F.col("hashtag").alias("tag"), F.col("day").alias("used_on"))
        same_slot = (F.col("tag") == F.col("hashtag")) & F.col("used_on").eqNullSafe(F.col("day"))
        parts = parts.union(near.join(touched, same_slot, "left_semi"))
    summed = context.hold(parts.groupBy("hashtag", "day").agg(F.sum("posts").alias("posts")))
    return Change(summed.where("posts > 0"), summed.select("hashtag", "day"), around_days(days, 0))


def _build_hashtag_recency(context: Context, hashtag_days: Revision, url_variance: Revision) -> DataFrame:
    return context.hold(hashtag_recency(hashtag_days.rows, url_variance.rows))


def _update_hashtag_recency(
    context: Context,
    batch: Batch,
    hashtag_days: Revision,
    url_variance: Revision,
    stored_hashtag_recency: DataFrame | None,
) -> Change | None:
    """While the links' figures stay, a new hashtag ages like every other that has no telling link."""
    stored = None if url_variance.change or batch.counts["removed"] else stored_hashtag_recency
    usual = [] if stored is None else stored.where("NOT from_urls").limit(1).collect()
    if stored is None or not usual:
        return Change(_build_hashtag_recency(context, hashtag_days, url_variance), whole=True)
    new = context.hold(hashtag_days.added.select("hashtag").distinct().join(stored, "hashtag", "left_anti"))
    return (
        None if new.isEmpty() else Change(new.withColumns({"sigma": F.lit(usual[0].sigma), "from_urls": F.lit(False)}))
    )


def _find_backlog(
    context: Context, batch: Batch, hashtag_days: Revision, stored_unscored_days: DataFrame | None
) -> Backlog:
    """A few new uses would have a whole window of days scored again. In a busy store they wait for more."""
    unscored = Counter(
        {} if stored_unscored_days is None else {row.day: row.uses for row in stored_unscored_days.collect()}
    )
    unscored += _uses_by_day(batch.new) if batch.counts["with_hashtags"] else Counter()
    # A removed post's terms must go at once, and may stand wherever a longer window of the past put them.
    offsets = [timedelta(offset) for offset in range(-LONGEST_REACH, LONGEST_REACH + 1)]
    erased = _uses_by_day(batch.removed) if batch.counts["removed"] else ()
    days = {*unscored, *(day and day + offset for day in erased for offset in offsets)}
    is_read_by_model = context.config.model.hashtag_weight not in (0, "auto")
    if days and not erased and not is_read_by_model:
        window = hashtag_days.rows
        if context.config.enrichment.time_sensitive:
            window = window.where(around_days(days, 2 * LONGEST_REACH, "day"))
        [[uses]] = window.agg(F.sum("posts")).collect()
        if uses > SCORED_AT_ONCE and unscored.total() < _MOST_UNSCORED * uses:
            return Backlog(set(), unscored)
    return Backlog(days, Counter())


def _update_unscored_days(
    context: Context, backlog: Backlog | None, stored_unscored_days: DataFrame | None
) -> Change | None:
    if backlog is None or not (backlog.waiting or (backlog.due and stored_unscored_days is not None)):
        return None
    return Change(context.spark.createDataFrame(list(backlog.waiting.items()), schemas.UNSCORED_DAYS), whole=True)


def _build_chatter(context: Context, posts: Revision, first_copies: DataFrame, hashtag_recency: Revision) -> Change:
    uses = hashtag_uses(mark_repeats(posts.rows, first_copies), hashtag_recency.rows, context.config.enrichment)
    return Change(_scored(context, uses, hashtag_recency), whole=True)


def _update_chatter(
    context: Context, batch: Batch, posts: Revision, backlog: Backlog, hashtag_recency: Revision
) -> Change | None:
    """Only the hashtag days whose window holds a new or a removed post. Copies are sought only in those windows."""
    settings, days = context.config.enrichment, backlog.due
    if not days:
        return None
    if not settings.time_sensitive:
        return _build_chatter(context, posts, first_copies(posts.rows), hashtag_recency)
    near = posts.rows.where(around_days(days, 2 * LONGEST_REACH, "day"))
    near = context.hold(near.select("id", "created_at", "fingerprint", "day", "hashtags", "terms"))
    uses = context.hold(hashtag_uses(mark_repeats(near, first_copies(near)), hashtag_recency.rows, settings, days))
    stale = wanted_days(uses).union(hashtag_days(batch.removed).select("hashtag", "day"))
    return Change(_scored(context, uses, hashtag_recency), stale.distinct(), around_days(days, LONGEST_REACH))


def _scored(context: Context, uses: DataFrame, recency: Revision) -> DataFrame:
    top = context.config.enrichment.hashtag_terms
    return context.hold(hashtag_chatter(uses, recency.rows.count(), top, context.hold))


def _build_hashtag_terms(chatter: Change | None) -> DataFrame | None:
    return ranked_terms(chatter.rows) if chatter else None


def _update_hashtag_terms(chatter: Change | None) -> Change | None:
    return chatter and Change(ranked_terms(chatter.rows), chatter.stale, chatter.within, chatter.whole)


def _uses_by_day(posts: DataFrame) -> Counter[date | None]:
    return Counter(dict(hashtag_days(posts).groupBy("day").agg(F.sum("posts")).collect()))


HASHTAG_DAYS = Table(
    "hashtag_days",
    schemas.HASHTAG_DAYS,
    key=("hashtag", "day"),
    build=_build_hashtag_days,
    update=_update_hashtag_days,
    when=_has_hashtags,
    stage="hashtag-recency",
    order=("day",),
    file_megabytes=2,
)
HASHTAG_RECENCY = Table(
    "hashtag_recency",
    schemas.HASHTAG_RECENCY,
    key=("hashtag",),
    build=_build_hashtag_recency,
    update=_update_hashtag_recency,
    when=_has_hashtags,
    stage="hashtag-recency",
)
BACKLOG = Table(
    "backlog",
    settings=("enrichment.hashtag_terms", "enrichment.time_sensitive", "model.hashtag_weight"),
    update=_find_backlog,
    when=_has_chatter,
    stage="hashtag-tts",
)
UNSCORED_DAYS = Table(
    "unscored_days",
    schemas.UNSCORED_DAYS,
    key=("day",),
    build=lambda: None,
    update=_update_unscored_days,
    stage="hashtag-tts",
)
# The change to `hashtag_terms`, with one row for each hashtag and day, which is how training reads it.
CHATTER = Table(
    "chatter",
    settings=("enrichment.hashtag_terms", "enrichment.time_sensitive"),
    build=_build_chatter,
    update=_update_chatter,
    when=_has_chatter,
    stage="hashtag-tts",
    activity="Scoring hashtags' terms",
)
HASHTAG_TERMS = Table(
    "hashtag_terms",
    schemas.HASHTAG_TERMS,
    key=("hashtag", "day", "rank"),
    build=_build_hashtag_terms,
    update=_update_hashtag_terms,
    stage="hashtag-tts",
    is_exact=False,  # days far from the new posts keep the window and the count of hashtags that they were scored with
    lags=True,
    order=("day",),
    file_megabytes=4,
)
