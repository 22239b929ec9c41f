"""Sources as one DataFrame, with a row for every record: a post, a deletion, a reject or another event."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.engine.frames import parallelism
from microtopics.errors import UserError
from microtopics.ingest import batches, records, tables
from microtopics.ingest.columns import require_columns
from microtopics.ingest.files import parser
from microtopics.ingest.files.streams import Span
from microtopics.ingest.settings import InputSettings, Role
from microtopics.ingest.source import Source
from microtopics.ingest.validation import Checker
from microtopics.ingest.vectors import looks_like_vector, may_be_vectors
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
REREADABLE = "rereadable"  # on `kind`: reading the records again is cheaper than holding them

_PART_BYTES = 8 << 20
_TASKS_PER_CORE = 4
_FIRST_VALUES = 100  # as many as a file is judged by
# Spark takes other names for patterns, or skips them as hidden.
_PATH_FOR_SPARK = re.compile(r"(?:\w+://)?[^*?\[\]{}\\:%]*/[^._/*?\[\]{}\\:%][^/*?\[\]{}\\:%]*")

Part = tuple[Source, Span | None]


def read_records(spark: SparkSession, sources: Sequence[Source], settings: InputSettings) -> DataFrame:
    """Lazy. Ambiguous input comes as rows too, and `settle` raises it."""
    frames = [_table_records(spark, source, settings) for source in sources if source.kind == "table"]
    typed: dict[tuple, list[Source]] = defaultdict(list)
    parsed: dict[bool, list[Source]] = defaultdict(list)
    for source in sources:
        if _stays_in_jvm(source):
            typed[tuple(source.columns.items())].append(source)
        elif source.kind == "file":
            parsed[source.has_ids].append(source)
    is_rereadable = not frames and not parsed and all(source.has_ids for source in sources)
    frames += [_parquet_records(spark, group, settings) for group in typed.values()]
    frames += [_finished(_parsed(spark, group, settings), has_ids, settings) for has_ids, group in parsed.items()]
    read = united(frames) if frames else schemas.empty(spark, RECORDS)
    return read.withMetadata("kind", {REREADABLE: is_rereadable})


def frame_records(frame: DataFrame, settings: InputSettings, name: str = "DataFrame") -> DataFrame:
    """The records of a DataFrame in the plain form."""
    return _frame_records(frame, settings, name, from_table=False)


def united(frames: Sequence[DataFrame]) -> DataFrame:
    return reduce(lambda first, second: first.union(second), frames)


def _table_records(spark: SparkSession, source: Source, settings: InputSettings) -> DataFrame:
    try:
        is_path = source.container == "delta"
        table = spark.read.format("delta").load(source.name) if is_path else spark.table(source.name)
        rows = _frame_records(table, settings, source.name, from_table=True)
    except AnalysisException as error:
        cause = str(error).splitlines()[0]
        raise UserError(f"{source.name} is neither a file nor a table that Spark can read: {cause}") from None
    mark = spark.range(0, 1, 1, 1).selectExpr(
        f"'{records.SNAPSHOT}' AS kind", f"{tables.literal(source.name)} AS source"
    )
    return rows.union(schemas.conform(mark, RECORDS))


def _frame_records(frame: DataFrame, settings: InputSettings, name: str, from_table: bool) -> DataFrame:
    dtypes = frame.dtypes
    found = require_columns(name, [column for column, _ in dtypes], settings.columns)
    types = tables.usable({role: dtypes[index][1] for role, index in found.items()})
    # By position, since a name may hold dots and quotes.
    numbered = frame.toDF(*(f"column{index}" for index in range(len(dtypes))))
    if "vector" in types and not _holds_vectors(numbered.select(f"column{found['vector']}"), settings):
        del types["vector"]
    rows = numbered.selectExpr(*(f"column{found[role]} AS {role}" for role in types))
    # A table's row may be deleted later, so its text stays out of `rejects`.
    if tables.is_typed(types):
        placed = rows.selectExpr("*", f"{tables.literal(name)} AS source", "0 AS modified", "0 AS position")
        read = tables.typed_records(placed, types, settings, quote_text=not from_table)
    else:
        read = _converted(rows, list(types), name, settings, quote_text=not from_table)
    return _finished(read.withColumn("from_table", F.lit(from_table)), "id" in types, settings)


def _holds_vectors(column: DataFrame, settings: InputSettings) -> bool:
    """Text is judged by its first values, and any other column by its type."""
    name, kind = column.dtypes[0]
    if kind != "string" or settings.columns.get("vector"):
        return may_be_vectors(kind, settings)
    return any(looks_like_vector(row[0]) for row in column.where(f"{name} != ''").limit(_FIRST_VALUES).collect())


def _converted(rows: DataFrame, roles: list[Role], name: str, settings: InputSettings, quote_text: bool) -> DataFrame:
    def convert(arrived: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        checker = Checker(settings, has_ids="id" in roles, has_vectors="vector" in roles)
        found = parser.arrow_records((batch.columns for batch in arrived), roles, checker, quote_text)
        return batches.to_batches((name, 0, record) for record in found)

    if dict(rows.dtypes).get("vector", "").startswith("array"):  # Spark is slow over null arrays
        rows = rows.withColumn("vector", F.coalesce("vector", F.array()))
    return rows.mapInArrow(convert, batches.DDL)


def _types(source: Source) -> Mapping[Role, str]:
    return tables.usable({role: kind for role, (_, kind) in source.columns.items()})


def _stays_in_jvm(source: Source) -> bool:
    is_parquet = source.container == "parquet"
    return is_parquet and tables.is_typed(_types(source)) and bool(_PATH_FOR_SPARK.fullmatch(source.name))


def _parquet_records(spark: SparkSession, files: Sequence[Source], settings: InputSettings) -> DataFrame:
    """Files with the same columns. Giving the schema saves the job that would infer it."""
    types = _types(files[0])
    quoted = {role: f"`{files[0].columns[role][0].replace('`', '``')}`" for role in types}
    schema = ", ".join(dict.fromkeys(f"{quoted[role]} {kind}" for role, kind in types.items()))
    rows = spark.read.schema(schema).parquet(*(file.name for file in files))
    placed = rows.selectExpr(
        *(f"{quoted[role]} AS {role}" for role in types),
        f"{_file_name(files)} AS source",
        "unix_micros(_metadata.file_modification_time) AS modified",
        "_metadata.row_index AS position",
    )
    return _finished(tables.typed_records(placed, types, settings, quote_text=True), "id" in types, settings)


def _file_name(files: Sequence[Source]) -> str:
    """Spark's name for the file of a row is a URL. It is decoded for every row, so as little of it as will do."""

    def decoded(url: str) -> str:
        return f"IF(contains({url}, '%'), url_decode(replace({url}, '+', '%2B')), {url})"

    folder, *others = {file.name.rpartition("/")[0] for file in files}
    if others:
        return f"regexp_replace({decoded('_metadata.file_path')}, '^(file|dbfs):/+', '/')"
    return f"concat({tables.literal(folder + '/')}, {decoded('_metadata.file_name')})"


