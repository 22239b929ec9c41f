"""Which column plays which role: for each role in turn, the one with the highest merit."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from microtopics.errors import UserError
from microtopics.ingest.choice import references, texts, times
from microtopics.ingest.choice.candidates import LINK, Candidate, Chosen, Merit
from microtopics.ingest.choice.names import UNKNOWN, names_comment, words_of
from microtopics.ingest.nesting import Path, Sample, dotted
from microtopics.ingest.settings import Role

_SHORTENED = re.compile(r"https?://(?:t\.co|bit\.ly|ow\.ly|buff\.ly|tinyurl\.com)/")
_HANDLE = re.compile(r"@?[\w.-]*[^\W\d][\w.-]*")


def _author(column: Candidate, chosen: Chosen) -> Merit:
    """A handle comes first, then a name that is shown, then an account's id, and last a column called just "name"."""
    usual = column.usualness("author")
    if not (usual or _may_be_author(column)):
        return None
    is_name = "id" not in column.tags and not column.is_number
    looks_like_handle = column.share(lambda text: " " in text) <= 0.1, column.mostly(lambda text: text[0] == "@")
    says_handle = "handle" in column.tags or column.name.casefold() == "author"
    is_of_comment = names_comment(column.name) and names_comment(chosen["text"].name)
    by_name = is_of_comment, says_handle, usual, column.tags.isdisjoint(("shown", "full")), -len(column.tags)
    return column.fullness, column.tags != {"name"}, is_name, looks_like_handle, by_name


def _may_be_author(column: Candidate) -> bool:
    if column.is_flag or column.is_nested or references.has_fullnames(column):
        return False
    if column.mostly(LINK.match) or column.mostly(lambda text: text[0] == "["):
        return False
    if column.name.isdigit():  # Without a header, labels such as "positive" differ from handles in being few.
        return column.share(_HANDLE.fullmatch) > 0.9 and len(set(column.filled)) > 3
    words = words_of(column.name)
    if words[-1:] == ["by"]:
        return column.says("person", "created")
    is_named = column.says("person", "name", "shown", "full", "id") or column.says("handle", "person", "name", UNKNOWN)
    return is_named or words in (["name"], ["nick"], ["nickname"], ["display", "name"])


def _author_id(column: Candidate, _: Chosen) -> Merit:
    usual = column.usualness("author_id")
    is_named = "id" in column.tags and column.says("person", "id") and not column.is_nested
    return (column.fullness, usual) if usual or is_named else None


def _links(column: Candidate, chosen: Chosen) -> Merit:
    usual = column.usualness("urls")
    is_named = column.says("link links expanded") or (column.says("expanded", "id") and "uri" in words_of(column.name))
    if not (usual or is_named) or column.is_number or column.is_flag:
        return None
    if not usual and column.filled and not column.mostly(LINK.search):
        return None
    # A single link that every post has is its own address, unless posts have titles and so may be links.
    may_be_own = column.tags.isdisjoint(("links", "expanded"))
    is_shared = words_of(column.name) in (["url"], ["link"]) and ("title" in chosen or column.fullness == 1)
    if may_be_own and not is_shared:
        return None
    return bool(column.fullness), not column.mostly(_SHORTENED.search), "expanded" in column.tags, not may_be_own, usual


def _protected(column: Candidate, _: Chosen) -> Merit:
    is_named = column.says("protected", "person") or words_of(column.name) == ["subreddit", "type"]
    return (column.fullness,) if is_named else None


def _by_name(role: Role, column: Candidate, _: Chosen) -> Merit:
    usual = column.usualness(role)
    is_named = column.says(role) and not column.is_nested and not column.is_number
    return (bool(column.fullness), usual) if usual or is_named else None


