"""The stages from shared links to each hashtag's terms."""

from datetime import date, timedelta

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics.enrichment.hashtag_terms import (
    LONGEST_REACH,
    hashtag_chatter,
    hashtag_uses,
    ranked_terms,
    wanted_days,
)
from microtopics.enrichment.recency import hashtag_days, hashtag_recency, shared_links, url_variance
from microtopics.enrichment.repeats import mark_repeats
from microtopics.run.work import Work


def measure_links(work: Work) -> None:
    if "links" in work.holds and (work.posts_changed or work.new_pages is not None or "url-variance" in work.redo):
        work.draft.replace("url_variance", work.hold(url_variance(_links(work))))


def measure_recency(work: Work) -> None:
    draft = work.draft
    is_due = work.posts_changed or work.new_pages is not None or "hashtag-recency" in work.redo
    if "hashtags" in work.holds and is_due:
        draft.replace("hashtag_days", work.hold(hashtag_days(draft.read("posts"))))
        recency = hashtag_recency(draft.read("hashtag_days"), _links(work), draft.read("url_variance"))
        draft.replace("hashtag_recency", work.hold(recency))


def score_hashtag_terms(work: Work) -> None:
    draft, settings = work.draft, work.config.enrichment
    everything = draft.is_first or "hashtag-tts" in work.redo
    if "hashtags" not in work.holds or not (everything or work.posts_changed):
        return
    if not settings.hashtag_terms:
        draft.replace("hashtag_terms", draft.stored("hashtag_terms").limit(0))
        return
    days = None if everything or not settings.time_sensitive else _changed_days(work)
    if days == set():
        return
    recency = draft.read("hashtag_recency")
    uses = hashtag_uses(mark_repeats(draft.read("posts"), work.first_copies()), recency, settings, days)
    work.chatter = work.hold(hashtag_chatter(uses, recency.count(), settings.hashtag_terms, work.hold))
    if days is None:
        draft.replace("hashtag_terms", ranked_terms(work.chatter))
    else:
        stale = wanted_days(uses).union(hashtag_days(work.removed).select("hashtag", "day"))
        draft.update("hashtag_terms", ranked_terms(work.chatter), work.hold(stale.distinct()), _around(days))


def _links(work: Work) -> DataFrame:
    return shared_links(work.draft.read("posts"), work.draft.read("pages") if "pages" in work.holds else None)


def _changed_days(work: Work) -> set[date | None]:
    # A removed post's terms may stand wherever a longer window of the past put them.
    posts = work.new.withColumn("margin", F.lit(0)).unionByName(work.removed.withColumn("margin", F.lit(LONGEST_REACH)))
    rows = posts.where(F.size("hashtags") > 0).select("day", "margin").distinct().collect()
    return {day and day + timedelta(offset) for day, margin in rows for offset in range(-margin, margin + 1)}


def _around(days: set[date | None]) -> str | None:
    dated = [day for day in days if day]
    if len(dated) < len(days):
        return None
    reach = timedelta(LONGEST_REACH)
    return f"stored.day BETWEEN DATE '{min(dated) - reach}' AND DATE '{max(dated) + reach}'"
