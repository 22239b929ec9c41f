"""Ids and authors as strings, however they were saved, and ids for posts that have none."""

import re
from collections.abc import Mapping
from decimal import Decimal
from hashlib import sha256

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import to_json

from microtopics.errors import UserError
from microtopics.ingest.arrays import NULLS, Column, Faults, mask, strings, trimmed
from microtopics.ingest.records import Unreadable

# Scientific notation, or a float from 9e15 on: near 2^53, a double stops holding every whole number.
_ROUNDED = r"^(?:\d[.,]\d+[eE]\+?\d+|\d[eE]\+\d+|\d{17,}\.0+|9\d{15}\.0+)$"
# 12.0, and the forms ="12" and '12 with which people keep a spreadsheet from rounding.
_WRAPPED_NUMBER = r"""^(?:(\d+)\.0+|="(\d+)"|'(\d+)'?)$"""
# What programs write for a post that has no parent, beside the marks of a missing value.
PLACEHOLDERS = ("root", "none", "null", "nil", "undefined", "false", "top", "-")
FULLNAME = "t[13]_"
"""A pattern for what Reddit puts before the id of a comment or a submission."""
REFERENCE_TYPES = {"replied_to": "parent_id", "retweeted": "repost_of", "reposted": "repost_of", "quoted": None}
"""How a post may refer to another, and the role that the other's id then has."""
_AUTHOR_KEYS = ("username", "screen_name", "handle", "id", "name")
_JSON_ESCAPE = re.compile(rb"(\\\\|\\u00)((?<=00)\w\w)?")
_MADE_ID_DIGITS = 20  # With 80 bits, a billion posts collide with a chance below one in a million.


def read_ids(column: Column, faults: Faults) -> pa.Array:
    """Ids without padding, and null for a placeholder. A rounded id is a fault that stops the run."""
    if isinstance(column, pa.Array) and pa.types.is_integer(column.type):
        column = column.cast(pa.string())
    ids = trimmed(strings(column, _number, faults), NULLS)
    for row in np.flatnonzero(mask(pc.match_substring_regex(ids, _ROUNDED))).tolist():
        message = (
            f"the id {ids[row]} was rounded when it was stored as a decimal number, so different posts may share "
            "it. Export the ids again as text."
        )
        faults.setdefault(row, UserError(message))
    if mask(pc.match_substring_regex(ids, _WRAPPED_NUMBER)).any():  # Matching is much faster than replacing.
        return pc.replace_substring_regex(ids, _WRAPPED_NUMBER, r"\1\2\3")
    return ids


def read_authors(column: Column, faults: Faults) -> pa.Array:
    """An author is an id, or an object that holds one."""

    def name(author: object) -> str | None:
        if isinstance(author, dict):
            author = next(filter(None, map(author.get, _AUTHOR_KEYS)), "")
        return author if isinstance(author, str) else _number(author)

    return read_ids(strings(column, name, faults), faults)


def _number(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        raise Unreadable("an id or author is neither text nor a number")
    return str(value)


def content_ids(posts: Mapping[str, pa.Array]) -> pa.Array:
    """A hash of each post's content, which outlasts sorting and renaming.

    Stores hold these ids, so the JSON that is hashed must stay as Apache Spark's `to_json` writes it: without
    nulls, and with capitals in the escapes of control characters.
    """
    fields = {**posts, "time": posts["created_at"].cast(pa.int64())}
    names, ids = ("text", "author", "time", "parent_id", "urls"), []
    for row in zip(*(fields[name].to_pylist() for name in names), strict=True):
        content = to_json({name: value for name, value in zip(names, row, strict=True) if value is not None})
        if b"\\u00" in content:
            content = _JSON_ESCAPE.sub(lambda escape: escape[1] + (escape[2] or b"").upper(), content)
        ids.append(sha256(content).hexdigest()[:_MADE_ID_DIGITS])
    return pa.array(ids, pa.string())