# In the order in which they are chosen, since a role may depend on earlier ones.
_MERITS: dict[Role, Callable[[Candidate, Chosen], Merit]] = {
    "text": texts.text,
    "full_text": texts.full_text,
    "title": texts.title,
    "created_at": times.created_at,
    "time_of_day": times.time_of_day,
    "timezone": times.timezone,
    "edited_at": times.edited_at,
    "id": references.own_id,
    "reference_type": references.reference_type,
    "reference_id": references.reference_id,
    "parent_id": references.parent_id,
    "thread_id": references.thread_id,
    "repost_of": references.repost_of,
    "author": _author,
    "author_id": _author_id,
    "urls": _links,
    "protected": _protected,
    **{role: partial(_by_name, role) for role in ("language", "visibility", "persons", "organizations", "locations")},
    "vector": partial(_by_name, "vector"),
}
_COMMENTED = {"post", "submission", "video", "story", "article", "微博"}
# A wrong guess between equals would give wrong posts, times or threads. Of equal ids or links, either will do.
_NEVER_GUESSED = ("text", "created_at", "author", "parent_id")


def choose_columns(source: str, sample: Sample, fixed: Mapping[Role, Path | None]) -> dict[Role, Candidate]:
    """`fixed` has the roles that are settled already, with None for those that stay empty."""
    chosen: dict[Role, Candidate] = {}
    # A field called "_" only names its object's type.
    columns = [Candidate(path, cells) for path, cells in sample.items() if any(path) and dotted(path)[-2:] != "._"]
    above = _of_post_above(columns)
    for role in _MERITS:
        if role in fixed:
            found = next((column for column in columns if column.path == fixed[role]), None)
        else:
            taken = {*fixed.values(), *(column.path for column in chosen.values())}
            # An account's id may also stand in for its handle.
            free = [column for column in columns if column.path not in taken or role == "author_id"]
            found = _best(source, role, _ranked(role, free, chosen, above), free)
        if role == "text" and found:
            columns = [Candidate(column.path, column.cells, found.path) for column in columns]
            found = Candidate(found.path, found.cells, found.path)
        if found:
            chosen[role] = found
        elif role == "text":
            break
    return chosen


def _of_post_above(columns: list[Candidate]) -> set[Path]:
    """A table of comments often repeats the text, the time and the author of the post under which they stand."""
    comments = (column for column in columns if names_comment(column.name) and column.says("post id text"))
    if not any(all(c.texts) and c.variety > 0.9 and ("id" in c.tags or not c.is_number) for c in comments):
        return set()
    return {column.path for column in columns if _COMMENTED & {*words_of(column.name)} and column.variety < 0.9}


def _ranked(role: Role, free: list[Candidate], chosen: Chosen, above: set[Path]) -> dict[Candidate, Any]:
    """The merits of the columns that can play the role."""
    # An object's fields stand in for it. But a visibility that cannot be understood must still hide its post.
    merits = ((column, _MERITS[role](column, chosen)) for column in free)
    able = {c: merit for c, merit in merits if merit and (role == "visibility" or not c.has_fields)}
    own = {column: merit for column, merit in able.items() if column.path not in above and column.filled}
    return own if own and above and role in ("text", "created_at", "author", "author_id") else able


def _best(source: str, role: Role, ranked: dict[Candidate, Any], free: list[Candidate]) -> Candidate | None:
    if role == "id":
        return references.most_answered(sorted(ranked, key=ranked.__getitem__, reverse=True), free)
    if not ranked:
        return None
    best, *equals = [column for column, merit in ranked.items() if merit == max(ranked.values())]
    if role == "text":
        best, equals = texts.fullest(best, equals, list(ranked))
    elif role == "created_at":
        best, equals = times.most_exact(best, list(ranked))
    for rival in equals if role in _NEVER_GUESSED else ():
        if any(mine != theirs for mine, theirs in best.pairs(rival)):
            names = dotted(best.path), dotted(rival.path)
            raise UserError(
                f"{source} has two columns that may each be {role}: {names[0]!r} and {names[1]!r}. "
                f"Name the right one with --set input.columns.{role}=NAME."
            )
    return best
