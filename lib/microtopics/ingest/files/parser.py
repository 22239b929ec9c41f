"""The records of one file, or of one part of it, without Spark."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, TextIO

import pyarrow as pa

from microtopics.errors import UserError
from microtopics.ingest import plain
from microtopics.ingest.columns import find_columns
from microtopics.ingest.files import csv_files, json_files, parquet_files, streams
from microtopics.ingest.files.streams import Span
from microtopics.ingest.platforms import exports, weibo
from microtopics.ingest.records import LONG_RECORD, OWN_WORDS, Record, Unreadable
from microtopics.ingest.settings import InputSettings, Role
from microtopics.ingest.source import Source
from microtopics.ingest.validation import FAULTS, Checker, failure


def records_in(source: Source, settings: InputSettings, span: Span | None = None) -> Iterator[Record]:
    """Whatever is wrong with the file comes as a record too."""
    timezone = weibo.TIMEZONE if source.format == "weibo" else None
    checker = Checker(settings, source.has_ids, timezone, source.has_vectors)
    # A row group has fewer than 2^32 rows, and a range of bytes fewer lines than bytes.
    start = (span[0] << 32 if source.container == "parquet" else span[0]) if span else 0
    try:
        for position, record in enumerate(_records(source, settings, checker, span), start):
            record.position = position
            yield record
    except EOFError:
        yield failure(Unreadable("the compressed file is cut short"), "end of file")
    except UserError as error:
        yield failure(error, "")
    except (*streams.DAMAGE, pa.ArrowException) as error:
        yield failure(damage(error), "")


def damage(error: Exception) -> UserError:
    return UserError(f"the file cannot be read ({str(error).rstrip('.')}). Mend it, or leave it out.")


def _records(source: Source, settings: InputSettings, checker: Checker, span: Span | None) -> Iterator[Record]:
    if source.container == "parquet":
        names = [name for name, _ in source.columns.values()]
        batches = parquet_files.batches_in(source.name, names, span)
        yield from arrow_records(batches, list(source.columns), checker, quote_text=True)
        return
    with streams.open_text(source.name, settings.encoding, span) as stream:
        if source.layout:
            yield from _csv_records(stream, source.layout, settings, checker)
        else:
            yield from _json_records(stream, source, settings, checker, span[0] if span else 0)


def arrow_records(
    batches: Iterable[Sequence[pa.Array]], roles: Sequence[Role], checker: Checker, quote_text: bool
) -> Iterator[Record]:
    """Rows in the plain form, with one array for each of `roles`."""
    for arrays in batches:
        try:
            columns = [_python_values(array, role) for array, role in zip(arrays, roles, strict=True)]
        except (ValueError, OverflowError) as error:
            yield failure(UserError(f"a column cannot be read ({error}). Cast it to text."), "")
            return
        for values in zip(*columns, strict=True):
            row = dict(zip(roles, values, strict=True))
            try:
                yield checker.check(plain.parse(row))
            except FAULTS as error:
                shown = {role: value for role, value in row.items() if quote_text or role not in OWN_WORDS}
                yield failure(error, "a row", json.dumps(shown, default=str, ensure_ascii=False))


def _python_values(array: pa.Array, role: Role) -> list[Any]:
    if role == "vector" and pa.types.is_floating(getattr(array.type, "value_type", pa.null())):
        return list(array.to_numpy(zero_copy_only=False))  # Python's floats would take eight times the memory
    if pa.types.is_timestamp(array.type):
        # By way of text, which is many times faster than Arrow's way to a datetime with a zone.
        times = array.cast(pa.timestamp("us", array.type.tz), safe=False).cast(pa.timestamp("us"))
        written = times.cast(pa.string()).to_pylist()
        return [time and f"{time}Z" for time in written] if array.type.tz else written
    if pa.types.is_binary(array.type) or pa.types.is_large_binary(array.type):
        array = array.cast(pa.string())
    return list(array.to_pylist())


def _csv_records(
    stream: TextIO, layout: csv_files.Layout, settings: InputSettings, checker: Checker
) -> Iterator[Record]:
    columns = find_columns(layout.header, {**weibo.columns(layout.header), **settings.columns})
    limit = settings.max_record_length
    for row in csv_files.rows_in(streams.lines(stream, limit), layout, limit):
        try:
            if row.fault:
                raise Unreadable(row.fault)
            _require_whole(row.written, settings)
            yield checker.check(plain.parse({role: row.cells[index] for role, index in columns.items()}))
        except FAULTS as error:
            yield failure(error, f"line {row.line}", "" if "visibility" in columns else row.written)


def _require_whole(line: str, settings: InputSettings) -> None:
    # Up to three stray bytes at the very end are a character that was cut in two.
    streams.require_decoded(line if line.endswith("\n") else line[:-3], settings.encoding)
    try:
        streams.require_decoded(line[-3:], settings.encoding)
    except UserError:
        raise Unreadable("the last line is cut short") from None


def json_texts(stream: TextIO, container: str, settings: InputSettings) -> Iterator[tuple[int, str]]:
    limit = settings.max_record_length
    texts = json_files.values_in(stream, limit) if container == "json" else streams.lines(stream, limit)
    return ((number, text) for number, text in enumerate(texts, 1) if text and not text.isspace())


def json_items(text: str, settings: InputSettings) -> list[Any]:
    if len(text) > settings.max_record_length:
        raise Unreadable(LONG_RECORD)
    return list(exports.items_in(json_files.parse_json(text, settings.encoding), settings))


def _json_records(
    stream: TextIO, source: Source, settings: InputSettings, checker: Checker, offset: int
) -> Iterator[Record]:
    @lru_cache(maxsize=1024)
    def keys_by_role(keys: tuple[str, ...]) -> list[tuple[Role, str]]:
        return [(role, keys[index]) for role, index in find_columns(keys, settings.columns).items()]

    def parse(item: Any) -> Record:
        if not isinstance(item, dict):
            raise Unreadable("not a JSON object")
        if source.format != "plain":
            return exports.parse(item, source.format, settings)
        return plain.parse({role: item[key] for role, key in keys_by_role(tuple(item))})

    def fail(error: Exception, number: int, text: str) -> Record:
        place = f"{'item' if source.container == 'json' else 'line'} {number}"
        # A platform's broken record may be a private post, or one that is deleted later.
        excerpt = text if source.format == "plain" and "visibility" not in source.columns else ""
        return failure(error, f"{place} after byte {offset}" if offset else place, excerpt)

    for number, text in json_texts(stream, source.container, settings):
        try:
            items = _line_items(text, settings) if source.container == "lines" else json_items(text, settings)
        except FAULTS as error:
            yield fail(error, number, text)
            continue
        for item in items:
            try:
                yield checker.check(parse(item))
            except FAULTS as error:
                yield fail(error, number, text if len(items) == 1 else json.dumps(item, ensure_ascii=False))


def _line_items(line: str, settings: InputSettings) -> list[Any]:
    _require_whole(line, settings)
    return [{"text": line.rstrip("\n")}]
