"""A post's own embedding, from a list of numbers or from text that prints one."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from microtopics.ingest.arrays import (
    NULLS,
    Column,
    Faults,
    add_fault,
    each,
    is_list,
    is_text,
    nested,
    values,
)
from microtopics.ingest.records import Unreadable

BAD_VECTOR = "the vector is no list of finite numbers"
_OPENS_WITH_NUMBER = re.compile(r"\s*[\[(]+\s*[-+]?(?:\d*\.?\d+\.?(?:e[-+]?\d+)?|nan|inf\w*)[\s,\])]", re.IGNORECASE)
_NUMBER_TYPES = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal)


def read_vectors(column: Column, has_vectors: bool, faults: Faults) -> pa.Array:
    """Lists of 32-bit floats, which are empty for posts without a vector.

    A column named `vector` may hold something else, such as "email". That is ignored unless `has_vectors` is set.
    """

    def parse(cell: object) -> np.ndarray | None:
        return _numbers(cell) if has_vectors or looks_like_vector(cell) else None

    with np.errstate(over="ignore"):  # Too large a number becomes infinite, which is a fault below.
        if not _is_numeric(column):
            may_hold_vectors = has_vectors or isinstance(column, list) or (is_text(column) and column.type != pa.null())
            cells = each(values(column), parse, faults) if may_hold_vectors else pa.nulls(len(column))
            column = pa.array(cells, pa.list_(pa.float32()))
        numbers = np.asarray(pc.list_flatten(column), np.float32)  # A null becomes NaN.
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    bad_rows = np.searchsorted(lengths.cumsum(), np.flatnonzero(~np.isfinite(numbers)), side="right")
    add_fault(faults, np.unique(bad_rows), BAD_VECTOR)
    return nested(lengths, pa.array(numbers))


def looks_like_vector(value: object) -> bool:
    """True for a damaged vector too, and false for "email" or ["email", "sms"]."""
    return _OPENS_WITH_NUMBER.match(str(value[:1] if isinstance(value, list) else value)) is not None


def _is_numeric(column: pa.Array) -> bool:
    return is_list(column) and any(is_number(column.type.value_type) for is_number in _NUMBER_TYPES)


def _numbers(cell: object) -> np.ndarray | None:
    if isinstance(cell, str | float) and str(cell).strip() in NULLS:
        return None
    if isinstance(cell, str) and (text := cell.strip())[0] + text[-1] in ("[]", "()"):
        cell = text[1:-1].replace(",", " ").split()
    elif not isinstance(cell, list) or {bool, str, list} & {*map(type, cell)}:
        raise Unreadable(BAD_VECTOR)
    try:
        return np.array(cell, np.float32)
    except (TypeError, ValueError, OverflowError):
        raise Unreadable(BAD_VECTOR) from None
