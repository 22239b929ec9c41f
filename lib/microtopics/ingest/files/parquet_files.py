"""Parquet files: their columns, and the rows of those that Spark cannot read by itself."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from microtopics.files import locate
from microtopics.ingest.files.streams import Span

MAGIC = b"PAR1"
_BATCH_ROWS = 10_000
_SPARK_TYPES = {
    pa.string(): "string",
    pa.large_string(): "string",
    pa.int32(): "int",
    pa.int64(): "bigint",
    pa.float32(): "float",
    pa.float64(): "double",
    pa.date32(): "date",
    pa.null(): "void",
}


@contextmanager
def open_parquet(name: str) -> Iterator[pq.ParquetFile]:
    system, path = locate(name)
    with system.open_input_file(path) as file:
        yield pq.ParquetFile(file, coerce_int96_timestamp_unit="us")


def spark_types(file: pq.ParquetFile) -> list[str]:
    """Spark's name for each column's type; "other" where it has none, as for pandas' nanoseconds."""
    instants = _instants(file)
    if len({name.casefold() for name in file.schema_arrow.names}) < len(file.schema_arrow):
        return ["other"] * len(file.schema_arrow)  # Spark cannot tell `Text` from `text`
    return ["timestamp" if field.name in instants else _spark_type(field.type) for field in file.schema_arrow]


def _instants(file: pq.ParquetFile) -> set[str]:
    """Spark writes instants as INT96, which Arrow takes for times without a zone."""
    columns = map(file.schema.column, range(len(file.schema)))
    return {column.path for column in columns if column.physical_type == "INT96"}


def _spark_type(kind: pa.DataType) -> str:
    if pa.types.is_dictionary(kind):
        return _spark_type(kind.value_type)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return f"array<{_spark_type(kind.value_type)}>"
    if pa.types.is_timestamp(kind) and kind.unit != "ns":
        return "timestamp" if kind.tz else "timestamp_ntz"
    return _SPARK_TYPES.get(kind, "other")


def batches_in(name: str, columns: Sequence[str], span: Span | None) -> Iterator[list[pa.Array]]:
    with open_parquet(name) as file:
        instants, groups = _instants(file), range(*span) if span else None
        for batch in file.iter_batches(_BATCH_ROWS, groups, list(dict.fromkeys(columns)), use_threads=False):
            yield [
                batch[column].cast(pa.timestamp("us", "UTC")) if column in instants else batch[column]
                for column in columns
            ]
