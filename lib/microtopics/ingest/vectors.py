"""A post's ready vector, from a list of numbers or from text that prints one."""

import re

import numpy as np

from microtopics.ingest.ids import NULLS
from microtopics.ingest.records import BAD_VECTOR, Unreadable
from microtopics.ingest.settings import InputSettings

_OPENS_WITH_NUMBER = re.compile(r"\s*[\[(]+\s*[-+]?(?:\d*\.?\d+\.?(?:e[-+]?\d+)?|nan|inf\w*)[\s,\])]", re.IGNORECASE)
# "other" is `parquet_files`' name for half floats and small integers, among others.
_TYPES = re.compile(r"string|array<(?:float|double|decimal.*|\w*int|other)>")
_BRACKETS = ("[]", "()")


def may_be_vectors(spark_type: str, settings: InputSettings) -> bool:
    """Whether to read a table's column `vector`. One that the user named is read whatever it holds."""
    return bool(settings.columns.get("vector") or _TYPES.fullmatch(spark_type))


def looks_like_vector(value: object) -> bool:
    """True for a damaged vector too, and false for "email" or ["email", "sms"]."""
    if isinstance(value, np.ndarray):
        return len(value) > 0
    return _OPENS_WITH_NUMBER.match(str(value[:1] if isinstance(value, list) else value)) is not None


def read_vector(value: object) -> np.ndarray | None:
    """None for a blank or an empty list."""
    if value is None or (isinstance(value, str | float) and str(value).strip() in NULLS):
        return None
    if isinstance(value, str):
        text = value.strip()
        if text[0] + text[-1] not in _BRACKETS:
            raise Unreadable(BAD_VECTOR)
        value = text[1:-1].replace(",", " ").split()
    elif not isinstance(value, list | np.ndarray) or (isinstance(value, list) and {bool, str} & {*map(type, value)}):
        raise Unreadable(BAD_VECTOR)
    try:
        with np.errstate(over="ignore"):  # too large a number becomes infinite, and is refused below
            vector = np.array(value, np.float32)
    except (TypeError, ValueError, OverflowError):
        raise Unreadable(BAD_VECTOR) from None
    if vector.ndim != 1 or not np.isfinite(vector).all():
        raise Unreadable(BAD_VECTOR)
    return vector if len(vector) else None
