"""How long a link is passed around, and from that, how fast a hashtag's chatter ages."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from microtopics import schemas

SIGMA_WITHOUT_LINKS, LEAST_SIGMA = 2.0, 0.5


def shared_links(posts: DataFrame, pages: DataFrame | None = None) -> DataFrame:
    """One row per post and link. With `pages`, a link is the address where its redirects end."""
    links = posts.select("id", "created_at", "hashtags", F.explode("urls").alias("url"))
    if pages is None:
        return links
    resolved = links.join(pages.select("url", "final_url"), "url", "left")
    return resolved.select("id", "created_at", "hashtags", F.coalesce("final_url", "url").alias("url")).distinct()


def url_variance(links: DataFrame) -> DataFrame:
    """The variance is null for a link whose posts have no times."""
    days = F.unix_micros("created_at") / 86_400_000_000
    spread = links.groupBy("url").agg(
        F.count("*").alias("shares"),
        F.var_pop(days).alias("variance"),
        F.count(days).alias("timed_shares"),
        F.avg(days).alias("mean"),
    )
    return _with_hashtags(spread, links)


def merged_variance(counted: DataFrame, more: DataFrame) -> DataFrame:
    """URL_VARIANCE of the posts behind both. The variance is that within the parts plus that between their means."""
    parts = counted.join(more, "url", "left_semi").unionByName(more)
    weight, same_link = F.col("timed_shares"), Window.partitionBy("url")
    total = F.nullif(F.sum(weight).over(same_link), F.lit(0))
    parts = parts.withColumn("centre", F.sum(weight * F.col("mean")).over(same_link) / total)
    squares = weight * (F.col("variance") + (F.col("mean") - F.col("centre")) ** 2)
    merged = parts.groupBy("url").agg(
        F.sum("shares").alias("shares"),
        (F.sum(squares) / F.nullif(F.sum(weight), F.lit(0))).alias("variance"),
        F.sum(weight).alias("timed_shares"),
        F.max("centre").alias("mean"),
    )
    return counted.join(more, "url", "left_anti").unionByName(_with_hashtags(merged, parts))


def _with_hashtags(figures: DataFrame, links: DataFrame) -> DataFrame:
    # By pairs, since a viral link would otherwise gather a list for each of its posts.
    pairs = links.select("url", F.explode("hashtags").alias("hashtag")).distinct()
    lists = pairs.groupBy("url").agg(F.sort_array(F.collect_list("hashtag")).alias("hashtags"))
    return schemas.conform(figures.join(lists, "url", "left"), schemas.URL_VARIANCE)


def hashtag_days(posts: DataFrame) -> DataFrame:
    uses = posts.select(F.explode("hashtags").alias("hashtag"), "day")
    return schemas.conform(uses.groupBy("hashtag", "day").agg(F.count("*").alias("posts")), schemas.HASHTAG_DAYS)


def hashtag_recency(hashtags: DataFrame, variances: DataFrame) -> DataFrame:
    """A row for each value in the column `hashtag` of `hashtags`."""
    telling = variances.where((F.col("shares") >= 2) & F.col("variance").isNotNull())
    pairs = telling.select(F.explode("hashtags").alias("hashtag"), "shares", "variance")
    weighted = F.sum(F.col("shares") * F.col("variance")) / F.sum("shares")
    own = pairs.groupBy("hashtag").agg(weighted.alias("own"))
    squared = F.coalesce("own", "typical", F.lit(SIGMA_WITHOUT_LINKS**2))
    return (
        hashtags.select("hashtag")
        .distinct()
        .join(own, "hashtag", "left")
        .crossJoin(F.broadcast(own.agg(F.avg("own").alias("typical"))))
        .select(
            "hashtag",
            F.greatest(F.sqrt(squared), F.lit(LEAST_SIGMA)).alias("sigma"),
            F.col("own").isNotNull().alias("from_urls"),
        )
    )
