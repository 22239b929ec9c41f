"""Arrow batches of validated records, from the entries of a text file or from the columns of a table."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa

from microtopics.errors import UserError
from microtopics.ingest.arrays import Column, Faults
from microtopics.ingest.folders import with_folders
from microtopics.ingest.kept import KEPT
from microtopics.ingest.nesting import column_at
from microtopics.ingest.records import Entry
from microtopics.ingest.repairs import repaired
from microtopics.ingest.settings import InputSettings
from microtopics.ingest.source import Source
from microtopics.ingest.times import TIMESTAMP
from microtopics.ingest.validation import validate

SCHEMA = pa.schema(
    {
        **dict.fromkeys(("source", "kind", "id", "content_id", "text", "author", "language"), pa.string()),
        **dict.fromkeys(("parent_id", "conversation_id", "repost_of", "time_note", "record", "reason"), pa.string()),
        **dict.fromkeys(("author_id", "repost_author"), pa.string()),
        **dict.fromkeys(("created_at", "edited_at"), TIMESTAMP),
        **dict.fromkeys(("urls", "short_urls", "replaces"), pa.list_(pa.string())),
        **dict.fromkeys(("global_id", "from_table", "ends_in_id"), pa.bool_()),
        **dict.fromkeys(("modified", "position", "open_end"), pa.int64()),
        "cards": pa.list_(pa.struct(dict.fromkeys(("url", "title", "description"), pa.string()))),
        "entities": pa.list_(pa.struct(dict.fromkeys(("type", "entity"), pa.string()))),
        "vector": pa.list_(pa.float32()),
        "written_day": pa.date32(),
        "kept": KEPT,
    }
)
_BATCH_CHARACTERS = 16_000_000  # Bounds a task's memory where records are long.


def entry_batches(
    entries: Iterable[Entry], source: Source, settings: InputSettings, start: int, batch_rows: int
) -> Iterator[pa.RecordBatch]:
    """`start` is the first record's position."""
    for some in _chunks(entries, batch_rows):
        faults = {row: entry.fields for row, entry in enumerate(some) if isinstance(entry.fields, Exception)}
        rows = [{} if isinstance(entry.fields, Exception) else entry.fields for entry in some]
        columns = {name: [row.get(name) for row in rows] for name in {"text"}.union(*rows)}
        yield _batch(columns, source, settings, start, faults, [entry.place for entry in some].__getitem__)
        start += len(some)


def table_batches(
    tables: Iterable[pa.RecordBatch], source: Source, settings: InputSettings, start: int | None = None
) -> Iterator[pa.RecordBatch]:
    """`tables` have a column for each of `source.fields`. `start` is the number of a file's earlier rows."""
    position = start or 0

    def locate(row: int) -> str:
        return f"row {position + row + 1}"

    for table in filter(len, tables):
        arrays = (array.dictionary_decode() if isinstance(array, pa.DictionaryArray) else array for array in table)
        fields = zip(source.fields.items(), arrays, strict=True)
        columns = {name: column_at(array, path[1:]) for (name, path), array in fields}
        yield _batch(columns, source, settings, position, {}, None if start is None else locate)
        position += len(table)


def _chunks(entries: Iterable[Entry], most: int) -> Iterator[list[Entry]]:
    some, characters = [], 0
    for entry in entries:
        some.append(entry)
        characters += entry.characters
        if len(some) == most or characters > _BATCH_CHARACTERS:
            yield some
            some, characters = [], 0
    if some:
        yield some


def _batch(
    columns: Mapping[str, Column],
    source: Source,
    settings: InputSettings,
    start: int,
    faults: Faults,
    locate: Callable[[int], str] | None,
) -> pa.RecordBatch:
    if source.folders:
        count, is_plain = len(next(iter(columns.values()))), source.format in ("plain", "weibo")
        columns = with_folders(columns, count, source.folders, settings, is_plain)
    try:
        fields = validate(repaired(columns, source.reading, faults), source, settings, faults, locate)
    except (ValueError, OverflowError) as error:
        refusal = UserError(f"a column cannot be read ({error}). Cast it to text.")
        fields = validate({"text": [None]}, source, settings, {0: refusal}, lambda _: "")
    count = len(fields["kind"])
    shared = {"source": source.name, "modified": source.modified, "from_table": source.is_followed}
    fields |= {name: pa.repeat(value, count) for name, value in shared.items()}
    return pa.RecordBatch.from_pydict(fields | {"position": np.arange(start, start + count)}, SCHEMA)
