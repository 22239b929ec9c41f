"""The stages about linked pages and named entities."""

from functools import reduce

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.enrichment.entities.finding import find_entities
from microtopics.enrichment.fetching import fetch_pages
from microtopics.enrichment.page_terms import score_pages
from microtopics.pipeline.work import Work
from microtopics.sources.cards import card_pages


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
    if not offers:
        return
    pages = work.hold(schemas.conform(_best(stored, offers).where("is_new"), schemas.PAGES))
    found = pages.selectExpr("count(*) AS pages", "count_if(status != 'ok') AS failed_pages").collect()[0]
    work.counts.update(found.asDict())
    if found.pages:
        work.holds.add("pages")
        work.new_pages = pages
        work.draft.update("pages", pages, pages.select("url"))


def score_page_terms(work: Work) -> None:
    """Every page is scored again, since a new one changes N and df."""
    if work.new_pages is not None or "url-tfidf" in work.redo:
        terms = score_pages(work.draft.read("pages"), work.config.enrichment.page_terms, work.config.text)
        work.draft.replace("url_terms", work.hold(terms))


def name_entities(work: Work) -> None:
    draft, settings, everything = work.draft, work.config.entities, "entities" in work.redo
    if not (everything or work.posts_changed or work.new_pages is not None):
        return
    posts = draft.read("posts") if everything else work.new
    pages = draft.read("pages") if everything else work.new_pages
    put = (lambda name, rows, stale=None: draft.replace(name, rows)) if everything else draft.update
    rows = given_entities(posts)
    stale = work.removed.select("id", F.explode(F.array(F.lit("post"), F.lit("page"))).alias("source"))
    if settings.enabled:
        known = None if everything or draft.is_first else draft.stored("entity_names")
        no_pages = schemas.empty(work.spark, schemas.PAGES)
        found = find_entities(
            posts, no_pages if pages is None else pages, settings, work.hold, known, work.progress
        )
        work.holds.add("entities")
        work.notes["entities"] = found.summary
        draft.replace("entity_names", work.hold(found.names))
        if pages is not None:
            put("page_entities", work.hold(found.page_entities), pages.select("url"))
            relinked = draft.read("posts").select("id", "urls", F.explode("urls").alias("url"))
            posts = posts.select("id", "urls").union(
                relinked.join(pages, "url", "left_semi").select("id", "urls")
            )
            stale = stale.union(posts.select("id", F.lit("page")))
        rows = rows.union(found.post_entities.withColumn("source", F.lit("post")))
        rows = rows.union(linked_entities(posts, draft.read("page_entities")))
    if "entities" in work.holds:
        has_stale = work.counts["removed"] or (settings.enabled and pages is not None)
        put("post_entities", work.hold(rows.distinct()), stale if has_stale else None)


def given_entities(posts: DataFrame) -> DataFrame:
    """POST_ENTITIES from the input's own columns and annotations."""
    return posts.select("id", F.inline("entities")).withColumn("source", F.lit("post"))


def linked_entities(posts: DataFrame, page_entities: DataFrame) -> DataFrame:
    links = posts.select("id", F.explode("urls").alias("url"))
    return links.join(page_entities, "url", "inner").select(
        "id", "type", "entity", F.lit("page").alias("source")
    )


def _best(stored: DataFrame, offers: list[DataFrame]) -> DataFrame:
    """One row per link: a page with text beats a card, a card beats a failure, and then the newer wins.

    A card that outlives a failed fetch takes its time of retry, so that the link is not asked for every night.
    """
    offered = reduce(DataFrame.unionByName, offers, stored.limit(0)).withColumn("is_new", F.lit(True))
    rows = stored.withColumn("is_new", F.lit(False)).unionByName(offered)
    is_ok, is_card = F.col("status") == "ok", F.col("origin") == "card"
    same_url = Window.partitionBy("url")
    best_first = same_url.orderBy(is_ok.desc(), is_card, F.desc("is_new"), F.desc("fetched_at"), "origin")
    fetched = F.max(F.when(F.col("origin") == "fetch", F.struct("fetched_at", "retry_at"))).over(same_url)
    ranked = rows.withColumns({"place": F.row_number().over(best_first), "fetch": fetched}).where("place = 1")
    tried = is_card & F.col("fetch").isNotNull()
    times = {
        name: F.when(tried, F.col("fetch")[name]).otherwise(F.col(name))
        for name in ("fetched_at", "retry_at")
    }
    return ranked.withColumns({**times, "is_new": F.col("is_new") | tried}).drop("place", "fetch")
