"""Each topic's posts by group: by author, and by the value of each kept column."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.description.sizes import FITS_ITS_TOPIC

TOPIC_GROUPS = schemas.struct(
    topic=schemas.INT,
    name=schemas.STRING,  # of a kept column, or "author"
    value=schemas.STRING,
    author=schemas.STRING,  # null for posts without one, and in the groups that are authors themselves
    posts=schemas.LONG,
)
BY_AUTHOR = "author"
MINOR_AUTHORS = ""
"""The `author` of the posts whose authors are not counted one by one."""
# Kept for each column. Ten times the groups that a report shows, so that a shown one has hardly ever been left out.
_GROUPS, _AUTHORS = 200, 1_000
_LONGEST_VALUE = 200
_KEY = ("topic", "name", "value", "author")


def count_groups(labels: DataFrame) -> DataFrame:
    """TOPIC_GROUPS of labels that have their posts' `author` and `kept`."""
    fitting = labels.where(FITS_ITS_TOPIC)
    kept = fitting.selectExpr("topic", "explode(kept) AS (name, value)", "nullif(author, '') AS author")
    authors = fitting.select("topic", F.lit(BY_AUTHOR), "author", F.lit(None).cast("string"))
    members = kept.where(F.col("name") != BY_AUTHOR).union(authors).withColumn("value", F.trim("value"))
    return (
        members.where(f"length(value) BETWEEN 1 AND {_LONGEST_VALUE}").groupBy(*_KEY).agg(F.count("*").alias("posts"))
    )


def leading_groups(signed: DataFrame) -> DataFrame:
    """The sums of each column's largest groups. Their busiest authors stay apart, for the uncertainty of shares."""
    cells = _summed(signed).withColumn("group_posts", _total("value"))
    cells = cells.withColumn("place", _place("group_posts", "value")).where(f"place <= {_GROUPS}")
    is_named = F.col("author") != MINOR_AUTHORS
    cells = cells.withColumn("own_posts", F.when(is_named, _total("value", "author")))
    cells = cells.withColumn("place", _place("own_posts", "value", "author"))
    # A count is negative where a post has gone that was among those of the minor authors.
    is_minor = is_named & ((F.col("place") > _AUTHORS) | (F.col("posts") < 0))
    folded = cells.withColumn("author", F.when(is_minor, MINOR_AUTHORS).otherwise(F.col("author")))
    return _summed(folded).where("posts > 0")


def _summed(rows: DataFrame) -> DataFrame:
    return rows.groupBy(*_KEY).agg(F.sum("posts").alias("posts"))


def _total(*keys: str) -> Column:
    return F.sum("posts").over(Window.partitionBy("name", *keys))


def _place(size: str, *keys: str) -> Column:
    return F.dense_rank().over(Window.partitionBy("name").orderBy(F.desc_nulls_last(size), *keys))
