"""Linked pages from the user's tables and WARC files."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from microtopics import files, schemas
from microtopics.errors import UserError
from microtopics.session import Hold, hold_in_memory
from microtopics.text.links import canonical_url
from microtopics.web.content import given_text, read_saved
from microtopics.web.page import OK, Page, page_batch
from microtopics.web.warc import REDIRECT, is_warc, read_warc

_COLUMNS = ("url", "html", "text", "title", "final_url", "content_type")
_BATCH = 200
_DOUBLINGS = 4  # follows chains of up to 16 redirects


def check_pages(paths: Sequence[str]) -> None:
    for path in paths:
        if not files.exists(path):
            raise UserError(f"--pages {path} does not exist.")


def read_pages(spark: SparkSession, paths: Sequence[str], hold: Hold = hold_in_memory) -> DataFrame:
    """PAGES, one row per canonical link."""
    warcs = [path for path in paths if Path(path).is_file() and is_warc(path)]
    parts = [_table_pages(spark.read.parquet(path), path) for path in paths if path not in warcs]
    if warcs:
        parts.append(_follow_redirects(hold(best_per_url(_warc_pages(spark, warcs))), hold))
    return best_per_url(reduce(DataFrame.unionByName, parts, schemas.empty(spark, schemas.PAGES)))


def best_per_url(pages: DataFrame) -> DataFrame:
    """Of the rows for one link, the one with text, then the latest, then the longest."""
    order = [F.col("status") == OK, F.col("status") == REDIRECT, F.col("fetched_at"), F.length("text")]
    ties = [F.col(name) for name in ("text", "title", "final_url", "status")]
    window = Window.partitionBy("url").orderBy(*(column.desc() for column in order + ties))
    return pages.withColumn("place", F.row_number().over(window)).where("place = 1").drop("place")


def _table_pages(table: DataFrame, name: str) -> DataFrame:
    def read(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for start in range(0, len(batch), _BATCH):
                yield page_batch(filter(None, map(_row_page, batch.slice(start, _BATCH).to_pylist())))

    return table.select(*(c for c in _COLUMNS if c in table.columns)).mapInArrow(read, schemas.PAGES)


def _row_page(row: dict) -> Page | None:
    url = canonical_url(row["url"] or "")
    if not url:
        return None
    content = given_text(row.get("title"), row.get("text"))
    if not content.text and row.get("html"):
        saved = read_saved(row["html"], row.get("content_type"))
        content = content._replace(text=saved.text) if content.title else saved
    return Page(url, canonical_url(row.get("final_url") or "") or url, *content, "file")


def _warc_pages(spark: SparkSession, paths: list[str]) -> DataFrame:
    def read(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for position in batch["id"].to_pylist():
                pages = read_warc(paths[position])
                while some := list(islice(pages, _BATCH)):
                    yield page_batch(some)

    return spark.range(0, len(paths), 1, len(paths)).mapInArrow(read, schemas.PAGES)


def _follow_redirects(records: DataFrame, hold: Hold) -> DataFrame:
    """Give each redirect the page at the end of its chain, which may be in another file."""
    ends = records.where(F.col("status") != REDIRECT)
    hops = records.where(F.col("status") == REDIRECT).select("url", "final_url")
    for _ in range(_DOUBLINGS):
        onward = hops.toDF("final_url", "further")
        hops = hops.join(onward, "final_url", "left").select(
            "url", F.coalesce("further", "final_url").alias("final_url")
        )
    reached = hops.join(ends.drop("url"), "final_url", "left").fillna(
        {"status": "redirect not archived", "origin": "file"}
    )
    return ends.unionByName(reached)
