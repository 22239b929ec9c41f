"""The pages in one file, without Spark."""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from microtopics.errors import UserError
from microtopics.ingest.files import csv_files, json_files, parquet_files, parser, streams
from microtopics.ingest.files.headers import find_layout
from microtopics.ingest.records import Unreadable
from microtopics.ingest.settings import InputSettings
from microtopics.ingest.source import Source
from microtopics.text.links import canonical_url
from microtopics.web import warc
from microtopics.web.content import given_text, read_saved
from microtopics.web.page import Page

COLUMNS = ("url", "html", "text", "title", "final_url", "content_type")
BATCH = 100  # Pages are large, so a batch holds few.

_TEXT = InputSettings()  # The table [input] describes posts, so pages are read with its defaults.

Row = Mapping[str, Any]


def page_columns(source: str, names: Sequence[str]) -> dict[str, int]:
    """The position of each column that the table has."""
    keys = [_key(name) for name in names]
    found = {column: keys.index(column) for column in COLUMNS if column in keys}
    if "url" not in found or not found.keys() & {"html", "text"}:
        shown = ", ".join(repr(name[:30]) for name in names[:10]) or "none"
        raise UserError(
            f"--pages needs WARC files, or tables with a column url and a column html or text. "
            f"The columns of {source} are: {shown}."
        )
    return found


def describe_pages(file: Source) -> Source:
    """The file with its container, if it holds pages."""
    try:
        if streams.first_bytes(file.name).startswith(parquet_files.MAGIC):
            with parquet_files.open_parquet(file.name) as parquet:
                names, parts = parquet.schema_arrow.names, parquet.num_row_groups
            columns = {column: names[at] for column, at in page_columns(file.name, names).items()}
            return replace(file, container="parquet", columns=columns, parts=parts)
        return _text_file(file)
    except streams.DAMAGE as error:
        raise UserError(f"--pages {file.name}: {parser.damage(error)}") from None


def _text_file(file: Source) -> Source:
    head = streams.head(file.name, _TEXT.encoding)
    if head.startswith(warc.MAGIC):
        return replace(file, container="warc")
    if not streams.is_decoded(head):
        raise UserError(f"--pages {file.name} is not UTF-8 text, Parquet or WARC. Save it as one of these.")
    if container := json_files.container_of(head):
        described = replace(file, container=container)
        rows = [row for row in islice(_json_rows(described), BATCH) if not isinstance(row, Page)]
        page_columns(file.name, list(dict.fromkeys(name for row in rows for name in row)))
        return described
    layout = find_layout(list(io.StringIO(head or "\n")), {"text": "url"}, by_name=True)
    page_columns(file.name, layout.header)
    return replace(file, container="csv", layout=layout)


def pages_in(file: Source, span: streams.Span | None = None) -> Iterator[Page]:
    """What cannot be read comes as a row too, which names the place in `url` and the cause in `status`."""
    try:
        if file.container == "warc":
            yield from warc.read_warc(file.name)
        else:
            yield from (row if isinstance(row, Page) else row_page(row) for row in _rows(file, span))
    except (*streams.DAMAGE, EOFError, UserError) as error:
        yield _unreadable(f"{file.name}, the rest", str(error))


def row_page(row: Row) -> Page:
    written, final_url, title, text, content_type = (
        _string(row.get(name)) for name in ("url", "final_url", "title", "text", "content_type")
    )
    if not (url := canonical_url(written)):
        return Page(written, written, "not a web link", None, None, "file")
    content = given_text(title, text)
    if not content.text and isinstance(row.get("html"), str | bytes):
        saved = read_saved(row["html"], content_type)
        content = content._replace(text=saved.text) if content.title else saved
    return Page(url, canonical_url(final_url) or url, *content, "file")


def _rows(file: Source, span: streams.Span | None) -> Iterator[Row | Page]:
    if file.container == "parquet":
        batches = parquet_files.batches_in(file.name, file.columns, span, BATCH)
        return (row for batch in batches for row in batch.to_pylist())
    return _csv_rows(file, file.layout) if file.layout else _json_rows(file)


def _csv_rows(file: Source, layout: csv_files.Layout) -> Iterator[Row | Page]:
    found, limit = page_columns(file.name, layout.header), _TEXT.max_record_length
    with streams.open_text(file.name, _TEXT.encoding) as stream:
        for row in csv_files.rows_in(streams.lines(stream, limit), layout, limit):
            if row.fault or not streams.is_decoded(row.written):
                yield _unreadable(f"{file.name}, line {row.line}", row.fault or "not UTF-8")
            else:
                yield {column: row.cells[position] for column, position in found.items()}


def _json_rows(file: Source) -> Iterator[Row | Page]:
    with streams.open_text(file.name, _TEXT.encoding) as stream:
        for number, text in parser.json_texts(stream, file.container, _TEXT):
            try:
                item = json_files.parse_json(text)
                if not isinstance(item, dict):
                    raise Unreadable("not a JSON object")
                yield {_key(name): value for name, value in item.items()}
            except (Unreadable, UserError) as error:
                cause = str(error) if isinstance(error, Unreadable) else "not UTF-8"
                yield _unreadable(f"{file.name}, record {number}", cause)


def _unreadable(place: str, cause: str) -> Page:
    return Page(place, place, f"unreadable: {cause}", None, None, "file")


def _key(name: str) -> str:
    return "_".join(name.lower().split())


def _string(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)
