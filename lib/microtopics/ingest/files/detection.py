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
from microtopics.ingest.choice.names import names_text
from microtopics.ingest.choice.sources import SAMPLE_RECORDS, with_reading, with_table_reading
from microtopics.ingest.files import csv_files, documents, json_files, parquet_files, parser, streams, workbooks
from microtopics.ingest.files.headers import find_layout, lasting_layout
from microtopics.ingest.nesting import columns_of
from microtopics.ingest.platforms import exports, weibo
from microtopics.ingest.reading import Reading, Readings
from microtopics.ingest.settings import InputSettings
from microtopics.ingest.source import Source
from microtopics.ingest.validation import refusal, unreadable_times

_MOST_VALUES, _MOST_CHARACTERS = 1000, 1_000_000  # Parsing so much JSON takes some 10 ms.
_UTF16_MARKS = ("\udcff\udcfe", "\udcfe\udcff")
_EXPORT = Source("", "file", format="auto")
_PLATFORMS_OF_FORMAT_1 = ("bluesky", "mastodon", "x_archive", "x_v1", "x_v2", "reddit")


def describe(file: Source, settings: InputSettings, earlier: Readings) -> Source | None:
    """The file with its container, format and reading; None if it is empty."""
    try:
        start = streams.first_bytes(file.name)
        if start.startswith(parquet_files.MAGIC) or settings.format == "parquet":
            return _parquet(file, settings, earlier)
        if start.startswith(workbooks.MAGICS):
            source = _workbook(file, settings, earlier)
        else:
            file = replace(file, end_mark=streams.end_mark(file.name, file.size))
            source = _text_file(file, settings, earlier, is_packed=streams.unpacker(start) is not None)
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


def _parquet(file: Source, settings: InputSettings, earlier: Readings) -> Source | None:
    with parquet_files.open_parquet(file.name) as parquet:
        if not parquet.metadata.num_rows:
            return None
        source = replace(file, container="parquet", parts=parquet.num_row_groups)
    source = with_table_reading(source, parquet_files.first_rows(file.name, SAMPLE_RECORDS), settings, earlier)
    return replace(source, has_vectors="vector" in source.fields and _has_vectors(_sample(source, settings)))


def _workbook(file: Source, settings: InputSettings, earlier: Readings) -> Source | None:
    """The sheet that holds the posts, and any others with the same header."""
    workbook, sheets, refusals = workbooks.open_workbook(file.name), [], []
    for name in workbooks.sheet_names(workbook):
        if lines := list(islice(workbooks.lines_of(workbook, name), 2 * SAMPLE_RECORDS)):
            try:
                sheets.append(_csv(replace(file, container="workbook", sheets=(name,)), lines, settings, earlier))
            except UserError as error:
                refusals.append(error)
    if refusals and not sheets:
        raise refusals[0]
    # A sheet of notes has a text too, but no other column of a post.
    sheets = [sheet for sheet in sheets if len(sheet.reading.columns) > 1] or sheets
    for other in sheets[1:]:
        if other.layout != sheets[0].layout:
            names = f"{sheets[0].sheets[0]!r} and {other.sheets[0]!r}"
            raise UserError(f"{file.name} may have posts in the sheets {names}. Save each such sheet as a file.")
    return replace(sheets[0], sheets=tuple(sheet.sheets[0] for sheet in sheets)) if sheets else None


def _text_file(file: Source, settings: InputSettings, earlier: Readings, is_packed: bool) -> Source | None:
    head = streams.head(file.name, settings.encoding)
    if head.startswith(_UTF16_MARKS):
        file = replace(file, encoding="utf-16")
        settings, head = file.decoding(settings), streams.head(file.name, "utf-16")
    if head.startswith("WARC/"):
        raise UserError(f"{file.name} holds web pages, not posts. Give it with --pages.")
    if "\0" in head[:8]:
        raise UserError(f"{file.name} is not UTF-8 text. If it is UTF-16, add --encoding utf-16-le.")
    if not head.strip():
        return None
    if settings.format == "lines":
        unnamed = settings.model_copy(update={"columns": {}})
        return with_reading(replace(file, container="lines"), ["text"], {"text": []}, unnamed, earlier)
    is_chosen = settings.format in ("csv", "json", "jsonl")
    container = settings.format if is_chosen else json_files.container_of(head)
    if container not in ("json", "jsonl"):
        return _csv(replace(file, container="csv"), list(io.StringIO(head)), settings, earlier)
    splits = container == "jsonl" and not is_packed and codecs.lookup(settings.encoding).name == "utf-8"
    return _json(replace(file, container=container, parts=file.size if splits else 1), settings, earlier)


