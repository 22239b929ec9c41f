"""Detects a file's format from its first records."""

import codecs
import io
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from microtopics.errors import UserError
from microtopics.ingest import records
from microtopics.ingest.choice import SAMPLE_RECORDS, with_reading, with_table_reading
from microtopics.ingest.files import csv_files, json_files, parquet_files, parser, streams
from microtopics.ingest.nesting import columns_of
from microtopics.ingest.platforms import exports, weibo
from microtopics.ingest.settings import InputSettings
from microtopics.ingest.source import Source
from microtopics.ingest.validation import refusal, unreadable_times

_OTHER_FILES = {
    b"PK\x03\x04": "is a zip archive or a workbook. Unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "is a workbook. Save the sheet as CSV",
}


def describe(file: Source, settings: InputSettings) -> Source | None:
    """The file with its container and format; None if it is empty."""
    try:
        start = streams.first_bytes(file.name)
        if remedy := _OTHER_FILES.get(start[:4]):
            raise UserError(f"{file.name} {remedy}.")
        if start.startswith(parquet_files.MAGIC) or settings.format == "parquet":
            return _parquet(file, settings)
        file = replace(file, end_mark=streams.end_mark(file.name, file.size))
        source = _text_file(file, settings, is_packed=streams.unpacker(start) is not None)
    except streams.DAMAGE as error:
        raise refusal(file.name, None, str(parser.damage(error))) from None
    sample = _sample(source, settings) if source else []
    for record in sample:
        if record["kind"] == records.REFUSAL:
            raise refusal(file.name, record["record"], record["reason"])
    if len(sample) > 1 and all(record["time_note"] == records.UNREADABLE for record in sample):
        raise unreadable_times(file.name, sample[0]["reason"])
    return replace(source, has_vectors=_has_vectors(sample)) if source and sample else None


def _sample(source: Source, settings: InputSettings) -> list[records.Json]:
    batches = parser.records_in(source, settings, batch_rows=SAMPLE_RECORDS)
    shown = (batch.select(["kind", "record", "reason", "time_note", "vector"]) for batch in batches)
    return list(islice((record for batch in shown for record in batch.to_pylist()), SAMPLE_RECORDS))


def _has_vectors(sample: list[records.Json]) -> bool:
    return any(record["vector"] for record in sample)


def _parquet(file: Source, settings: InputSettings) -> Source | None:
    with parquet_files.open_parquet(file.name) as parquet:
        if not parquet.metadata.num_rows:
            return None
        source = replace(file, container="parquet", parts=parquet.num_row_groups)
    source = with_table_reading(source, parquet_files.first_rows(file.name, SAMPLE_RECORDS), settings)
    return replace(source, has_vectors="vector" in source.fields and _has_vectors(_sample(source, settings)))


def _text_file(file: Source, settings: InputSettings, is_packed: bool) -> Source | None:
    head = streams.head(file.name, settings.encoding)
    if head.startswith("WARC/"):
        raise UserError(f"{file.name} holds web pages, not posts. Give it with --pages.")
    if "\0" in head[:8] or head.startswith(("\udcff\udcfe", "\udcfe\udcff")):  # UTF-16's byte-order marks
        raise UserError(f"{file.name} is not UTF-8 text. If it is UTF-16, add --encoding utf-16.")
    if not head.strip():
        return None
    if settings.format == "lines":
        unnamed = settings.model_copy(update={"columns": {}})
        return with_reading(replace(file, container="lines"), ["text"], {"text": []}, unnamed)
    is_chosen = settings.format in ("csv", "json", "jsonl")
    container = settings.format if is_chosen else json_files.container_of(head)
    if container not in ("json", "jsonl"):
        return _csv(file, head, settings)
    splits = container == "jsonl" and not is_packed and codecs.lookup(settings.encoding).name == "utf-8"
    return _json(replace(file, container=container, parts=file.size if splits else 1), settings)


def _csv(file: Source, head: str, settings: InputSettings) -> Source:
    layout = csv_files.find_layout(head, settings.columns)
    try:
        streams.require_decoded("".join(layout.header), settings.encoding)
    except UserError as error:
        raise refusal(file.name, f"line {layout.header_line}", str(error)) from None
    if settings.format in exports.PLATFORMS:
        raise UserError(f"{file.name} is not JSON, which --format {settings.format} reads. Drop that option.")
    is_weibo = settings.format == "weibo" or (bool(weibo.columns(layout.header)) and settings.format == "auto")
    source = replace(file, container="csv", format="weibo" if is_weibo else "plain", layout=layout)
    rows = csv_files.rows_in(io.StringIO(head), layout, len(head))
    cells = [row.cells for row in islice(rows, SAMPLE_RECORDS) if not row.fault]
    columns = {name: [row[at] if at < len(row) else "" for row in cells] for at, name in enumerate(layout.header)}
    return with_reading(source, layout.header, columns, settings)


def _json(file: Source, settings: InputSettings) -> Source | None:
    items, faults = _first_items(file, settings)
    objects = [item for item in items if isinstance(item, dict)]
    if not objects:
        if not items and not faults:
            return None
        cause = faults[0] if faults else "not a JSON object"
        raise UserError(f"{file.name} holds no posts ({cause}). Mend it, or leave it out.")
    # A stray notice or error has few keys, and must not make a plain file pass for a platform's export.
    telling = [item for item in objects if len(item) > 2] or objects
    platforms = Counter(filter(None, map(exports.platform_of, telling)))
    columns = columns_of(objects[:SAMPLE_RECORDS])
    if settings.format in exports.PLATFORMS:
        file = replace(file, format=settings.format)
    elif platforms and settings.format != "plain":
        file = replace(file, format=platforms.most_common(1)[0][0])
    elif "username" in columns and "public_metrics" in columns and "text" not in columns:
        raise UserError(f"{file.name} holds X's user records, not posts. Export tweets instead.")
    kinds = {name: {type(cell) for cell in cells if cell is not None} for name, cells in columns.items()}
    types = {name: None for name in columns if kinds[name] and kinds[name] <= {bool, int, float}}
    return with_reading(replace(file, types=types), list(columns), columns, settings)


def _first_items(file: Source, settings: InputSettings) -> tuple[list[Any], list[Exception]]:
    items: list[Any] = []
    faults: list[Exception] = []
    try:
        with streams.open_text(file.name, settings.encoding) as stream, suppress(EOFError):
            for _, text in islice(parser.json_texts(stream, file.container, settings), SAMPLE_RECORDS):
                try:
                    items += parser.json_items(text, settings)
                except parser.PARSING_ERRORS as error:
                    faults.append(error)
                if len(items) >= SAMPLE_RECORDS:
                    break
    except UserError as error:
        raise refusal(file.name, None, str(error)) from None
    return items, faults
