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


def score_pages(pages: DataFrame, top: int, settings: TextSettings, reference: DataFrame | None = None) -> DataFrame:
    """URL_TERMS for PAGES. Links that end at one page count as one, and each gets that page's terms.

    `reference` holds the pages that give N and df, if not `pages` themselves.
    """
    texts = _texts(pages)
    counts = _term_counts(texts, settings)
    if reference is None:
        counts = counts.withColumn("df", F.count("*").over(Window.partitionBy("term")))
    else:
        texts = _texts(reference)
        known = _term_counts(texts, settings).groupBy("term").agg(F.count("*").alias("df"))
        counts = counts.join(known, "term", "left").fillna({"df": 1})
    size = texts.agg(F.greatest(F.count("*"), F.lit(1)).alias("pages"))
    best_first = Window.partitionBy("final_url").orderBy(F.desc("tfidf"), "term")
    ranked = (
        counts.crossJoin(F.broadcast(size))
        .withColumn("tfidf", F.col("count") * F.ln((F.col("pages") + 1) / F.col("df")))
        .withColumn("rank", F.row_number().over(best_first))
        .where(F.col("rank") <= top)
    )
    return schemas.conform(pages.select("url", "final_url").join(ranked, "final_url", "inner"), schemas.URL_TERMS)


def _texts(pages: DataFrame) -> DataFrame:
    texts = pages.select("final_url", F.concat_ws("\n", "title", "text").alias("text"))
    with_text = texts.where(F.col("text").rlike(r"[^ \t-\r]"))  # the engines differ about \S
    longest = F.max(F.struct(F.length("text"), "text"))["text"]
    return with_text.groupBy("final_url").agg(longest.alias("text"))


def _term_counts(texts: DataFrame, settings: TextSettings) -> DataFrame:
    def count(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            terms = analyzer_for(settings).analyze(batch["text"]).terms
            tokens = pa.table({"page": pc.list_parent_indices(terms), "term": terms.flatten()})
            counted = tokens.group_by(["page", "term"], use_threads=False).aggregate([([], "count_all")])
            columns = [batch["final_url"].take(counted["page"]), counted["term"], counted["count_all"]]
            yield from pa.table(columns, _COUNTS.names).to_batches()

    return texts.mapInArrow(count, _COUNTS)