def _csv(file: Source, lines: list[str], settings: InputSettings, earlier: Readings) -> Source:
    own = earlier.get(file.name, Reading())
    layout = find_layout(lines, settings.columns, own.is_by_name)
    if not own.is_by_name and own.named == settings.columns and not file.sheets:
        layout = lasting_layout(layout, own.layout, lines)
    try:
        streams.require_decoded("".join(layout.header), settings.encoding)
    except UserError as error:
        raise refusal(file.name, f"line {layout.header_line}", str(error)) from None
    if settings.format in exports.PLATFORMS:
        raise UserError(f"{file.name} is not JSON, which --format {settings.format} reads. Drop that option.")
    looks_like_weibo = weibo.columns(layout.header) if own.is_by_name else weibo.recognises(layout.header)
    is_weibo = settings.format == "weibo" or (looks_like_weibo and settings.format == "auto")
    source = replace(file, format="weibo" if is_weibo else "plain", layout=layout)
    rows = csv_files.without_totals(csv_files.rows_in(iter(lines), layout, sum(map(len, lines))))
    cells = [row.cells for row in islice(rows, SAMPLE_RECORDS) if not row.fault and streams.is_decoded(row.written)]
    columns = {name: [row[at] if at < len(row) else "" for row in cells] for at, name in enumerate(layout.header)}
    return with_reading(source, layout.header, columns, settings, earlier)


def _json(file: Source, settings: InputSettings, earlier: Readings) -> Source | None:
    values, faults = _first_values(file, settings)
    own = earlier.get(file.name, Reading())
    file = replace(file, format=_platform(file.name, values, settings, own), reading=own)
    if file.format == "plain" and not own.is_by_name and not (own.columns and own.named == settings.columns):
        lists = documents.find_lists(file.name, values[:SAMPLE_RECORDS], settings.columns.get("text"))
        file = replace(file, reading=Reading(lists=lists))
    items = list(islice((item for value in values for item, _ in _items(value, file, settings)), _MOST_VALUES))
    objects = _with_every_key([item for item in items if isinstance(item, dict)])
    if not objects:
        if not items and not faults:
            return None
        cause = faults[0] if faults else "not a JSON object"
        raise UserError(f"{file.name} holds no posts ({cause}). Mend it, or leave it out.")
    columns = columns_of(objects)
    kinds = {name: {type(cell) for cell in cells if cell is not None} for name, cells in columns.items()}
    types = {name: None for name in columns if kinds[name] and kinds[name] <= {bool, int, float}}
    return with_reading(replace(file, types=types), list(columns), columns, settings, earlier)


def _platform(name: str, values: list[Any], settings: InputSettings, own: Reading) -> str:
    if settings.format in (*exports.PLATFORMS, "plain"):
        return settings.format
    unwrapped = (item for value in values for item, _ in _items(value, _EXPORT, settings) if isinstance(item, dict))
    objects = list(islice(unwrapped, SAMPLE_RECORDS))
    # A stray notice or error has few keys, and must not make a plain file pass for a platform's export.
    telling = [item for item in objects if len(item) > 2] or objects
    platforms = Counter(filter(None, map(exports.platform_of, telling)))
    keys = {key for item in objects for key in item}
    if (
        not platforms
        and {"username", "public_metrics"} <= keys
        and not any(map(names_text, keys))
        and not settings.columns
    ):
        raise UserError(f"{name} holds X's user records, not posts. Export tweets instead.")
    found = platforms.most_common(1)[0][0] if platforms else "plain"
    return "plain" if own.is_by_name and found not in _PLATFORMS_OF_FORMAT_1 else found


def _items(value: Any, file: Source, settings: InputSettings) -> list[documents.Item]:
    with suppress(*parser.PARSING_ERRORS):
        return parser.json_items(value, file, settings)
    return []


def _with_every_key(objects: list[records.Json]) -> list[records.Json]:
    """The first objects, and each later one that has a new key, as the first reply may."""
    sample, keys = [], set[str]()
    for number, item in enumerate(objects):
        if number < SAMPLE_RECORDS or not keys.issuperset(item):
            sample.append(item)
            keys.update(item)
    return sample


def _first_values(file: Source, settings: InputSettings) -> tuple[list[Any], list[Exception]]:
    values: list[Any] = []
    faults: list[Exception] = []
    characters = 0
    try:
        with streams.open_text(file.name, settings.encoding) as stream, suppress(EOFError):
            for _, text in islice(parser.json_texts(stream, file.container, settings), _MOST_VALUES):
                try:
                    values.append(parser.json_value(text, settings))
                except parser.PARSING_ERRORS as error:
                    faults.append(error)
                characters += len(text)
                if characters > _MOST_CHARACTERS and len(values) > 1:
                    break
    except UserError as error:
        raise refusal(file.name, None, str(error)) from None
    return values, faults
