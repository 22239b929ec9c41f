"""The columns of Parquet files."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from microtopics.files import locate
from microtopics.ingest.files.streams import Span

MAGIC = b"PAR1"
_BATCH_BYTES = 16 << 20  # Bounds a task's memory where rows are wide, as with embeddings.


@contextmanager
def open_parquet(name: str) -> Iterator[pq.ParquetFile]:
    system, path = locate(name)
    with system.open_input_file(path) as file:
        # By default Arrow holds whole row groups in memory. This reads a page, which is about 1 MB, at a time.
        yield pq.ParquetFile(file, coerce_int96_timestamp_unit="us", pre_buffer=False, buffer_size=1 << 20)


def first_rows(name: str, count: int) -> pa.Table:
    with open_parquet(name) as file:
        names = [name for name, count in Counter(file.schema_arrow.names).items() if count == 1]
    return pa.table(next(batches_in(name, dict(zip(names, names, strict=True)), None, count)))


def rows_before(name: str, group: int) -> int:
    with open_parquet(name) as file:
        return sum(file.metadata.row_group(earlier).num_rows for earlier in range(group))


def batches_in(name: str, columns: Mapping[str, str], span: Span | None, rows: int) -> Iterator[pa.RecordBatch]:
    """`columns` maps the names to give to those in the file."""
    with open_parquet(name) as file:
        # Spark writes instants as INT96, which Arrow takes for times without a zone.
        stored = map(file.schema.column, range(len(file.schema)))
        instants = {column.path for column in stored if column.physical_type == "INT96"}
        groups = range(*span or [file.num_row_groups])
        sizes = map(file.metadata.row_group, groups)
        rows = min(
            [rows, *(_BATCH_BYTES * size.num_rows // (size.total_byte_size + 1) + 1 for size in sizes if size.num_rows)]
        )
        for batch in file.iter_batches(rows, groups, list(dict.fromkeys(columns.values())), use_threads=False):
            arrays = (batch[c].cast(pa.timestamp("us", "UTC")) if c in instants else batch[c] for c in columns.values())
            yield pa.record_batch(list(arrays), list(columns))
