"""From posts as read to posts with terms, hashtags, links and a day."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.text.analyzer import analyzer_for
from microtopics.text.links import canonical_url
from microtopics.text.settings import TextSettings


def analyse_posts(posts: DataFrame, settings: TextSettings, timezone: str = "UTC") -> DataFrame:
    """READ_POSTS to POSTS, with every post as its own thread."""

    def analyse(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            analysis = analyzer_for(settings).analyze(batch["text"])
            links = [analysis.urls, _canonical(batch["urls"]), _canonical(batch["short_urls"])]
            yield pa.RecordBatch.from_arrays(
                [*batch.columns, analysis.terms, analysis.hashtags, *links], [*batch.schema.names, *added]
            )

    added = dict.fromkeys(
        ["terms", "hashtags", "written_urls", "given_urls", "replaced_urls"], schemas.STRINGS
    )
    read = schemas.conform(posts, schemas.READ_POSTS)
    analysed = read.mapInArrow(analyse, schemas.struct(schemas.READ_POSTS, **added)).withColumns(
        {
            "urls": F.array_union(
                F.array_compact("given_urls"), F.array_except("written_urls", "replaced_urls")
            ),
            "hashtags": F.array_distinct("hashtags"),
            "day": _day(F.col("created_at"), timezone),
            "thread_id": F.col("id"),
            "fingerprint": _fingerprint(F.col("terms")),
        }
    )
    return schemas.conform(analysed, schemas.POSTS)


def count_words(texts: DataFrame, settings: TextSettings) -> DataFrame:
    """How often each term is spelt in each way, in the column `text`."""

    def count(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            analysis = analyzer_for(settings).analyze(batch["text"])
            pairs = pa.table({"term": analysis.terms.flatten(), "word": analysis.words.flatten()})
            counted = pairs.group_by(["term", "word"], use_threads=False).aggregate([([], "count_all")])
            yield from counted.rename_columns(schemas.WORDS.names).to_batches()

    partial = texts.select("text").mapInArrow(count, schemas.WORDS)
    return partial.groupBy("term", "word").agg(F.sum("count").alias("count"))


def _canonical(urls: pa.ListArray) -> pa.ListArray:
    links = [url and canonical_url(url) for url in urls.flatten().to_pylist()]
    ends = pc.cumulative_sum(pc.list_value_length(urls).fill_null(0))
    offsets = pa.concat_arrays([pa.array([0], ends.type), ends])
    return pa.ListArray.from_arrays(offsets, pa.array([link or None for link in links], pa.string()))


def _day(time: Column, timezone: str) -> Column:
    # Counted from the epoch, since a cast to DATE would follow the session's time zone.
    local_seconds = F.unix_seconds(F.from_utc_timestamp(time, timezone))
    return F.date_from_unix_date(F.floor(local_seconds / 86_400).cast("int"))


def _fingerprint(terms: Column) -> Column:
    # Without mentions, so that "RT @name: ..." is a copy, and so is one message sent to many people.
    words = F.trim(F.regexp_replace(F.array_join(terms, " "), r"@\S+ ?", ""))
    return F.when(words != "", F.xxhash64(words))
