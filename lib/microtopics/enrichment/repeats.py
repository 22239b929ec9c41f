"""Reposts and copies, which count once in term statistics and in training."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F


def first_copies(posts: DataFrame, key: str = "fingerprint") -> DataFrame:
    """For each key that several posts share, the id of the earliest as `first_id`."""
    earliest = F.min(F.struct(F.col("created_at").isNull(), "created_at", "id"))["id"]
    keyed = posts.select(key, "created_at", "id").where(F.col(key).isNotNull())
    # Counting first is far cheaper than comparing the posts of every key, and most keys are unique.
    shared = keyed.groupBy(key).count().where(F.col("count") > 1)
    return keyed.join(shared, key, "left_semi").groupBy(key).agg(earliest.alias("first_id"))


def mark_repeats(
    posts: DataFrame, firsts: DataFrame, key: str = "fingerprint", mark: str = "repeats_words"
) -> DataFrame:
    is_repeat = F.coalesce(F.col("first_id") != F.col("id"), F.lit(False))
    return posts.join(firsts, key, "left").withColumn(mark, is_repeat).drop("first_id")
