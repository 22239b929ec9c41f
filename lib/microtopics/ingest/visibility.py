"""Tells public posts from the others. A visibility that is not known to be public is private."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from microtopics.ingest.arrays import Column, mask, strings, trimmed

# The names in Mastodon and its forks.
_PUBLIC = ("public", "unlisted")
_PRIVATE = ("private", "direct", "followers", "limited")
_NAME = r"^[a-z0-9_-]{1,20}$"  # Anything longer than one plain word may be a post's text in the wrong column.


def is_public(value: object) -> bool:
    return value is None or _word(value) in ("", *_PUBLIC)


def may_become_public(value: str) -> bool:
    """Whether a cell that may be cut short is the start of a public value, and not yet all of it."""
    return any(name.startswith(_word(value)) and name != _word(value) for name in _PUBLIC)


def is_known(value: str) -> bool:
    return _word(value) in _PUBLIC + _PRIVATE


def _word(value: object) -> str:
    return str(value).strip().lower()


def read_visibility(column: Column, texts: Column) -> tuple[np.ndarray, pa.Array]:
    """Which records are private, and their values where those are unknown. One that is unsafe to show is blank."""
    values = _words(strings(column, lambda value: str(value) if value == value else None, {}))  # NaN is pandas' null.
    is_private = mask(values.is_valid()) & ~mask(pc.is_in(values, pa.array(_PUBLIC)))
    is_unknown = is_private & ~mask(pc.is_in(values, pa.array(_PRIVATE)))
    if not is_unknown.any():
        return is_private, pa.nulls(len(values), pa.string())
    is_name = mask(pc.match_substring_regex(values, _NAME)) & ~mask(pc.equal(values, _words(texts)))
    return is_private, pc.if_else(is_unknown, pc.if_else(is_name, values, ""), pa.scalar(None, pa.string()))


def _words(column: Column) -> pa.Array:
    return pc.utf8_lower(trimmed(column))
