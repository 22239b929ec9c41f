"""The plain form: one row per post."""

import re
from collections.abc import Mapping
from typing import Any

from microtopics.ingest.ids import NULLS
from microtopics.ingest.records import POST, PRIVATE, PRIVATE_VISIBILITIES, Record, Unreadable
from microtopics.ingest.settings import Role

ENTITY_COLUMNS: dict[Role, str] = {
    "persons": "person",
    "organizations": "organization",
    "locations": "location",
}
_AUTHOR_KEYS = ("username", "screen_name", "handle", "id", "name")
_QUOTED = re.compile(r""""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'""")
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\(.)")
_BETWEEN_NAMES = re.compile(r"[;|,\n]")
_BETWEEN_LINKS = re.compile(r"[;|,]?\s+|[;|,](?=https?://|www\.)")


def parse(row: Mapping[Role, Any]) -> Record:
    get = row.get
    author, text, urls, visibility = get("author"), get("text"), get("urls"), get("visibility")
    if isinstance(author, dict):
        author = next(filter(None, map(author.get, _AUTHOR_KEYS)), None)
    if type(text) in (int, float):  # a post that says "2024", in a file whose writer guessed at types
        text = str(text) if text == text else None
    return Record(
        kind=PRIVATE if visibility and str(visibility).strip().lower() in PRIVATE_VISIBILITIES else POST,
        id=get("id"),
        text=text,
        author=author,
        created_at=get("created_at"),
        edited_at=get("edited_at"),
        language=get("language"),
        parent_id=get("parent_id"),
        conversation_id=get("thread_id"),
        repost_of=get("repost_of"),
        vector=get("vector"),
        urls=_items(urls, _BETWEEN_LINKS) if urls else (),
        entities=[
            (kind, name)
            for role, kind in ENTITY_COLUMNS.items()
            if get(role)
            for name in _items(row[role], _BETWEEN_NAMES)
        ],
    )


def _items(cell: object, separator: re.Pattern[str]) -> list[Any]:
    """A list; or in one cell, a list as JSON, Python or NumPy prints it, or items between separators."""
    if isinstance(cell, list):
        return cell
    if isinstance(cell, dict):
        raise Unreadable("an object stands where a list of links or names should")
    text = str(cell).strip()
    if text.startswith("[") and text.endswith("]"):
        if quoted := _QUOTED.findall(text):
            return [_ESCAPE.sub(_character, double or single) for double, single in quoted]
        text = text[1:-1]
    return [] if text in NULLS else separator.split(text)


def _character(escape: re.Match[str]) -> str:
    return escape[1] or bytes.fromhex(escape[0].replace("\\u", "")).decode("utf-16-be", "replace")
