"""The values in JSON Lines, in JSON arrays, and in the JavaScript files of an X archive."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from pydantic_core import from_json

from microtopics.errors import UserError
from microtopics.ingest.files.streams import BOM, require_decoded
from microtopics.ingest.records import LONG_RECORD, Unreadable

_OPENING = re.compile(r'\s*(?:window\.YTD\.[\w.]+\s*=\s*)?(?=\[\s*[\[\]{"]|\{\s*["}])')
_BETWEEN_VALUES = re.compile(r"[\s,;\[\]\ufeff]*")
_PAIR_OR_HALF = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)
_DECODER = json.JSONDecoder()
_BLOCK = 1 << 20  # Much longer than a usual value, since one that crosses a block's end is decoded twice.
_TOO_DEEP = "the record is nested deeper than 200 levels"  # The limit of pydantic's parser.


def container_of(head: str) -> str | None:
    """Whether a file that starts with `head` is "jsonl" or "json", or None if it is neither."""
    opening = _OPENING.match(head)
    if opening and head[opening.end()] == "[":
        return "json"
    first_lines = [line.rstrip() for line in head.split("\n") if line.strip()][:5]
    if opening and first_lines[0].lstrip() == "{":
        return "json"
    if any(line.lstrip().startswith('{"') and line.endswith("}") and _is_json(line) for line in first_lines):
        return "json" if opening and first_lines[0].endswith(("[", ",")) and _is_json(head) else "jsonl"
    return ("jsonl" if len(first_lines) == 1 else "json") if opening else None


def _is_json(text: str) -> bool:
    try:
        parse_json(text)
    except (Unreadable, UserError):
        return False
    return True


def parse_json(text: str, encoding: str = "utf-8") -> Any:
    try:
        return from_json(text)
    except (ValueError, TypeError):
        # Platforms truncate texts inside an emoji's surrogate pair, so a lone half is replaced.
        # Lines copied out of an array end in a comma.
        mended = _PAIR_OR_HALF.sub(lambda escape: escape[1] or "\ufffd", text).rstrip(",\n")
    try:
        value = from_json(mended.encode(errors="replace"))
    except ValueError as error:
        cause = str(error).partition(" at line")[0]
        raise Unreadable(_TOO_DEEP if "recursion" in cause else f"not valid JSON: {cause}") from None
    require_decoded(text, encoding)
    return value


def values_in(stream: TextIO, limit: int) -> Iterator[str]:
    """The text of each value outside or inside the outer arrays, without loading the whole file.

    A value that the end of the file cuts short comes last. After any other damage nobody can tell where the
    next value starts, so the file is refused.
    """
    text = stream.read(_BLOCK).lstrip(BOM)
    position = opening.end() if (opening := _OPENING.match(text)) else 0
    while True:
        position = _BETWEEN_VALUES.match(text, position).end()  # type: ignore[union-attr]
        end = _end_of_value(text, position)
        if end is not None and end < len(text):
            yield text[position:end]
            position = end
        elif len(text) - position > limit:
            raise UserError(f"{LONG_RECORD}. Raise that, or save the posts as JSON Lines.")
        elif more := stream.read(max(_BLOCK, len(text) - position)):
            text, position = text[position:] + more, 0
        else:
            yield from filter(None, [text[position:]])
            return


def _end_of_value(text: str, start: int) -> int | None:
    """None if the value goes on past the end of `text`."""
    try:
        return _DECODER.raw_decode(text, start)[1]
    except json.JSONDecodeError as error:
        # An error in the last 11 characters may be a cut token. The longest is a pair of \u escapes, with 12.
        if error.msg.startswith("Unterminated") or len(text[error.pos : error.pos + 99].rstrip()) < 12:
            return None
        if error.msg.startswith("Invalid control") and not text[error.pos :].strip():
            return None
        raise UserError(f"not valid JSON ({error.msg}). Mend the file, or save it as JSON Lines.") from None
    except (RecursionError, ValueError):
        raise UserError(f"{_TOO_DEEP}, or holds an endless number. Remove it.") from None
