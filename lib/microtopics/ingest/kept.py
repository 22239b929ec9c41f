"""The user's own columns, which are stored as text in the map `kept`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import from_json, to_json

from microtopics.ingest.arrays import Column, mask, strings, trimmed

KEPT = pa.map_(pa.string(), pa.string())
PREFIX = "kept:"
"""Tells a kept column from the other fields of a record."""
EVERY_COLUMN = "*"
"""In `input.keep`, it keeps whole rows as they are, for `infer` to hand back."""


def read_kept(columns: Mapping[str, Column], rows: np.ndarray, is_verbatim: bool) -> pa.Array:
    """A map for each row, with its keys in order. It has no missing values, and none at all outside `rows`."""
    names = sorted(name for name in columns if name.startswith(PREFIX))
    texts = [as_texts(columns[name]) if is_verbatim else trimmed(as_texts(columns[name])) for name in names]
    is_there = np.array([mask(text.is_valid()) & rows for text in texts], bool).reshape(len(names), len(rows))
    row, column = np.nonzero(is_there.T)
    keys = pa.array([name.removeprefix(PREFIX) for name in names], pa.string()).take(column)
    items = pa.concat_arrays([pa.array([], pa.string()), *texts]).take(column * len(rows) + row)
    return pa.MapArray.from_arrays(pa.array(np.append(0, is_there.sum(axis=0).cumsum()), pa.int32()), keys, items)


def as_texts(column: Column) -> pa.Array:
    if isinstance(column, list) or pa.types.is_nested(column.type):
        return strings(column, _text, {})
    if pa.types.is_floating(column.type):  # NaN is pandas' null.
        column = pc.if_else(pc.is_nan(column), pa.scalar(None, column.type), column)
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # such as the bytes of a picture
        return pa.array([cell and _text(cell).strip('"') for cell in column.to_pylist()], pa.string())  # type: ignore[union-attr]


def _text(value: object) -> str | None:
    if isinstance(value, float):
        return repr(value).removesuffix(".0") if value == value else None
    return to_json(value, bytes_mode="base64", fallback=str).decode()


def restored(texts: pa.Array, kind: pa.DataType) -> pa.Array:
    """Kept values in the type that their table gave them."""
    if not pa.types.is_nested(kind):
        return texts.cast(pa.timestamp("ns", kind.tz) if _has_nanoseconds(texts, kind) else kind).cast(kind, safe=False)
    return pa.array([_restored(text and from_json(text), kind) for text in texts.to_pylist()], kind)


def _has_nanoseconds(texts: pa.Array, kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) and bool(mask(pc.match_substring_regex(texts, r"\.\d{9}")).any())


def _restored(value: Any, kind: pa.DataType) -> Any:
    if value is None:
        return None
    if pa.types.is_struct(kind):
        return {field.name: _restored(value.get(field.name), field.type) for field in kind}
    if pa.types.is_map(kind):
        return [(_restored(key, kind.key_type), _restored(item, kind.item_type)) for key, item in value]
    if pa.types.is_list(kind):
        return [_restored(item, kind.value_type) for item in value]
    return pa.scalar(value).cast(kind).as_py() if isinstance(value, str) and kind != pa.string() else value
