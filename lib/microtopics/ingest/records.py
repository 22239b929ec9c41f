"""The one record that every reader ends in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

POST, DELETION, REJECT, PRIVATE, OTHER_EVENT = "post", "deletion", "reject", "private", "other_event"
REFUSAL = "refusal"  # ambiguous input, which stops the run
SNAPSHOT = "snapshot"  # no record: says that a table was read whole, even one without rows
ZONELESS, UNREADABLE = "zoneless", "unreadable"

NO_ID, NO_TEXT, LONG_TEXT = "no id", "no text", "the text is longer than input.max_text_length"
BAD_VECTOR = "the vector is no list of finite numbers"
LONG_RECORD = "the record is longer than input.max_record_mb"
PRIVATE_VISIBILITIES = ("private", "direct", "followers", "limited")
EXCERPT_LENGTH = 1000
OWN_WORDS = ("text", "vector")  # the columns that tell what a post says


class Unreadable(Exception):
    """Why one record is no post. It costs that record alone, where a UserError stops the run."""


@dataclass(slots=True)
class Record:
    """A platform's parser fills in what the export holds; `checking.Checker` then gives each field its type."""

    kind: str = POST
    id: Any = None
    text: Any = None
    author: Any = None
    created_at: Any = None  # once checked, microseconds since 1970
    edited_at: Any = None
    language: Any = None
    parent_id: Any = None
    conversation_id: Any = None
    repost_of: Any = None
    urls: Sequence[Any] = ()
    short_urls: Sequence[Any] = ()
    cards: Sequence[tuple[Any, Any, Any]] = ()  # url, title, description
    entities: Sequence[tuple[str, Any]] = ()  # type, entity
    replaces: Sequence[Any] = ()  # the ids of earlier versions
    vector: Any = None  # once checked, an array of float32
    global_id: bool = False
    position: int = 0  # orders the records of one file
    time_note: str | None = None
    record: str | None = None  # for a reject or a refusal: where it stands, and why
    reason: str | None = None


def at(value: Any, *keys: str) -> Any:
    """The value under nested keys, or None where the path ends early."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def unescaped(text: str) -> str:
    """X and Reddit escape these three characters, and no others."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
