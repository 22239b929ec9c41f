"""Linked pages from the user's tables and WARC files."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.engine.frames import Hold, hold_in_memory
from microtopics.errors import UserError
from microtopics.ingest.files.page_files import BATCH, describe_pages, page_columns, pages_in, row_page
from microtopics.ingest.inventory import expand
from microtopics.ingest.reader import united
from microtopics.ingest.scans import Part, columns_at, open_table, scan_files
from microtopics.ingest.source import Source
from microtopics.web.page import OK, Page, page_batch
from microtopics.web.warc import REDIRECT

_DOUBLINGS = 4  # Each join doubles the length of chain that is followed, so this allows 16 redirects.


def check_pages(paths: Sequence[str]) -> list[Source]:
    """The files and tables behind `paths`. It needs no Spark, so that most mistakes are reported at once."""
    found: dict[str, Source] = {}
    for path in paths:
        sources = [source for source in expand(str(path)) if source.size or source.kind == "table"]
        if not sources:
            raise UserError(f"--pages {path} holds no pages. Give tables or WARC files.")
        found |= {source.name: source for source in sources}
    return [source if source.kind == "table" else describe_pages(source) for source in found.values()]


def read_pages(spark: SparkSession, paths: Sequence[str], hold: Hold = hold_in_memory) -> DataFrame:
    """PAGES, one row per canonical link."""
    sources = check_pages(paths)
    frames = [_row_pages(open_table(spark, source), source.name) for source in sources if source.kind == "table"]
    if files := [source for source in sources if source.kind == "file"]:
        frames.append(scan_files(spark, files, _file_pages, schemas.PAGES))
    pages = best_per_url(united(frames)) if frames else schemas.empty(spark, schemas.PAGES)
    return _follow_redirects(hold(pages)) if any(file.container == "warc" for file in files) else pages


def frame_pages(frame: DataFrame) -> DataFrame:
    """PAGES from a DataFrame with `url`, and `html` or `text`."""
    return best_per_url(_row_pages(frame, "the DataFrame of pages"))


def best_per_url(pages: DataFrame) -> DataFrame:
    """One row per link. A page with content beats a redirect, then the latest wins, and then the longest."""
    leads_on = (F.col("status") == REDIRECT) & (F.col("final_url") != F.col("url"))
    order = [F.col("status") == OK, leads_on, F.col("fetched_at"), F.length("text")]
    ties = [F.col(name) for name in ("text", "title", "final_url", "status")]
    window = Window.partitionBy("url").orderBy(*(column.desc() for column in order + ties))
    return pages.withColumn("place", F.row_number().over(window)).where("place = 1").drop("place")


def _row_pages(table: DataFrame, name: str) -> DataFrame:
    def read(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return _batches(row_page(row) for batch in batches for row in batch.to_pylist())

    return columns_at(table, page_columns(name, table.columns)).mapInArrow(read, schemas.PAGES)


def _file_pages(parts: list[Part]) -> Iterator[pa.RecordBatch]:
    return _batches(page for file, span in parts for page in pages_in(file, span))


def _batches(pages: Iterable[Page]) -> Iterator[pa.RecordBatch]:
    remaining = iter(pages)
    while some := list(islice(remaining, BATCH)):
        yield page_batch(some)


def _follow_redirects(records: DataFrame) -> DataFrame:
    """Give each redirect the page at the end of its chain, which may be in another file."""
    ends = records.where(F.col("status") != REDIRECT)
    hops = records.where(F.col("status") == REDIRECT).select("url", "final_url")
    for _ in range(_DOUBLINGS):
        onward = hops.toDF("final_url", "further")
        hops = hops.join(onward, "final_url", "left").selectExpr("url", "coalesce(further, final_url) AS final_url")
    pages = ends.withColumnsRenamed({"final_url": "end"}).withColumnRenamed("url", "final_url")
    reached = hops.join(pages, "final_url", "left").withColumn("final_url", F.coalesce("end", "final_url"))
    return ends.unionByName(reached.drop("end").fillna({"status": "redirect leads to no saved page", "origin": "file"}))
