"""Ids as strings, however they were saved. The patterns also serve Spark, so they keep to what Java reads."""

import re
from decimal import Decimal

from microtopics.errors import UserError
from microtopics.ingest.records import Unreadable

PADDING = " \t\r\n\ufeff\xa0"
NULLS = ("", "NA", "N/A", "#N/A", "NULL", "null", "None", "nan", "NaN", "NaT", "<NA>", "\\N", "-1")
ROUNDED = r"^(?:[0-9][.,][0-9]+[eE]\+?[0-9]+|[0-9][eE]\+[0-9]+|[0-9]{17,}\.0+|9[0-9]{15}\.0+)$"
WHOLE_FLOAT = r"^([0-9]+)\.0+$"
ROUNDED_ID = (
    "the id {} was rounded when it was stored as a decimal number, so different posts may share it. "
    "Export the ids again as text."
)
_ROUNDED, _WHOLE_FLOAT = re.compile(ROUNDED), re.compile(WHOLE_FLOAT)
_GUARDED = re.compile(r"""="(\d+)"|'(\d+)'?""")  # how people keep a spreadsheet from rounding
_NULLS = frozenset(NULLS)


def clean_id(value: object) -> str | None:
    """The id without padding, or None for a blank one."""
    if value is None:
        return None
    if isinstance(value, str):
        if value.isdigit():
            return value
    elif isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        raise Unreadable("an id or author is neither text nor a number")
    text = str(value).strip(PADDING)
    if text in _NULLS or text == "-1.0":
        return None
    if text.isalnum():
        return text
    if _ROUNDED.match(text):
        raise UserError(ROUNDED_ID.format(text))
    if number := _WHOLE_FLOAT.match(text) or _GUARDED.fullmatch(text):
        return number[number.lastindex or 0]
    return text