def _parsed(spark: SparkSession, files: Sequence[Source], settings: InputSettings) -> DataFrame:
    tasks = plan_tasks(files, parallelism(spark))

    def parse(numbers: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return batches.to_batches(
            (source.name, source.modified, record)
            for batch in numbers
            for number in batch["id"].to_pylist()
            for source, span in tasks[number]
            for record in parser.records_in(source, settings, span)
        )

    return spark.range(0, len(tasks), 1, len(tasks)).mapInArrow(parse, batches.DDL)


def plan_tasks(files: Sequence[Source], cores: int, part_bytes: int = _PART_BYTES) -> list[list[Part]]:
    """Large files in parts and small ones together, in tasks of about one size."""
    total = sum(file.size for file in files)
    part_bytes = max(part_bytes, total // (cores * _TASKS_PER_CORE))
    parts: list[tuple[int, Part]] = []
    for file in files:
        count = max(1, min(file.parts, round(file.size / part_bytes)))
        edges = [file.parts * index // count for index in range(count + 1)]
        spans = [(edges[index], edges[index + 1]) if count > 1 else None for index in range(count)]
        parts += [(file.size // count, (file, span)) for span in spans]
    # A packed file is much more work than its size says, so a megabyte is worth a task.
    count = max(1, min(len(parts), cores * _TASKS_PER_CORE, total * 8 // part_bytes))
    tasks: list[list[Part]] = [[] for _ in range(count)]
    loads = [(0, number) for number in range(count)]
    for size, part in sorted(parts, key=lambda sized: -sized[0]):
        load, number = loads[0]
        tasks[number].append(part)
        heapq.heapreplace(loads, (load + size + 1, number))
    return tasks


def _finished(read: DataFrame, has_ids: bool, settings: InputSettings) -> DataFrame:
    read = schemas.conform(read, RECORDS).withColumn("vector", F.expr("IF(size(vector) > 0, vector, NULL)"))
    if not has_ids:
        read = read.withColumn("id", F.expr(f"coalesce(id, {_content_id()})"))
    if settings.prefix_ids:
        prefix = "concat(substring_index(source, '/', -1), '-', left(md5(source), 6), ':')"
        read = read.withColumns(
            {
                column: F.expr(f"IF(global_id, {column}, concat({prefix}, {column}))")
                for column in ("id", "parent_id", "conversation_id", "repost_of")
            }
        )
    return read


def _content_id() -> str:
    """From the content, so that it outlasts sorting and renaming. Equal rows of one source are numbered."""
    content = "to_json(struct(text, author, unix_micros(created_at) AS time, parent_id, urls))"
    key = f"left(sha2({content}, 256), 20)"
    number = f"row_number() OVER (PARTITION BY source, kind, {key} ORDER BY position)"
    return f"concat({key}, IF({number} = 1, '', concat('-', {number})))"
