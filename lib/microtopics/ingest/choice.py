"""Settles how a source is read, from its header and its first records."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from microtopics.ingest.columns import find_path, require_columns
from microtopics.ingest.folders import has_ids
from microtopics.ingest.kept import EVERY_COLUMN
from microtopics.ingest.nesting import Path, Sample, sample_of
from microtopics.ingest.platforms import weibo
from microtopics.ingest.reading import Reading
from microtopics.ingest.settings import InputSettings
from microtopics.ingest.source import Source

SAMPLE_RECORDS = 100  # Enough to get past a few broken records, and few enough to open thousands of files.


def with_reading(
    source: Source, header: Sequence[str], columns: Mapping[str, list[Any]], settings: InputSettings
) -> Source:
    """`columns` has the values of the first records."""
    sample, reading = sample_of(columns), Reading(tuple(header))
    if source.format in ("plain", "weibo"):
        chosen = {**(weibo.columns(header) if source.layout else {}), **settings.columns}
        found = require_columns(source.name, header, chosen, source.folders)
        reading = replace(reading, columns={role: (header[at],) for role, at in found.items()})
        source = replace(source, has_ids=has_ids(found, source.folders, settings))
    return replace(source, reading=reading, kept=_kept(sample, settings))


def with_table_reading(source: Source, first_rows: pa.Table, settings: InputSettings) -> Source:
    header = first_rows.column_names
    columns = {name: _cells(column) for name, column in zip(header, first_rows.columns, strict=True)}
    types = {f.name: f.type.value_type if pa.types.is_dictionary(f.type) else f.type for f in first_rows.schema}
    return with_reading(replace(source, types=types), header, columns, settings)


def _cells(column: pa.ChunkedArray) -> list[Any]:
    try:
        return list(column.to_pylist())
    except (ValueError, OverflowError):  # Reading names the row, if the column is used at all.
        return [None] * len(column)


def _kept(sample: Sample, settings: InputSettings) -> dict[str, Path]:
    if EVERY_COLUMN in settings.keep:
        return {path[0]: path for path in sample if len(path) == 1 and path[0]}
    return {name: path for name in settings.keep if (path := find_path(sample, name))}
