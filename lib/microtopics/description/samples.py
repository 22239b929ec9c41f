"""A sample of each topic's posts, which can grow with the topic.

A post's id decides its `draw`, from 0 to 1, and the post is in the sample if that is below the share wanted. As a
topic grows the share falls, so the sample of the larger topic is always among the posts that were kept before.
"""

from collections.abc import Mapping

import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.description.sizes import FITS_ITS_TOPIC, Size
from microtopics.enrichment.analysis import PAGE_TEXT, WRITTEN_TEXT

LATEST_POSTS = schemas.struct(
    topic=schemas.INT,
    id=schemas.STRING,
    probability=schemas.DOUBLE,
    day=schemas.DATE,
    author=schemas.STRING,
    text=schemas.STRING,
    hashtags=schemas.STRINGS,
    urls=schemas.STRINGS,
    thread_id=schemas.STRING,
)
_LATEST = 40  # of each topic, since an even sample of many years has hardly a post of the last week
_DRAWS = 2**40
_THINNEST = 0.8  # of the posts wanted; a fresh sample of 1,000 falls that short by chance once in billions


def draw_samples(labels: DataFrame, sizes: Mapping[int, Size], quota: int) -> DataFrame:
    """About `quota` of each topic's labels that fit, or all of a smaller topic's, with their `draw`."""
    drawn = labels.where(FITS_ITS_TOPIC).withColumn("draw", F.pmod(F.xxhash64("id"), F.lit(_DRAWS)) / _DRAWS)
    return thinned(drawn, {topic: size.posts for topic, size in sizes.items()}, quota)


def thinned(samples: DataFrame, posts_by_topic: Mapping[int, int], quota: int) -> DataFrame:
    """About `quota` rows for each of these topics."""
    schema = pa.schema({"topic": pa.int32(), "size": pa.int64()})
    sizes = pa.table([[*posts_by_topic], [*posts_by_topic.values()]], schema=schema)
    sized = samples.join(F.broadcast(schemas.from_arrow(samples.sparkSession, sizes)), "topic", "inner")
    return sized.where(F.col("draw") * F.col("size") < quota).drop("size")


def latest_of_topics(labels: DataFrame) -> DataFrame:
    """Each topic's latest rows. Within a day, the id decides as by lot."""
    order = Window.partitionBy("topic").orderBy(F.desc_nulls_last("day"), F.xxhash64("id"))
    return labels.withColumn("place", F.row_number().over(order)).where(f"sign(place - {_LATEST}) < 1").drop("place")


def is_too_thin(samples: DataFrame, sizes: Mapping[int, Size], quota: int) -> bool:
    """Whether a topic has lost so many posts that its sample must be drawn again."""
    kept = {row.topic: row["count"] for row in samples.groupBy("topic").count().collect()}
    return any(kept.get(topic, 0) < _THINNEST * min(quota, size.posts) for topic, size in sizes.items())


def sampled_texts(samples: DataFrame, pages: DataFrame | None, most_pages: int) -> DataFrame:
    """`topic` and `text`, of these samples and a few of each topic's pages. Copies come once."""
    copies = samples.groupBy("topic", F.expr("coalesce(fingerprint, xxhash64(id))"))
    texts = copies.agg(F.expr(f"min({WRITTEN_TEXT}) AS text")).select("topic", "text")
    if pages is None:
        return texts
    links = samples.select("topic", F.explode("urls").alias("url")).distinct()
    links = links.join(pages.where("status = 'ok'"), "url", "left_semi")
    place = F.row_number().over(Window.partitionBy("topic").orderBy(F.xxhash64("url"), "url"))
    links = links.withColumn("place", place).where(f"place <= {most_pages}")
    return texts.union(pages.join(F.broadcast(links), "url", "inner").selectExpr("topic", PAGE_TEXT))
