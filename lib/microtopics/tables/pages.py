"""The stages about linked pages."""

from functools import reduce

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.enrichment.fetch import fetch_pages
from microtopics.enrichment.page_terms import score_pages
from microtopics.ingest.cards import card_pages
from microtopics.run.work import Work


def gather_pages(work: Work) -> None:
    """Take in the pages from files, from link cards and, if asked, from the web."""
    stored = work.draft.stored("pages")
    offers = [] if work.given_pages is None else [work.given_pages]
    if work.counts["with_cards"]:
        offers.append(card_pages(work.new))
    if work.config.fetch.enabled:
        links = work.draft.read("posts").select(F.explode("urls").alias("url"))
        shares = links.groupBy("url").agg(F.count("*").alias("shares"))
        known = _best(stored, offers).drop("is_new")
        offers.append(fetch_pages(shares, known, work.config.fetch, work.hold, work.progress))
    loses_cards = "cards" in work.holds and work.counts["removed"]
    if not offers and not loses_cards:
        return
    pages = work.hold(schemas.conform(_best(stored, offers).where("is_new"), schemas.PAGES))
    found = pages.selectExpr("count(*) AS pages", "count_if(status != 'ok') AS failed_pages").collect()[0]
    work.counts.update(found.asDict())
    if found.pages or loses_cards:
        work.holds.add("pages")
        work.new_pages, work.stale_pages = pages, pages.select("url")
        if loses_cards:
            work.stale_pages = work.hold(work.stale_pages.union(_orphaned_cards(work)))
        work.draft.update("pages", pages, work.stale_pages)


def _orphaned_cards(work: Work) -> DataFrame:
    cards = work.draft.stored("pages").where("origin = 'card'").join(card_pages(work.removed), "url", "left_semi")
    return cards.join(card_pages(work.draft.read("posts")), "url", "left_anti").select("url")


def score_page_terms(work: Work) -> None:
    """Every page is scored again, since a new one changes N and df."""
    if work.new_pages is not None or "url-tfidf" in work.redo:
        terms = score_pages(work.draft.read("pages"), work.config.enrichment.page_terms, work.config.text)
        work.draft.replace("url_terms", work.hold(terms))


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
