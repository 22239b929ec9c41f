"""Sources as one DataFrame, with a row for every record: a post, a deletion, a reject or another event."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from microtopics import schemas
from microtopics.ingest import batches, records
from microtopics.ingest.files import logs
from microtopics.ingest.files.logs import Tail
from microtopics.ingest.frames import DATAFRAME, describe_frame, field_columns
from microtopics.ingest.scans import Part, open_table, scan_files
from microtopics.ingest.settings import InputSettings
from microtopics.ingest.source import Source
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
# Stores hold digests, so this must not change. A null adds nothing to the hash, so the labels tell apart
# neighbouring ids.
DIGEST = (
    "xxhash64(text, author, created_at, edited_at, language, 'parent', parent_id, 'thread', conversation_id, "
    "'repost', repost_of, urls, short_urls, cards, entities, vector)"
)
_VALIDATED = from_arrow_schema(batches.SCHEMA)


def read_records(
    spark: SparkSession, sources: Sequence[Source], settings: InputSettings, tails: Mapping[str, Tail] | None = None
) -> DataFrame:
    """RECORDS, not yet computed. Ambiguous input comes as rows too, for which `settle` raises an error.

    Of the files in `tails`, only those are read.
    """
    starts = defaultdict(Tail, tails or {})

    def read(parts: list[Part]) -> Iterator[pa.RecordBatch]:
        return (batch for file, span in parts for batch in logs.records_in(file, settings, span, starts[file.name]))

    frames = [_table_records(spark, source, settings) for source in sources if source.kind == "table"]
    for has_ids in (True, False):
        if files := [source for source in sources if source.kind == "file" and source.has_ids == has_ids]:
            found = scan_files(spark, [logs.as_planned(file, starts[file.name]) for file in files], read, _VALIDATED)
            frames.append(_finished(found if has_ids else numbered(found, "content_id"), settings))
    return united(frames) if frames else schemas.empty(spark, RECORDS)


def frame_records(frame: DataFrame, settings: InputSettings, source: Source = DATAFRAME) -> DataFrame:
    """The records of a DataFrame in the plain form."""
    return _frame_records(frame, source, settings)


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


def markers(spark: SparkSession, kind: str, sources: Sequence[str]) -> DataFrame:
    """RECORDS of this kind, one for each source."""
    named = spark.createDataFrame(pa.table({"source": pa.array(sources, pa.string())}), "source string")
    return schemas.conform(named.withColumn("kind", F.lit(kind)), RECORDS)


def unnumbered_records(rows: DataFrame, source: Source, settings: InputSettings) -> DataFrame:
    """RECORDS of a table's rows, in the form of `field_columns`. Equal rows share their made id."""
    return _finished(_validated(rows, source, settings).withColumn("id", F.coalesce("id", "content_id")), settings)


def numbered(read: DataFrame, made_id: str) -> DataFrame:
    """Equal rows of one source are numbered, so that they stay separate posts. Private rows come last."""
    number = f"row_number() OVER (PARTITION BY source, {made_id} ORDER BY kind, position)"
    made = f"IF({number} = 1, {made_id}, concat({made_id}, '-', CAST({number} AS string)))"
    return read.withColumn("id", F.expr(f"coalesce(nullif(id, {made_id}), {made})"))


def _table_records(spark: SparkSession, source: Source, settings: InputSettings) -> DataFrame:
    read = _frame_records(open_table(spark, source), source, settings)
    return read.union(markers(spark, records.SNAPSHOT, [source.name]))


def _frame_records(frame: DataFrame, source: Source, settings: InputSettings) -> DataFrame:
    source = source if source.fields else describe_frame(frame, source, settings, {})
    read = _validated(field_columns(frame, source), source, settings)
    return _finished(read if source.has_ids else numbered(read, "content_id"), settings)


def _validated(rows: DataFrame, source: Source, settings: InputSettings) -> DataFrame:
    return rows.mapInArrow(lambda arrived: batches.table_batches(arrived, source, settings), _VALIDATED)


def _finished(read: DataFrame, settings: InputSettings) -> DataFrame:
    read = read.withColumns({name: F.expr(f"IF(size({name}) > 0, {name}, NULL)") for name in ("vector", "kept")})
    if settings.prefix_ids:
        prefix = "concat(substring_index(source, '/', -1), '-', left(md5(source), 6), ':')"
        read = read.withColumns(
            {
                column: F.expr(f"IF(global_id, {column}, concat({prefix}, {column}))")
                for column in ("id", "parent_id", "conversation_id", "repost_of")
            }
        )
    return schemas.conform(read, RECORDS)
