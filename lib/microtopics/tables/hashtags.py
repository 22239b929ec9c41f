"""From shared links to each hashtag's terms."""

from datetime import date, timedelta

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.enrichment.hashtag_terms import LONGEST_REACH, hashtag_chatter, hashtag_uses, ranked_terms, wanted_days
from microtopics.enrichment.recency import hashtag_days, hashtag_recency, shared_links, url_variance
from microtopics.enrichment.repeats import mark_repeats
from microtopics.tables.batch import Batch
from microtopics.tables.table import Change, Context, Revision, Table


def _has_hashtags(batch: Batch) -> bool:
    return "hashtags" in batch.kinds


def _build_url_variance(context: Context, posts: Revision, pages: Revision) -> DataFrame:
    return context.hold(url_variance(shared_links(posts.rows, pages.rows_if_any)))


def _build_hashtag_days(context: Context, posts: Revision) -> DataFrame:
    return context.hold(hashtag_days(posts.rows))


def _build_hashtag_recency(
    context: Context, posts: Revision, pages: Revision, hashtag_days: Revision, url_variance: Revision
) -> DataFrame:
    links = shared_links(posts.rows, pages.rows_if_any)
    return context.hold(hashtag_recency(hashtag_days.rows, links, url_variance.rows))


def _build_chatter(context: Context, posts: Revision, first_copies: DataFrame, hashtag_recency: Revision) -> Change:
    uses = hashtag_uses(mark_repeats(posts.rows, first_copies), hashtag_recency.rows, context.config.enrichment)
    return Change(_scored(context, uses, hashtag_recency), whole=True)


def _update_chatter(
    context: Context, batch: Batch, posts: Revision, first_copies: DataFrame, hashtag_recency: Revision
) -> Change | None:
    """Only the hashtag days whose window holds a new or a removed post."""
    settings = context.config.enrichment
    if not batch or not (days := _changed_days(batch)):
        return None
    if not settings.time_sensitive:
        return _build_chatter(context, posts, first_copies, hashtag_recency)
    uses = hashtag_uses(mark_repeats(posts.rows, first_copies), hashtag_recency.rows, settings, days)
    stale = wanted_days(uses).union(hashtag_days(batch.removed).select("hashtag", "day"))
    return Change(_scored(context, uses, hashtag_recency), context.hold(stale.distinct()), _around(days))


def _scored(context: Context, uses: DataFrame, recency: Revision) -> DataFrame:
    top = context.config.enrichment.hashtag_terms
    return context.hold(hashtag_chatter(uses, recency.rows.count(), top, context.hold))


def _build_hashtag_terms(chatter: Change | None) -> DataFrame | None:
    return ranked_terms(chatter.rows) if chatter else None


def _update_hashtag_terms(chatter: Change | None) -> Change | None:
    return chatter and Change(ranked_terms(chatter.rows), chatter.stale, chatter.within, chatter.whole)


def _changed_days(batch: Batch) -> set[date | None]:
    # A removed post's terms may stand wherever a longer window of the past put them.
    removed = batch.removed.withColumn("margin", F.lit(LONGEST_REACH))
    posts = batch.new.withColumn("margin", F.lit(0)).unionByName(removed)
    rows = posts.where(F.size("hashtags") > 0).select("day", "margin").distinct().collect()
    return {day and day + timedelta(offset) for day, margin in rows for offset in range(-margin, margin + 1)}


def _around(days: set[date | None]) -> str | None:
    dated = [day for day in days if day]
    if len(dated) < len(days):
        return None
    reach = timedelta(LONGEST_REACH)
    return f"stored.day BETWEEN DATE '{min(dated) - reach}' AND DATE '{max(dated) + reach}'"


URL_VARIANCE = Table(
    "url_variance",
    schemas.URL_VARIANCE,
    key=("url",),
    build=_build_url_variance,
    when=lambda batch: "links" in batch.kinds,
    stage="url-variance",
)
HASHTAG_DAYS = Table(
    "hashtag_days",
    schemas.HASHTAG_DAYS,
    key=("hashtag", "day"),
    build=_build_hashtag_days,
    when=_has_hashtags,
    stage="hashtag-recency",
)
HASHTAG_RECENCY = Table(
    "hashtag_recency",
    schemas.HASHTAG_RECENCY,
    key=("hashtag",),
    build=_build_hashtag_recency,
    when=_has_hashtags,
    stage="hashtag-recency",
)
# The change to `hashtag_terms`, with one row for each hashtag and day, which is how training reads it.
CHATTER = Table(
    "chatter",
    settings=("enrichment.hashtag_terms", "enrichment.time_sensitive"),
    build=_build_chatter,
    update=_update_chatter,
    when=lambda context, batch: _has_hashtags(batch) and context.config.enrichment.hashtag_terms > 0,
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
)
