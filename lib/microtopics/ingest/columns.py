"""The usual names of the plain form's columns, and the columns that a user names."""

import re
from collections.abc import Iterable, Mapping, Sequence

from microtopics.ingest.nesting import Path, dotted
from microtopics.ingest.settings import Role

# The best name comes first. Case, spaces and punctuation do not count.
_NAMES: dict[Role, str] = {
    "id": "id_str id tweet_id post_id status_id comment_id message_id",
    "text": "text full_text tweet_text tweet raw_content content post_text body message post comment",
    "author": "author username screen_name user_screen_name handle author_username user author_id user_id",
    "author_id": "author_id user_id_str user_id author_did did",
    "created_at": "created_at timestamp datetime created_utc created tweet_created_at posted_at "
    "published_at date_created date time",
    "edited_at": "edited_at updated_at",
    "parent_id": "parent_id in_reply_to_status_id_str in_reply_to_status_id in_reply_to_tweet_id "
    "in_reply_to_id reply_to_status_id reply_to_id parent",
    "thread_id": "thread_id conversation_id",
    "repost_of": "repost_of retweeted_status_id retweeted_tweet_id",
    "language": "language lang",
    "visibility": "visibility",
    "urls": "urls links expanded_urls",
    "persons": "persons people",
    "organizations": "organizations organisations",
    "locations": "locations",
    "vector": "embedding vector",
}
_NOT_IN_NAME = re.compile(r"[\W_]+")
SHOWN_COLUMNS, ALL_COLUMNS = 12, 100  # About as many as fit in two lines of a message, and more than exports have.


def _key(name: str) -> str:
    return _NOT_IN_NAME.sub("", name).casefold()


_KEYS = {role: [_key(name) for name in names.split()] for role, names in _NAMES.items()}


def find_columns(header: Sequence[str], chosen: Mapping[Role, str]) -> dict[Role, int]:
    """The position of each column that the header has. Names that the user has `chosen` come first."""
    positions = {_key(name): position for position, name in reversed(list(enumerate(header)))}
    found = {
        role: header.index(name) if name in header else positions[_key(name)]
        for role, name in chosen.items()
        if name and _key(name) in positions
    }
    taken = set(found.values())
    for role, keys in _KEYS.items():
        matches = [positions[key] for key in keys if key in positions and positions[key] not in taken]
        if matches and chosen.get(role) != "":
            found.setdefault(role, header.index(role) if _is_exact(role, header, matches[0]) else matches[0])
    return found


def _is_exact(role: Role, header: Sequence[str], position: int) -> bool:
    return role in header and _key(header[position]) == _key(role)


def rank_of(name: str, role: Role) -> int:
    """Above 0 for one of the role's usual names, and the higher the better that name is."""
    keys, key = _KEYS.get(role, []), _key(name)
    return 2 * (len(keys) - keys.index(key)) + (name == role) if key in keys else 0


def find_path(paths: Iterable[Path], name: str, lists: Iterable[Path] = ()) -> Path | None:
    """The column, or the field inside one, that the user means. The name may start with the list that has the posts."""
    wanted = _key(name)
    keys = {wanted, "data" + wanted, *(wanted.removeprefix(_key(dotted(place))) for place in lists)}
    alike = [path for path in paths if _key(dotted(path)) in keys and any(path)]
    return min(alike, key=lambda path: (dotted(path) != name, _key(dotted(path)) != wanted), default=None)


def listed(names: Iterable[str], most: int = SHOWN_COLUMNS) -> str:
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(repr(name[:40]) for name in names[:most]) + more
