"""What a parser finds in one line, row or item of a text file, before any rule of reading is applied."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

Json = dict[str, Any]

# The kinds of record.
POST, DELETION, REJECT, PRIVATE, OTHER_EVENT = "post", "deletion", "reject", "private", "other_event"
ERASURE = "erasure"  # Deletes the posts of `author`: all of them, or those written until `created_at`.
REFUSAL = "refusal"  # Ambiguous input, which stops the run.
SNAPSHOT = "snapshot"  # A marker that a table was read whole, which an empty table needs too.
PART = "part"  # A marker that only what changed in a table or a log was read.
HELD = "held"  # The id of a changed row, with the version in which its table held it as `digest`.
EARLIER_REJECT = "earlier_reject"  # A stored reject that stays, from the part of a source that was not read.
GROWTH = "growth"  # A marker that a file has gone on from the size `open_end`.
# The values of `time_note`.
ZONELESS, UNREADABLE = "zoneless", "unreadable"

LAST_LINE = "the last line"  # Its number is unknown to a task that reads only a part of the file.
LONG_RECORD = "the record is longer than input.max_record_mb"


class Unreadable(Exception):
    """Why one record is no post. It costs that record alone, whereas a UserError stops the run."""


class Entry(NamedTuple):
    """A record's raw fields, or the error that parsing it raised, and its place in the file."""

    fields: Mapping[str, Any] | Exception
    place: str = ""
    characters: int = 0


@dataclass
class Record:
    """The raw fields of a platform's record: those of the plain form, and a few that only platforms have."""

    kind: str = POST
    id: Any = None
    text: Any = None
    author: Any = None
    created_at: Any = None
    edited_at: Any = None
    language: Any = None
    parent_id: Any = None
    thread_id: Any = None
    repost_of: Any = None
    visibility: Any = None
    author_id: Any = None
    repost_author: Any = None
    urls: Sequence[Any] = ()
    short_urls: Sequence[Any] = ()
    cards: Sequence[tuple[Any, Any, Any]] = ()  # url, title, description
    entities: Sequence[tuple[str, Any]] = ()  # type, entity
    replaces: Sequence[Any] = ()  # The ids of the post's earlier versions.
    global_id: bool = False  # The platform keeps the id unique.


def at(value: Any, *keys: str) -> Any:
    """The value under nested keys, or None where the path ends early."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def unescaped(text: str) -> str:
    """X and Reddit escape these three characters, and no others."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
