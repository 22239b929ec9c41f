"""Settles how a source is read: by what the user has named, by how it was read before, and by what it looks like."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from microtopics.errors import UserError
from microtopics.ingest.arrays import NULLS
from microtopics.ingest.choice.names import names_comment, names_text, tags_of
from microtopics.ingest.choice.repairs import find_placeholders, find_repairs
from microtopics.ingest.choice.roles import choose_columns
from microtopics.ingest.columns import ALL_COLUMNS, find_columns, find_path, listed
from microtopics.ingest.folders import folder_values
from microtopics.ingest.kept import EVERY_COLUMN
from microtopics.ingest.nesting import Path, Sample, dotted, sample_of
from microtopics.ingest.platforms import weibo
from microtopics.ingest.reading import Reading, Readings, Repair
from microtopics.ingest.settings import InputSettings, Role
from microtopics.ingest.source import Source

SAMPLE_RECORDS = 100  # Enough to get past a few broken records, and few enough to open thousands of files.
_IN_MADE_IDS: set[Role] = {"text", "title", "full_text", "author", "parent_id", "urls"}
_IN_MADE_IDS |= {"created_at", "time_of_day", "timezone", "reference_id", "reference_type"}
_REPAIRS_OF_IDS: set[Repair] = {"quotes", "zero", "fullnames", "bare_parents", "parents_in_ids"}


def with_reading(
    source: Source,
    header: Sequence[str],
    columns: Mapping[str, list[Any]],
    settings: InputSettings,
    earlier: Readings,
) -> Source:
    """`columns` has the values of the first records, and `earlier` the readings that the store remembers."""
    sample = sample_of(columns)
    reading = Reading(header=tuple(header), named=settings.columns, layout=source.layout, lists=source.reading.lists)
    if source.format in ("plain", "weibo"):
        reading = _reading(source, reading, sample, earlier)
        _check(source, reading)
        source = replace(source, has_ids="id" in reading.columns or "id" in folder_values(source.folders, settings))
    if EVERY_COLUMN in settings.keep:
        return replace(source, reading=reading, kept={name: (name,) for name in header if name})
    found = {name: find_path(sample, name, reading.lists) for name in settings.keep}
    return replace(source, reading=reading, kept={name: path for name, path in found.items() if path})


def with_table_reading(source: Source, first_rows: pa.Table, settings: InputSettings, earlier: Readings) -> Source:
    header = first_rows.column_names
    columns = {name: _cells(column) for name, column in zip(header, first_rows.columns, strict=True)}
    types = {f.name: f.type.value_type if pa.types.is_dictionary(f.type) else f.type for f in first_rows.schema}
    return with_reading(replace(source, types=types), header, columns, settings, earlier)


def _cells(column: pa.ChunkedArray) -> list[Any]:
    try:
        cells = column.to_pylist()
    except (ValueError, OverflowError):  # Reading names the row, if the column is used at all.
        return [None] * len(column)
    return [cell.decode(errors="replace") if isinstance(cell, bytes) else cell for cell in cells]


def _precedent(source: Source, blank: Reading, sample: Sample, earlier: Readings) -> Reading | None:
    """The source's own reading or else, since exports overlap, that of a source with the same columns."""
    own = earlier.get(source.name)
    if own and (own.is_by_name or (own.columns and all(path[0] in blank.header for path in own.columns.values()))):
        return own
    alike = (other for other in earlier.values() if (other.header, other.named) == (blank.header, blank.named))
    for other in alike if not source.is_headless else ():
        if any(cell not in (None, *NULLS) for cell in sample.get(other.columns.get("text", ()), ())):
            return other
    return None


