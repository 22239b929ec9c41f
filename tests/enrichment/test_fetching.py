from datetime import UTC, datetime, timedelta

import pytest
from chispa import assert_df_equality

from microtopics import schemas
from microtopics.engine.frames import hold_in_memory
from microtopics.enrichment.fetch import fetch_pages
from microtopics.web.settings import FetchSettings
from web.loopback import article, serve

NOW, DAY = datetime.now(UTC), timedelta(days=1)


@pytest.fixture
def site():
    with serve() as started:
        yield started


def fetch(spark, site, shares, stored=(), **changes):
    links = spark.createDataFrame([(site.url(p), n) for p, n in shares.items()], "url string, shares long")
    rows = [(site.url(p), site.url(p), status, None, None, *rest) for p, status, *rest in stored]
    allowed = {"enabled": True, "allowed_networks": ["127.0.0.1/32"], "host_delay": 0, "retries": 0}
    settings = FetchSettings(**allowed | changes)
    return fetch_pages(links, spark.createDataFrame(rows, schemas.PAGES), settings, hold_in_memory)


def test_the_most_shared_links_are_fetched_once_within_the_budget(spark, site):
    site.routes["/a"] = article("Storm")
    pages = fetch(spark, site, {"/c": 1, "/a": 9, "/b": 5}, budget=2)
    assert site.paths() == ["/a", "/b"]
    expected = [(site.url("/a"), "ok", "Storm", "fetch"), (site.url("/b"), "http 404", None, "fetch")]
    assert_df_equality(
        pages.select("url", "status", "title", "origin"),
        spark.createDataFrame(expected, "url string, status string, title string, origin string"),
        ignore_row_order=True,
    )
    assert pages.schema == schemas.PAGES
    assert site.paths() == ["/a", "/b"]


def test_a_rerun_fetches_only_what_is_missing_or_due(spark, site):
    settled = [
        ("/file", "ok", "file", None, None),
        ("/fetched", "ok", "fetch", NOW, None),
        ("/gone", "http 404", "fetch", NOW, None),
        ("/not-yet", "timeout", "fetch", NOW, NOW + DAY),
        ("/card-of-gone", "ok", "card", NOW, None),
    ]
    due = [
        ("/card", "ok", "card", None, None),
        ("/due", "timeout", "fetch", NOW - 4 * DAY, NOW - DAY),
        ("/empty-in-file", "empty", "file", NOW, None),
        ("/now-allowed", "address not public", "fetch", NOW, None),
    ]
    site.routes["/due"] = (500, {}, b"")
    shares = {row[0]: 1 for row in settled + due} | {"/unknown": 1}
    pages = fetch(spark, site, shares, settled + due)
    assert site.paths() == [*(row[0] for row in due), "/unknown"]
    [failed] = pages.where("retry_at IS NOT NULL").selectExpr("retry_at - fetched_at AS wait").collect()
    assert failed.wait == 6 * DAY


def test_nothing_is_fetched_unless_asked(spark, site):
    assert fetch(spark, site, {"/a": 1}, enabled=False).isEmpty()
    assert site.requests == []
