"""The links, hashtags and authors of each topic's posts, counted."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.description.sizes import FITS_ITS_TOPIC

TOPIC_VALUES = schemas.struct(
    topic=schemas.INT,
    kind=schemas.STRING,  # link, hashtag or author
    value=schemas.STRING,
    posts=schemas.LONG,
    day=schemas.DATE,  # of its latest post
)
LONGEST_VALUE = 1_000
# Kept for each topic and kind. The latest are kept so that a value which comes once a night can add up.
_MOST_USED, _LATEST = 300, 200
_KEY = ("topic", "kind", "value")


def count_values(labels: DataFrame) -> DataFrame:
    """TOPIC_VALUES of labels that have their posts' `urls`, `hashtags` and `author`."""
    lists = "explode(map('link', urls, 'hashtag', hashtags, 'author', array(author))) AS (kind, listed)"
    kinds = labels.where(FITS_ITS_TOPIC).selectExpr("topic", "day", lists)
    uses = kinds.selectExpr("topic", "kind", "explode(listed) AS value", "day")
    groups = uses.where(f"length(value) BETWEEN 1 AND {LONGEST_VALUE}").groupBy(*_KEY)
    return groups.agg(F.count("*").alias("posts"), F.max("day").alias("day"))


def summed_values(signed: DataFrame) -> DataFrame:
    """One row for each value that still has posts."""
    return signed.groupBy(*_KEY).agg(F.sum("posts").alias("posts"), F.max("day").alias("day")).where("posts > 0")


def leading_values(counts: DataFrame) -> DataFrame:
    places = {
        f"by_{order}": F.row_number().over(
            Window.partitionBy("topic", "kind").orderBy(F.desc_nulls_last(order), "value")
        )
        for order in ("posts", "day")
    }
    return counts.withColumns(places).where(f"by_posts <= {_MOST_USED} OR by_day <= {_LATEST}").drop(*places)