def _reading(source: Source, blank: Reading, sample: Sample, earlier: Readings) -> Reading:
    precedent = _precedent(source, blank, sample, earlier)
    # A crawler's columns are those of a post, which a table of comments only repeats.
    has_comments = any(names_comment(name) and "text" in tags_of(name) for name in blank.header)
    is_crawled = source.layout and (not has_comments or (precedent and precedent.is_by_name))
    named = {**(weibo.columns(blank.header) if is_crawled else {}), **blank.named}
    fixed = {role: _named_path(source, blank, sample, role, name) for role, name in named.items()}
    if precedent and precedent.is_by_name:
        usual = {role: (blank.header[at],) for role, at in find_columns(blank.header, named).items()}
        columns = {**usual, **{role: path for role, path in fixed.items() if path}}
        return blank.model_copy(update={"columns": columns, "is_by_name": True})
    if (
        precedent
        and precedent is earlier.get(source.name)
        and (precedent.header, precedent.named) == (blank.header, blank.named)
    ):
        return precedent
    if "text" in named:  # Nothing is joined to a text that the user has named.
        fixed.setdefault("title")
        fixed.setdefault("full_text")
    fixed |= _lasting(precedent, blank) if precedent else {}
    chosen = choose_columns(source.name, sample, fixed)
    repairs = find_repairs(chosen, blank.header, source.layout is not None, "id" in blank.named)
    if any(other.is_by_name for other in earlier.values()):  # Exports overlap, and the stored texts have their &amp;.
        repairs.discard("escapes")
    placeholders = find_placeholders(chosen)
    if precedent and precedent.named.get("id") == blank.named.get("id"):
        repairs = {*precedent.repairs, *(repairs - _REPAIRS_OF_IDS if "id" in precedent.columns else ())}
        placeholders = precedent.placeholders
    found = {"columns": {role: column.path for role, column in chosen.items()}, "placeholders": placeholders}
    return blank.model_copy(update=found | {"repairs": tuple(sorted(repairs))})


def _lasting(precedent: Reading, blank: Reading) -> dict[Role, Path | None]:
    """What stays of an earlier reading. Other roles may still be filled, unless ids are made from them."""
    roles = {*precedent.columns, *(() if "id" in precedent.columns else ("id", *_IN_MADE_IDS))}
    return {role: precedent.columns.get(role) for role in roles if precedent.named.get(role) == blank.named.get(role)}


def _named_path(source: Source, blank: Reading, sample: Sample, role: Role, name: str) -> Path | None:
    """None if the user wants no such column, or names that of a folder."""
    if not name:
        return None
    if path := find_path(sample, name, blank.lists):
        return path
    if name.isdecimal() and 0 < int(name) <= len(blank.header):
        return (blank.header[int(name) - 1],)
    if find_path([(key,) for key in source.folders], name):
        return None
    there = listed([*blank.header, *source.folders])
    raise UserError(f"{source.name} has no column {name!r}, which input.columns.{role} names. It has {there}.")


def _check(source: Source, reading: Reading) -> None:
    remedy = "If it holds posts, name the column with --set input.columns.text=NAME."
    if (text := reading.columns.get("text")) is None:
        raise UserError(f"{source.name} has no text column: it has {listed(reading.header) or 'no columns'}. {remedy}")
    has_post_ids = "post" in tags_of(dotted(reading.columns.get("id", ())))
    is_sure = "text" in reading.named or reading.is_by_name or names_text(text[-1]) or has_post_ids
    if not is_sure and any("followers" in name.casefold() for name in reading.header):
        raise UserError(
            f"{source.name} may hold user records, not posts, since its text would be {dotted(text)!r}. {remedy}"
        )
    for name, *_ in reading.columns.values():
        if reading.header.count(name) > 1:
            raise UserError(f"{source.name} has two columns named {name!r}. Rename one.")


def require_kept(names: Iterable[str], sources: Sequence[Source]) -> None:
    """Each of these columns must be in at least one of the sources, or in the names of its folders."""
    folders = [(name,) for source in sources for name in source.folders]
    for name in names if sources else ():
        if name != EVERY_COLUMN and not any(name in source.kept for source in sources) and not find_path(folders, name):
            there = dict.fromkeys(name for source in sources for name in (*source.reading.header, *source.folders))
            raise UserError(f"The input has no column {name!r} to keep. It has {listed(there, ALL_COLUMNS)}.")
