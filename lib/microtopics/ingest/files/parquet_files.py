"""The columns of Parquet files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from microtopics.files import locate
from microtopics.ingest.files.streams import Span
from microtopics.ingest.settings import Role

MAGIC = b"PAR1"


@contextmanager
def open_parquet(name: str) -> Iterator[pq.ParquetFile]:
    system, path = locate(name)
    with system.open_input_file(path) as file:
        yield pq.ParquetFile(file, coerce_int96_timestamp_unit="us")


def columns_in(name: str, columns: Mapping[Role, str], span: Span | None, rows: int) -> Iterator[dict[Role, pa.Array]]:
    with open_parquet(name) as file:
        # Spark writes instants as INT96, which Arrow takes for times without a zone.
        stored = map(file.schema.column, range(len(file.schema)))
        instants = {column.path for column in stored if column.physical_type == "INT96"}
        groups = range(*span) if span else None
        for batch in file.iter_batches(rows, groups, list(dict.fromkeys(columns.values())), use_threads=False):
            yield {
                role: batch[column].cast(pa.timestamp("us", "UTC")) if column in instants else batch[column]
                for role, column in columns.items()
            }
