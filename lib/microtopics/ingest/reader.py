"""Sources as one DataFrame, with a row for every record: a post, a deletion, a reject or another event."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from microtopics import schemas
from microtopics.engine.frames import parallelism
from microtopics.errors import UserError
from microtopics.ingest import batches, records
from microtopics.ingest.columns import require_columns
from microtopics.ingest.files import parser
from microtopics.ingest.files.detection import SAMPLE_RECORDS
from microtopics.ingest.files.streams import Span
from microtopics.ingest.settings import InputSettings
from microtopics.ingest.source import Source
from microtopics.ingest.vectors import looks_like_vector
from microtopics.schemas import BOOLEAN, LONG, STRING, STRINGS

RECORDS = schemas.struct(
    schemas.READ_POSTS,
    kind=STRING,
    replaces=STRINGS,
    from_table=BOOLEAN,
    modified=LONG,  # with `position`, orders the versions of a post that name no time of edit
    position=LONG,
    time_note=STRING,
    record=STRING,
    reason=STRING,
)
_VALIDATED = from_arrow_schema(batches.SCHEMA)

_PART_BYTES = 8 << 20  # A smaller part takes little longer to read than its task takes to start.
_TASKS_PER_CORE = 4  # Several, so that one slow task does not leave the other cores idle for long.

Part = tuple[Source, Span | None]


def read_records(spark: SparkSession, sources: Sequence[Source], settings: InputSettings) -> DataFrame:
    """RECORDS, not yet computed. Ambiguous input comes as rows too, for which `settle` raises an error."""
    frames = [_table_records(spark, source, settings) for source in sources if source.kind == "table"]
    for has_ids in (True, False):
        if files := [source for source in sources if source.kind == "file" and source.has_ids == has_ids]:
            frames.append(_finished(_file_records(spark, files, settings), has_ids, settings))
    return united(frames) if frames else schemas.empty(spark, RECORDS)


def frame_records(frame: DataFrame, settings: InputSettings, name: str = "DataFrame") -> DataFrame:
    """The records of a DataFrame in the plain form."""
    return _frame_records(frame, Source(name, "table"), settings)


def united(frames: Sequence[DataFrame]) -> DataFrame:
    return reduce(lambda first, second: first.union(second), frames)


def _table_records(spark: SparkSession, source: Source, settings: InputSettings) -> DataFrame:
    try:
        is_path = source.container == "delta"
        table = spark.read.format("delta").load(source.name) if is_path else spark.table(source.name)
        rows = _frame_records(table, source, settings)
    except AnalysisException as error:
        cause = str(error).splitlines()[0]
        raise UserError(f"{source.name} is neither a file nor a table that Spark can read: {cause}") from None
    mark = spark.range(0, 1, 1, 1).select(F.lit(records.SNAPSHOT).alias("kind"), F.lit(source.name).alias("source"))
    return rows.union(schemas.conform(mark, RECORDS))


def _frame_records(frame: DataFrame, source: Source, settings: InputSettings) -> DataFrame:
    types = [kind for _, kind in frame.dtypes]
    found = require_columns(source.name, frame.columns, settings.columns)
    # Columns are chosen by position, since a name may hold dots and quotes. Spark is slow over null arrays.
    cells = [f"coalesce(c{at}, array())" if kind.startswith("array") else f"c{at}" for at, kind in enumerate(types)]
    numbered = frame.toDF(*(f"c{at}" for at in range(len(types))))
    rows = numbered.selectExpr(*(f"{cells[at]} AS {role}" for role, at in found.items()))
    source = replace(source, has_ids="id" in found)
    if "vector" in found and types[found["vector"]] == "string":
        sample = rows.select("vector").where("vector != ''").limit(SAMPLE_RECORDS).collect()
        source = replace(source, has_vectors=any(looks_like_vector(row.vector) for row in sample))

    def read(arrived: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        columns = (dict(zip(found, batch.columns, strict=True)) for batch in arrived)
        return batches.table_batches(columns, source, settings)

    return _finished(rows.mapInArrow(read, _VALIDATED), source.has_ids, settings)


def _file_records(spark: SparkSession, files: Sequence[Source], settings: InputSettings) -> DataFrame:
    tasks = plan_tasks(files, parallelism(spark))

    def read(numbers: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for source, span in (part for batch in numbers for number in batch["id"].to_pylist() for part in tasks[number]):
            yield from parser.records_in(source, settings, span)

    return spark.range(0, len(tasks), 1, len(tasks)).mapInArrow(read, _VALIDATED)


def plan_tasks(files: Sequence[Source], cores: int, part_bytes: int = _PART_BYTES) -> list[list[Part]]:
    """Split large files and group small ones, into tasks of about equal size."""
    total = sum(file.size for file in files)
    part_bytes = max(part_bytes, total // (cores * _TASKS_PER_CORE))
    parts: list[tuple[int, Part]] = []
    for file in files:
        count = max(1, min(file.parts, round(file.size / part_bytes)))
        edges = [file.parts * index // count for index in range(count + 1)]
        spans = [(edges[index], edges[index + 1]) if count > 1 else None for index in range(count)]
        parts += [(file.size // count, (file, span)) for span in spans]
    # A compressed file is much more work than its size suggests, so an eighth of a part is worth a task.
    count = max(1, min(len(parts), cores * _TASKS_PER_CORE, total * 8 // part_bytes))
    tasks: list[list[Part]] = [[] for _ in range(count)]
    loads = [(0, number) for number in range(count)]
    for size, part in sorted(parts, key=lambda sized: -sized[0]):
        load, number = loads[0]
        tasks[number].append(part)
        heapq.heapreplace(loads, (load + size + 1, number))
    return tasks


def _finished(read: DataFrame, has_ids: bool, settings: InputSettings) -> DataFrame:
    read = read.withColumn("vector", F.expr("IF(size(vector) > 0, vector, NULL)"))
    if not has_ids:
        # Equal rows of one source are numbered, so that they stay separate posts.
        number = "row_number() OVER (PARTITION BY source, content_id ORDER BY position)"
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
