"""TF-IDF of linked pages."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.text.analyzer import analyzer_for
from microtopics.text.settings import TextSettings

_COUNTS = schemas.struct(final_url=schemas.STRING, term=schemas.STRING, count=schemas.LONG)


def count_terms(pages: DataFrame, settings: TextSettings) -> DataFrame:
    """`final_url`, `term` and `count`. Links that end at one page count as one."""

    def count(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            terms = analyzer_for(settings).analyze(batch["text"]).terms
            tokens = pa.table({"page": pc.list_parent_indices(terms), "term": terms.flatten()})
            counted = tokens.group_by(["page", "term"], use_threads=False).aggregate([([], "count_all")])
            columns = [batch["final_url"].take(counted["page"]), counted["term"], counted["count_all"]]
            yield from pa.table(columns, _COUNTS.names).to_batches()

    longest = F.max(F.struct(F.length("text"), "text"))["text"]
    return _with_text(pages).groupBy("final_url").agg(longest.alias("text")).mapInArrow(count, _COUNTS)


def page_frequencies(pages: DataFrame, counts: DataFrame) -> DataFrame:
    """PAGE_WORDS, from these pages and their `count_terms`."""
    size = _with_text(pages).agg(F.count_distinct("final_url").alias("pages"))
    return (
        counts.groupBy(F.xxhash64("term").alias("term_hash")).agg(F.count("*").alias("df")).crossJoin(F.broadcast(size))
    )


def score_pages(pages: DataFrame, counts: DataFrame, frequencies: DataFrame, top: int) -> DataFrame:
    """URL_TERMS for these pages and their `count_terms`. A term that `frequencies` lacks is taken to be on one page."""
    size = frequencies.agg(F.greatest(F.max("pages"), F.lit(1)).alias("pages"))
    best_first = Window.partitionBy("final_url").orderBy(F.desc("tfidf"), "term")
    ranked = (
        counts.withColumn("term_hash", F.xxhash64("term"))
        .join(frequencies.drop("pages"), "term_hash", "left")
        .crossJoin(F.broadcast(size))
        .withColumn("tfidf", F.col("count") * F.ln((F.col("pages") + 1) / F.coalesce("df", F.lit(1))))
        .withColumn("rank", F.row_number().over(best_first))
        .where(F.col("rank") <= top)
    )
    return schemas.conform(pages.select("url", "final_url").join(ranked, "final_url", "inner"), schemas.URL_TERMS)


def _with_text(pages: DataFrame) -> DataFrame:
    texts = pages.select("final_url", F.concat_ws("\n", "title", "text").alias("text"))
    return texts.where(F.col("text").rlike(r"[^ \t-\r]"))  # the engines differ about \S
