"""Detects a file's format from its first records."""

import codecs
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from microtopics.errors import UserError
from microtopics.ingest import records
from microtopics.ingest.columns import require_columns
from microtopics.ingest.files import csv_files, json_files, parquet_files, parser, streams
from microtopics.ingest.folders import has_ids
from microtopics.ingest.platforms import exports, weibo
from microtopics.ingest.settings import InputSettings
from microtopics.ingest.source import Source
from microtopics.ingest.validation import refusal, unreadable_times

SAMPLE_RECORDS = 100  # Enough to get past a few broken records, and few enough to open thousands of files.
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
        names, parts = parquet.schema_arrow.names, parquet.num_row_groups
    found = require_columns(file.name, names, settings.columns, file.folders)
    columns = {role: names[index] for role, index in found.items()}
    source = replace(file, container="parquet", columns=columns, parts=parts)
    source = replace(source, has_ids=has_ids(found, file.folders, settings))
    return replace(source, has_vectors="vector" in columns and _has_vectors(_sample(source, settings)))


def _text_file(file: Source, settings: InputSettings, is_packed: bool) -> Source | None:
    head = streams.head(file.name, settings.encoding)
    if head.startswith("WARC/"):
        raise UserError(f"{file.name} holds web pages, not posts. Give it with --pages.")
    if "\0" in head[:8] or head.startswith(("\udcff\udcfe", "\udcfe\udcff")):  # UTF-16's byte-order marks
        raise UserError(f"{file.name} is not UTF-8 text. If it is UTF-16, add --encoding utf-16.")
    if not head.strip():
        return None
    if settings.format == "lines":
        return replace(file, container="lines", has_ids=False)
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
    crawled = weibo.columns(layout.header)
    found = require_columns(file.name, layout.header, {**crawled, **settings.columns}, file.folders)
    is_weibo = settings.format == "weibo" or (bool(crawled) and settings.format == "auto")
    source = replace(file, container="csv", format="weibo" if is_weibo else "plain", layout=layout)
    return replace(source, has_ids=has_ids(found, file.folders, settings))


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
    if settings.format in exports.PLATFORMS:
        return replace(file, format=settings.format)
    if platforms and settings.format != "plain":
        return replace(file, format=platforms.most_common(1)[0][0])
    keys = list(dict.fromkeys(key for item in objects for key in item))
    if "username" in keys and "public_metrics" in keys and "text" not in keys:
        raise UserError(f"{file.name} holds X's user records, not posts. Export tweets instead.")
    found = require_columns(file.name, keys, settings.columns, file.folders)
    return replace(file, has_ids=has_ids(found, file.folders, settings))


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
