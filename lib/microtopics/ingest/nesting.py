"""Fields inside fields: in JSON objects, in a table's structs, and in objects that were printed into a cell."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import from_json

from microtopics.ingest.arrays import NULLS, Column, values

Path = tuple[str, ...]
"""A column, and then the keys that lead to a field inside it. Users write it with dots."""
Sample = dict[Path, list[Any]]
"""The values of a source's first records, for each column and for each field inside one."""

_DEEPEST = 8  # X's own web pages, the deepest that we know, have the author's handle at 6.
_MOST_FIELDS = 200  # An object with more keys than this has data for keys.
# An object is printed as {'id': 1}, or with its class as Link(id=1) or <Link id=1>.
_WITH_CLASS = re.compile(r"[A-Z]\w+\(\w+=.*\)|<[A-Z]\w+ \w+=.*", re.DOTALL)
_PRINTED_LIST = re.compile(rf"\[ *(?:\{{|{_WITH_CLASS.pattern})")
_PRINTED_OBJECT = re.compile(r"\{(?:[^{}]|\{[^{}]*\})*\}|\b[A-Z]\w+\((?:[^()]|\([^()]*\))*\)|<[A-Z]\w+ [^<>]*")
_QUOTED = r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)["]"""
_PRINTED_FIELD = re.compile(rf"""['"](\w+)['"]: ?(?:{_QUOTED}|(-?[\d.]+|[Tt]rue|[Ff]alse))""")
_PRINTED_ARGUMENT = re.compile(rf"\b(\w+)=(?:{_QUOTED}|([\w.-]++)(?!\())")


def dotted(path: Path) -> str:
    return ".".join(path)


def value_at(value: Any, keys: Iterable[str]) -> Any:
    """None where the path ends early."""
    for key in keys:
        value = (as_object(value) or {}).get(key)
    return value


def as_object(value: object) -> dict[str, Any] | None:
    """Of a printed object, which may be neither JSON nor a Python literal, only the plain fields are read.

    A list of references, each a `type` and an `id`, counts as an object with the types for keys.
    """
    if isinstance(value, str) and value.startswith(("{'", '{"')) and value.endswith("}"):
        return _printed_fields(value, _PRINTED_FIELD) | _joined_text(value)
    if isinstance(value, str) and _WITH_CLASS.fullmatch(value):
        return _printed_fields(value, _PRINTED_ARGUMENT)
    items = printed_objects(value) if isinstance(value, str) and is_printed_list(value) else value
    if isinstance(items, list) and items and all(isinstance(i, dict) and i.keys() == {"type", "id"} for i in items):
        return {str(item["type"]): {"id": item["id"]} for item in items}
    return value if isinstance(value, dict) else None


def _printed_fields(printed: str, field: re.Pattern[str]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, *written in field.findall(printed):
        fields.setdefault(key, "".join(written))
    return fields


def _joined_text(printed: str) -> dict[str, str]:
    """A text with links or line breaks may come in pieces: {"text": "a"},{"text": "b"}."""
    with suppress(ValueError, KeyError, TypeError):
        if printed.startswith('{"text"'):
            return {"text": "".join(piece["text"] for piece in from_json(f"[{printed}]"))}
    return {}


def is_printed_list(text: str) -> bool:
    return _PRINTED_LIST.match(text) is not None


def printed_objects(text: str) -> list[dict[str, Any] | None]:
    return [as_object(part) for part in _PRINTED_OBJECT.findall(text)]


def column_at(column: pa.Array, keys: Path) -> Column:
    while keys and pa.types.is_struct(column.type):
        column, keys = pc.struct_field(column, [keys[0]]), keys[1:]
    return [value_at(cell, keys) for cell in values(column)] if keys else column


def sample_of(columns: Mapping[str, list[Any]]) -> Sample:
    return dict(field for name, cells in columns.items() for field in _fields((name,), cells))


def columns_of(objects: list[dict[str, Any]]) -> dict[str, list[Any]]:
    keys = dict.fromkeys(key for item in objects for key in item)
    return {key: [item.get(key) for item in objects] for key in keys}


def _fields(path: Path, cells: list[Any]) -> Iterator[tuple[Path, list[Any]]]:
    yield path, cells
    objects = [as_object(cell) if cell and cell not in (*NULLS, "[]") else {} for cell in cells]
    if len(path) < _DEEPEST and None not in objects:
        inner = columns_of(objects)  # type: ignore[arg-type]
        for key, column in inner.items() if len(inner) <= _MOST_FIELDS else ():
            yield from _fields((*path, key), column)
