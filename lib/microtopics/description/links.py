"""The links that each topic's posts share."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics.description.sizes import FITS_ITS_TOPIC

LONGEST_LINK = 1_000
# Kept for each topic. The latest are kept so that a link which is shared once a night can add up.
_MOST_SHARED, _LATEST = 100, 400


def count_links(labels: DataFrame) -> DataFrame:
    """TOPIC_LINKS of labels that have their posts' `urls`."""
    shares = labels.where(FITS_ITS_TOPIC).selectExpr("topic", "day", "explode(urls) AS url")
    groups = shares.where(f"length(url) <= {LONGEST_LINK}").groupBy("topic", "url")
    return groups.agg(F.count("*").alias("posts"), F.max("day").alias("day"))


def leading_links(counts: DataFrame) -> DataFrame:
    def place(order: str) -> str:
        return f"row_number() OVER (PARTITION BY topic ORDER BY {order} DESC NULLS LAST, url)"

    placed = counts.selectExpr("*", f"{place('posts')} AS by_posts", f"{place('day')} AS by_day")
    return placed.where(f"by_posts <= {_MOST_SHARED} OR by_day <= {_LATEST}").drop("by_posts", "by_day")
