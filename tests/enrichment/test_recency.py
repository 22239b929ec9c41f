import statistics

import pytest
from chispa import assert_approx_df_equality

from made_up import analysed, at, frame
from microtopics import schemas
from microtopics.enrichment.recency import hashtag_days, hashtag_recency, merged_variance, shared_links, url_variance

SHARES = [
    ("#vote http://a.example/1", 0),
    ("#vote http://a.example/1?utm_source=feed", 1.5),
    ("http://a.example/1#comments", 9),
    ("#vote #rain http://a.example/2", 2),
    ("#vote http://a.example/2 http://a.example/2", 4),
    ("#flash http://a.example/3", 1),
    ("#flash http://a.example/3", 1.01),
    ("#once http://a.example/4", 5),
    ("#plain", 5),
]
VARIANCES = [statistics.pvariance(days) for days in ([0, 1.5, 9], [2, 4], [1, 1.01], [5])]


@pytest.fixture(scope="module")
def posts(spark):
    return analysed(spark, [{"text": text, "created_at": at(day)} for text, day in SHARES])


def recency_of(posts):
    links = shared_links(posts)
    return hashtag_recency(hashtag_days(posts), url_variance(links)).sort("hashtag")


def test_variance_is_that_of_the_exact_times_in_days(spark, posts):
    rows = [(f"http://a.example/{n + 1}", shares, float(VARIANCES[n])) for n, shares in enumerate([3, 2, 2, 1])]
    expected = spark.createDataFrame(rows, "url string, shares long, variance double")
    found = url_variance(shared_links(posts)).select(*expected.columns)
    assert_approx_df_equality(found.sort("url"), expected, 1e-8, ignore_nullable=True)


def test_the_variances_of_parts_merge_into_that_of_the_whole(spark, posts):
    untimed = analysed(spark, [{"id": "u", "text": "#late http://a.example/1 http://a.example/5"}])
    first, second, third = (posts.where(f"pmod(xxhash64(id), 3) = {part}") for part in range(3))
    first, *later = (url_variance(shared_links(part)) for part in (first, second, third, untimed))
    merged = merged_variance(first, later[0].union(later[1]).union(later[2]))
    whole = url_variance(shared_links(posts.union(untimed)))
    assert_approx_df_equality(merged.sort("url"), whole.sort("url"), 1e-8, ignore_nullable=True)


def test_sigma_weighs_links_by_shares_and_falls_back_on_the_mean(spark, posts):
    vote = (3 * VARIANCES[0] + 2 * VARIANCES[1]) / 5
    typical = ((vote + VARIANCES[1] + VARIANCES[2]) / 3) ** 0.5
    rows = [
        ("flash", 0.5, True),
        ("once", typical, False),
        ("plain", typical, False),
        ("rain", 1.0, True),
        ("vote", vote**0.5, True),
    ]
    expected = spark.createDataFrame(rows, schemas.HASHTAG_RECENCY)
    assert_approx_df_equality(recency_of(posts), expected, 1e-8, ignore_nullable=True)


def test_sigma_is_two_days_where_no_link_tells(posts):
    assert {row.sigma for row in recency_of(posts.where("size(urls) = 0")).collect()} == {2.0}


def test_links_that_end_at_one_page_are_one_url(spark, posts):
    pages = frame(spark, schemas.PAGES, [{"url": "http://a.example/4", "final_url": "http://a.example/2"}])
    shares = {row.url[-1]: row.shares for row in url_variance(shared_links(posts, pages)).collect()}
    assert shares == {"1": 3, "2": 3, "3": 2}
