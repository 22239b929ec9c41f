"""What the rules of reading share: the form of their input, and its conversion to Arrow strings."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from microtopics.errors import UserError
from microtopics.ingest.records import Unreadable

Column: TypeAlias = pa.Array | list[Any]
"""One field of many records: an array from a table, or a list from a text file, whose values may have any type."""
Faults: TypeAlias = dict[int, Exception]
"""The first error of each row that has one. The rules add to it, so that one bad value does not cost its batch."""

# White space, and the byte-order marks and no-break spaces that spreadsheets leave in cells.
_PADDING = " \t\r\n\ufeff\xa0"
# How R, Excel, SQL dumps, pandas and crawlers write a missing value.
NULLS = ("", "NA", "N/A", "#N/A", "NULL", "null", "None", "nan", "NaN", "NaT", "<NA>", "\\N", "-1", "-1.0")
_TEXT_TYPES = (pa.null(), pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())


def is_text(column: Column) -> bool:
    return isinstance(column, pa.Array) and column.type in _TEXT_TYPES


def is_list(column: Column) -> bool:
    return type(column) in (pa.ListArray, pa.LargeListArray, pa.FixedSizeListArray)  # A MapArray is a subclass.


def values(column: Column) -> list[Any]:
    if isinstance(column, list):
        return column
    return list((column.cast(pa.string()) if is_text(column) else column).to_pylist())


def each(cells: Iterable[Any], rule: Callable[[Any], Any], faults: Faults) -> list[Any]:
    """`rule` applied to every value but None. A value that it refuses becomes None, and a fault."""
    results = []
    for row, cell in enumerate(cells):
        try:
            results.append(None if cell is None else rule(cell))
        except (Unreadable, UserError) as error:
            faults.setdefault(row, error)
            results.append(None)
    return results


def strings(column: Column, convert: Callable[[Any], str | None], faults: Faults) -> pa.Array:
    """The column as Arrow strings. `convert` decides what a value of another type becomes."""
    if isinstance(column, pa.Array) and is_text(column):
        return column.cast(pa.string())
    cells = values(column)
    try:
        return pa.array(cells, pa.string())
    except pa.ArrowTypeError:
        return pa.array(each(cells, lambda cell: cell if isinstance(cell, str) else convert(cell), faults), pa.string())


def trimmed(column: Column, nulls: Iterable[str] = ("",)) -> pa.Array:
    """Text without padding. Anything but text becomes null, and so do the texts in `nulls`."""
    texts = pc.utf8_trim(strings(column, lambda _: None, {}), _PADDING)
    return pc.if_else(pc.is_in(texts, pa.array(nulls)), pa.scalar(None, pa.string()), texts)


def mask(condition: pa.Array) -> np.ndarray:
    return np.asarray(condition.fill_null(False))


def add_fault(faults: Faults, rows: np.ndarray, reason: str) -> None:
    for row in rows.tolist():
        faults.setdefault(row, Unreadable(reason))


def nested(lengths: np.ndarray, items: pa.Array) -> pa.Array:
    """Consecutive items as lists. None of them is null, since Spark is slow over null lists."""
    return pa.ListArray.from_arrays(pa.array(np.append(0, lengths.cumsum()), pa.int32()), items)
