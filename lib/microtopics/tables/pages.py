"""Linked pages, and their terms."""

from functools import reduce
from typing import NamedTuple

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.engine.lookups import having
from microtopics.enrichment.fetch import fetch_pages
from microtopics.enrichment.page_terms import count_terms, page_frequencies, score_pages
from microtopics.ingest.cards import card_pages
from microtopics.tables.batch import Batch
from microtopics.tables.table import Change, Context, Revision, Table

SCORED_AT_ONCE = 2_000  # pages; so many are scored in a second or two
_MOST_UNCOUNTED = 0.1  # of the pages. It moves the IDF of a term whose share of them stays the same by 0.1 at most.


def _update_pages(
    context: Context, batch: Batch, posts: Revision, new_pages: DataFrame | None, stored_pages: DataFrame | None
) -> Change | None:
    """Take in the pages from files, from link cards and, if asked, from the web."""
    stored = schemas.empty(context.spark, schemas.PAGES) if stored_pages is None else stored_pages
    offers = [] if new_pages is None else [new_pages]
    if batch.counts["with_cards"]:
        offers.append(card_pages(batch.new))
    if context.config.fetch.enabled:
        links = posts.rows.select(F.explode("urls").alias("url"))
        shares = links.groupBy("url").agg(F.count("*").alias("shares"))
        known = _best(stored, offers).drop("is_new")
        offers.append(fetch_pages(shares, known, context.config.fetch, context.hold, context.progress))
    lost = None
    if stored_pages is not None and (batch.counts["removed"] or batch.is_outside):
        cards = context.hold(card_pages(posts.rows)) if "cards" in batch.kinds else stored.limit(0)
        lost = context.hold(_lost_pages(stored, posts.rows, cards))
        stored = stored.join(lost, "url", "left_anti").select(*stored.columns)
        offers.append(cards.join(lost, "url", "left_semi"))
    if not offers:
        return None
    offered = context.hold(reduce(DataFrame.unionByName, offers))
    pages = context.hold(
        schemas.conform(_best(having(stored, "url", offered), [offered]).where("is_new"), schemas.PAGES)
    )
    counts = pages.selectExpr("count(*) AS pages", "count_if(status != 'ok') AS failed_pages").collect()[0].asDict()
    if lost is None or lost.isEmpty():
        return Change(pages, pages.select("url"), counts=counts) if counts["pages"] else None
    return Change(pages, pages.select("url").union(lost), counts=counts)


def _lost_pages(pages: DataFrame, posts: DataFrame, cards: DataFrame) -> DataFrame:
    """The `url` of each page or card that only removed posts had brought in. Pages of the user's own files stay."""
    fetched = pages.where("origin = 'fetch'").select("url").subtract(posts.select(F.explode("urls")))
    said = ("url", "title", "text")
    return fetched.union(pages.where("origin = 'card'").select(*said).subtract(cards.select(*said)).select("url"))


class Scores(NamedTuple):
    terms: Change
    frequencies: DataFrame | None = None
    """PAGE_WORDS, if all pages were scored."""


def _score_all(context: Context, pages: Revision) -> Scores:
    counts = context.hold(count_terms(pages.rows, context.config.text))
    frequencies = context.hold(page_frequencies(pages.rows, counts))
    terms = score_pages(pages.rows, counts, frequencies, context.config.enrichment.page_terms)
    return Scores(Change(context.hold(terms), whole=True), frequencies)


def _score_new(context: Context, pages: Revision, stored_page_words: DataFrame | None) -> Scores | None:
    """A new page changes the IDF of every term. In a large store, the old pages follow only now and then."""
    counted = [] if stored_page_words is None else stored_page_words.select("pages").limit(1).collect()
    if counted and counted[0].pages > SCORED_AT_ONCE:
        now = pages.rows.where("status = 'ok'").select("final_url").distinct().count()
        if abs(now - counted[0].pages) < _MOST_UNCOUNTED * counted[0].pages:
            return _score_outside(context, pages, stored_page_words)
    return _score_all(context, pages)


def _score_outside(context: Context, pages: Revision, stored_page_words: DataFrame | None) -> Scores | None:
    """By the IDF of the stored pages, so that a label never depends on the other posts of its batch."""
    if pages.change is None:
        return None
    text, top = context.config.text, context.config.enrichment.page_terms
    if stored_page_words is None:
        stored_page_words = page_frequencies(pages.before, count_terms(pages.before, text))
    terms = score_pages(pages.added, count_terms(pages.added, text), stored_page_words, top)
    return Scores(Change(context.hold(terms), pages.change.stale))


def _update_url_terms(page_scores: Scores | None) -> Change | None:
    return page_scores.terms if page_scores else None


def _update_page_words(page_scores: Scores | None) -> Change | None:
    return (
        None if page_scores is None or page_scores.frequencies is None else Change(page_scores.frequencies, whole=True)
    )


def _best(stored: DataFrame, offers: list[DataFrame]) -> DataFrame:
    """One row per link: a page beats a card, a card beats a failure, and then the fuller card or the newer wins.

    A card that outlives a failed fetch takes its time of retry, so that the link is not asked for every night.
    """
    offered = reduce(DataFrame.unionByName, offers, stored.limit(0)).withColumn("is_new", F.lit(True))
    rows = stored.withColumn("is_new", F.lit(False)).unionByName(offered)
    is_ok, is_card = F.col("status") == "ok", F.col("origin") == "card"
    same_url = Window.partitionBy("url")
    best_first = same_url.orderBy(
        is_ok.desc(),
        is_card,
        F.when(is_card, F.length("text")).desc(),
        F.desc("is_new"),
        F.desc("fetched_at"),
        "origin",
    )
    fetched = F.max(F.when(F.col("origin") == "fetch", F.struct("fetched_at", "retry_at"))).over(same_url)
    ranked = rows.withColumns({"place": F.row_number().over(best_first), "fetch": fetched}).where("place = 1")
    tried = is_card & F.col("fetch").isNotNull()
    times = {name: F.when(tried, F.col("fetch")[name]).otherwise(F.col(name)) for name in ("fetched_at", "retry_at")}
    return ranked.withColumns({**times, "is_new": F.col("is_new") | tried}).drop("place", "fetch")


PAGES = Table(
    "pages",
    schemas.PAGES,
    key=("url",),
    settings=("pages", "fetch"),
    update=_update_pages,
    infer=_update_pages,
    stage="pages",
    activity="Gathering linked pages",
)
PAGE_SCORES = Table(
    "page_scores",
    settings=("enrichment.page_terms", "text"),
    build=_score_all,
    update=_score_new,
    infer=_score_outside,
    when=lambda pages: pages.is_filled,
    stage="url-tfidf",
    activity="Scoring linked pages",
)
URL_TERMS = Table(
    "url_terms",
    schemas.URL_TERMS,
    key=("url", "rank"),
    update=_update_url_terms,
    infer=_update_url_terms,
    stage="url-tfidf",
    lags=True,
)
PAGE_WORDS = Table("page_words", schemas.PAGE_WORDS, ("term_hash",), update=_update_page_words, stage="url-tfidf")
