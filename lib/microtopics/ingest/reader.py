"""Sources as one DataFrame, with a row for every record: a post, a deletion, a reject or another event."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from microtopics import schemas
from microtopics.ingest import batches, folders, records
from microtopics.ingest.columns import require_columns
from microtopics.ingest.files import parser
from microtopics.ingest.files.detection import SAMPLE_RECORDS
from microtopics.ingest.scans import Part, columns_at, open_table, scan_files
from microtopics.ingest.settings import InputSettings
from microtopics.ingest.source import Source
from microtopics.ingest.vectors import looks_like_vector
from microtopics.schemas import BOOLEAN, LONG, STRING, STRINGS

RECORDS = schemas.struct(
    schemas.READ_POSTS,
    kind=STRING,
    replaces=STRINGS,
    from_table=BOOLEAN,
    ends_in_id=BOOLEAN,  # The cell at the row's `open_end` is its id.
    modified=LONG,  # With `position`, it orders the versions of a post that have no `edited_at`.
    position=LONG,
    time_note=STRING,
    record=STRING,
    reason=STRING,
)
_VALIDATED = from_arrow_schema(batches.SCHEMA)


def read_records(spark: SparkSession, sources: Sequence[Source], settings: InputSettings) -> DataFrame:
    """RECORDS, not yet computed. Ambiguous input comes as rows too, for which `settle` raises an error."""

    def read(parts: list[Part]) -> Iterator[pa.RecordBatch]:
        return (batch for file, span in parts for batch in parser.records_in(file, settings, span))

    frames = [_table_records(spark, source, settings) for source in sources if source.kind == "table"]
    for has_ids in (True, False):
        if files := [source for source in sources if source.kind == "file" and source.has_ids == has_ids]:
            frames.append(_finished(scan_files(spark, files, read, _VALIDATED), has_ids, settings))
    return united(frames) if frames else schemas.empty(spark, RECORDS)


def frame_records(frame: DataFrame, settings: InputSettings, name: str = "DataFrame") -> DataFrame:
    """The records of a DataFrame in the plain form."""
    return _frame_records(frame, Source(name, "table"), settings)


def erasure_records(spark: SparkSession, ids: DataFrame | None, authors: Sequence[str]) -> DataFrame:
    """RECORDS that delete the posts in the column `id` of `ids`, and all posts by these handles or accounts' ids."""
    named = spark.createDataFrame(pa.table({"author": pa.array(authors, pa.string())}), "author string")
    parts = [named.withColumn("kind", F.lit(records.ERASURE))]
    if ids is not None:
        parts.append(ids.select("id").where("id IS NOT NULL").withColumn("kind", F.lit(records.DELETION)))
    return united([schemas.conform(part.withColumn("source", F.lit("forget")), RECORDS) for part in parts])


def growth_records(spark: SparkSession, ends: Sequence[tuple[str, int]]) -> DataFrame:
    """RECORDS which say that these files have gone on from these sizes."""
    names, sizes = zip(*ends, strict=True)
    marks = spark.createDataFrame(pa.table({"source": names, "open_end": sizes}), "source string, open_end long")
    return schemas.conform(marks.withColumn("kind", F.lit(records.GROWTH)), RECORDS)


def united(frames: Sequence[DataFrame]) -> DataFrame:
    return reduce(lambda first, second: first.union(second), frames)


def _table_records(spark: SparkSession, source: Source, settings: InputSettings) -> DataFrame:
    mark = spark.range(0, 1, 1, 1).select(F.lit(records.SNAPSHOT).alias("kind"), F.lit(source.name).alias("source"))
    return _frame_records(open_table(spark, source), source, settings).union(schemas.conform(mark, RECORDS))


def _frame_records(frame: DataFrame, source: Source, settings: InputSettings) -> DataFrame:
    found = require_columns(source.name, frame.columns, settings.columns, source.folders)
    rows, source = columns_at(frame, found), replace(source, has_ids=folders.has_ids(found, source.folders, settings))
    if "vector" in found and frame.dtypes[found["vector"]][1] == "string":
        sample = rows.select("vector").where("vector != ''").limit(SAMPLE_RECORDS).collect()
        source = replace(source, has_vectors=any(looks_like_vector(row.vector) for row in sample))

    read = rows.mapInArrow(lambda arrived: batches.table_batches(arrived, source, settings), _VALIDATED)
    return _finished(read, source.has_ids, settings)


def _finished(read: DataFrame, has_ids: bool, settings: InputSettings) -> DataFrame:
    read = read.withColumn("vector", F.expr("IF(size(vector) > 0, vector, NULL)"))
    if not has_ids:
        # Equal rows of one source are numbered, so that they stay separate posts. Private rows come last.
        number = "row_number() OVER (PARTITION BY source, content_id ORDER BY kind, position)"
        made = f"IF({number} = 1, content_id, concat(content_id, '-', CAST({number} AS string)))"
        read = read.withColumn("id", F.expr(f"coalesce(id, {made})"))
    if settings.prefix_ids:
        prefix = "concat(substring_index(source, '/', -1), '-', left(md5(source), 6), ':')"
        read = read.withColumns(
            {
                column: F.expr(f"IF(global_id, {column}, concat({prefix}, {column}))")
                for column in ("id", "parent_id", "conversation_id", "repost_of")
            }
        )
    return schemas.conform(read, RECORDS)
