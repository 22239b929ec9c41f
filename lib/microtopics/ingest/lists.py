"""The fields that hold lists: links, entities, link cards and the ids of earlier versions."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from microtopics.ingest.arrays import NULLS, Column, Faults, each, is_list, mask, nested, trimmed, values
from microtopics.ingest.ids import read_ids
from microtopics.ingest.nesting import is_printed_list, printed_objects
from microtopics.ingest.records import Unreadable

_ENTITY_COLUMNS = {"persons": "person", "organizations": "organization", "locations": "location"}
_QUOTED = re.compile(r""""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'""")
_LINK_KEYS = ("unwound_url", "expanded_url", "expandedUrl", "url", "uri", "href")  # The most expanded comes first.
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\(.)")
_BETWEEN_NAMES = re.compile(r"[;|,\n]")
_BETWEEN_LINKS = re.compile(r"[;|,]?\s+|[;|,](?=https?://|www\.)")  # A link may itself hold these marks.


def read_lists(columns: Mapping[str, Column], count: int, faults: Faults) -> dict[str, pa.Array]:
    """Each list with its items trimmed, and without blank or repeated ones."""

    def items(name: str, separator: re.Pattern[str] = _BETWEEN_LINKS) -> tuple[np.ndarray, Column]:
        """The row of each item, and the items."""
        column = columns.get(name, [])
        if is_list(column):
            return np.repeat(np.arange(count), pc.list_value_length(column).fill_null(0)), pc.list_flatten(column)
        cells = each(values(column), partial(_split, separator=separator), faults)
        rows = [row for row, cell in enumerate(cells) if cell for _ in cell]
        return np.array(rows, np.int64), [item for cell in cells if cell for item in cell]

    lists = {}
    for name in ("urls", "short_urls", "replaces"):
        rows, found = items(name)
        texts = read_ids(found, {}) if name == "replaces" else trimmed(found)
        lists[name] = _distinct(rows, texts, mask(texts.is_valid()), count)

    rows, found = items("cards")
    cards = _structs(found, "url", "title", "description")
    has_link, has_title, has_description = (mask(field.is_valid()) for field in cards.flatten())
    lists["cards"] = _distinct(rows, cards, has_link & (has_title | has_description), count)

    rows, found = items("entities")
    entities = _structs(found, "type", "entity")
    for name in filter(columns.__contains__, _ENTITY_COLUMNS):
        more_rows, names = items(name, _BETWEEN_NAMES)
        fields = [pa.repeat(_ENTITY_COLUMNS[name], len(names)), trimmed(names)]
        rows = np.append(rows, more_rows)
        entities = pa.concat_arrays([entities, pa.StructArray.from_arrays(fields, fields=list(entities.type))])
    return lists | {"entities": _distinct(rows, entities, mask(entities.field("entity").is_valid()), count)}


def items_of(printed: str) -> Sequence[str]:
    return _split(printed, _BETWEEN_NAMES)


def links_of(cell: object) -> list[str]:
    """The links in a cell. Of an object that describes a link, in a list or printed, it gives the expanded form."""
    if isinstance(cell, str) and (cell.startswith("{") or is_printed_list(cell)):
        cell = printed_objects(cell)
    items = _split([cell] if isinstance(cell, dict) else cell, _BETWEEN_LINKS)
    links = (next(filter(None, map(item.get, _LINK_KEYS)), None) if isinstance(item, dict) else item for item in items)
    return [link.replace("\\/", "/") for link in links if isinstance(link, str)]


def _split(cell: object, separator: re.Pattern[str]) -> Sequence[Any]:
    """The items of a list, of text that prints a list as JSON, Python, NumPy or R do, or of text with separators."""
    if not cell or isinstance(cell, list):
        return cell or ()  # type: ignore[return-value]
    if isinstance(cell, dict):
        raise Unreadable("an object stands where a list of links or names should")
    text = str(cell).strip()
    if (text.startswith("[") and text.endswith("]")) or text.startswith('c("'):
        if quoted := _QUOTED.findall(text):
            return [_ESCAPE.sub(_character, double or single) for double, single in quoted]
        text = text[1:-1]
    return [] if text in NULLS else separator.split(text)


def _character(escape: re.Match[str]) -> str:
    return escape[1] or bytes.fromhex(escape[0].replace("\\u", "")).decode("utf-16-be", "replace")


def _structs(tuples: Column, *names: str) -> pa.StructArray:
    return pa.StructArray.from_arrays([trimmed([item[at] for item in tuples]) for at in range(len(names))], names)


def _distinct(rows: np.ndarray, items: pa.Array, keep: np.ndarray, count: int) -> pa.Array:
    """A list for each row, with the first of each set of equal items among those to `keep`."""
    rows, items = rows[keep], items.filter(keep)
    groups = rows
    for field in items.flatten() if isinstance(items, pa.StructArray) else [items]:
        codes = pc.dictionary_encode(field, null_encoding="encode").indices.to_numpy()
        _, firsts, groups = np.unique(groups * len(rows) + codes, return_index=True, return_inverse=True)
    firsts = firsts[np.lexsort((firsts, rows[firsts]))]
    return nested(np.bincount(rows[firsts], minlength=count), items.take(firsts))
