"""How long a link is passed around, and from that, how fast a hashtag's chatter ages."""

from pyspark.sql import DataFrame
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
    spread = links.groupBy("url").agg(F.count("*").alias("shares"), F.var_pop(days).alias("variance"))
    return schemas.conform(spread, schemas.URL_VARIANCE)


def hashtag_days(posts: DataFrame) -> DataFrame:
    uses = posts.select(F.explode("hashtags").alias("hashtag"), "day")
    return schemas.conform(uses.groupBy("hashtag", "day").agg(F.count("*").alias("posts")), schemas.HASHTAG_DAYS)


def hashtag_recency(hashtags: DataFrame, links: DataFrame, variances: DataFrame) -> DataFrame:
    """A row for each value in the column `hashtag` of `hashtags`."""
    telling = variances.where((F.col("shares") >= 2) & F.col("variance").isNotNull())
    pairs = links.where(F.size("hashtags") > 0).join(telling, "url", "inner")
    pairs = pairs.select(F.explode("hashtags").alias("hashtag"), "url", "shares", "variance").distinct()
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
