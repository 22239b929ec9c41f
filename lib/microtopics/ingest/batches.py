"""Records as Arrow batches, for Spark."""

from collections.abc import Iterable, Iterator
from operator import attrgetter

import pyarrow as pa

from microtopics.ingest.records import Record

_TEXT, _TEXTS = (pa.string(), "string"), (pa.list_(pa.string()), "array<string>")
_TIME, _LONG = (pa.timestamp("us", "UTC"), "timestamp"), (pa.int64(), "bigint")


def _structs(*names: str) -> tuple[pa.DataType, str]:
    fields = ", ".join(f"{name}: string" for name in names)
    return pa.list_(pa.struct([(name, pa.string()) for name in names])), f"array<struct<{fields}>>"


_FIELDS = {
    **dict.fromkeys(("kind", "id", "text", "author", "language", "time_note", "record", "reason"), _TEXT),
    **dict.fromkeys(("parent_id", "conversation_id", "repost_of"), _TEXT),
    **dict.fromkeys(("created_at", "edited_at"), _TIME),
    **dict.fromkeys(("urls", "short_urls", "replaces"), _TEXTS),
    "cards": _structs("url", "title", "description"),
    "entities": _structs("type", "entity"),
    "global_id": (pa.bool_(), "boolean"),
    "position": _LONG,
}
_COLUMNS = {"source": _TEXT, "modified": _LONG, **_FIELDS, "vector": (pa.list_(pa.float32()), "array<float>")}
DDL = ", ".join(f"{name} {sql}" for name, (_, sql) in _COLUMNS.items())
_BATCH_ROWS, _BATCH_CHARACTERS = 5_000, 16_000_000


def to_batches(found: Iterable[tuple[str, int, Record]]) -> Iterator[pa.RecordBatch]:
    """Each record comes with its source's name and time of change."""
    fields_of = attrgetter(*_FIELDS)
    rows, characters = [], 0
    for name, modified, record in found:
        vector = () if record.vector is None else record.vector  # Spark is slow over null arrays
        rows.append((name, modified, *fields_of(record), vector))
        characters += len(record.text or "") + len(vector)
        if len(rows) == _BATCH_ROWS or characters > _BATCH_CHARACTERS:
            yield _batch(rows)
            rows, characters = [], 0
    if rows:
        yield _batch(rows)


def _batch(rows: list[tuple]) -> pa.RecordBatch:
    columns = zip(zip(*rows, strict=True), _COLUMNS.values(), strict=True)
    return pa.RecordBatch.from_arrays([pa.array(values, kind) for values, (kind, _) in columns], list(_COLUMNS))
