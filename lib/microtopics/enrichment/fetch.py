"""Fetching the links that have no stored page yet."""

from datetime import UTC, datetime, timedelta
from functools import reduce

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.engine.frames import Hold
from microtopics.progress import Progress, silent
from microtopics.web.client import LONGEST_RETRY, REFUSED_ADDRESS
from microtopics.web.crawler import crawl
from microtopics.web.page import OK, Page, page_batch
from microtopics.web.settings import FetchSettings


def fetch_pages(
    links: DataFrame, stored: DataFrame, settings: FetchSettings, hold: Hold, progress: Progress = silent
) -> DataFrame:
    """PAGES, already computed, for the most shared of `links` (url, shares) that are missing or due.

    The driver fetches: serverless compute has no network in tasks, and only one process can keep each
    host's pace when redirects cross hosts.
    """
    spark = links.sparkSession
    waits = _due(links, stored, settings) if settings.enabled else {}
    batches = (
        page_batch(_backed_off(page, waits[page.url]) for page in pages)
        for pages in crawl(list(waits), settings, progress)
        if pages
    )
    held = [hold(spark.createDataFrame(pa.Table.from_batches([batch]), schemas.PAGES)) for batch in batches]
    return reduce(DataFrame.unionByName, held, schemas.empty(spark, schemas.PAGES))


def _due(links: DataFrame, stored: DataFrame, settings: FetchSettings) -> dict[str, int]:
    """The links to try, in order, with the seconds that each was last told to wait."""
    has_page = (F.col("status") == OK) & (F.col("origin") != "card")
    # A card that stands in for a failed fetch carries that fetch's times.
    was_tried = (F.col("origin") != "file") & F.col("fetched_at").isNotNull()
    now_allowed = (F.col("status") == REFUSED_ADDRESS) & F.lit(bool(settings.allowed_networks))
    is_due = F.coalesce(F.col("retry_at") <= F.lit(datetime.now(UTC)), now_allowed)
    history = stored.groupBy("url").agg(
        F.bool_or(has_page | (was_tried & ~is_due)).alias("settled"),
        F.max(F.unix_seconds("retry_at") - F.unix_seconds("fetched_at")).alias("waited"),
    )
    due = links.join(history, "url", "left").where("settled IS NOT TRUE")
    first = due.orderBy(F.desc("shares"), "url").limit(settings.budget)
    return {row.url: row.waited or 0 for row in first.select("url", "waited").collect()}


def _backed_off(page: Page, waited: int) -> Page:
    """Wait twice as long as last time, so that dead links do not use up every run's budget."""
    if not page.retry_at or not page.fetched_at:
        return page
    doubled = page.fetched_at + timedelta(seconds=min(2 * waited, LONGEST_RETRY))
    return page._replace(retry_at=max(page.retry_at, doubled))
