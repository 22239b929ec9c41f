"""Which column plays which role.

Each function here gives a column's merit for one role, or None if it cannot play it. Merits are tuples, so the first
item in which two differ decides.
"""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from microtopics.errors import UserError
from microtopics.ingest.choice import references, times
from microtopics.ingest.choice.candidates import LINK, PROSE, Candidate
from microtopics.ingest.choice.names import UNKNOWN, names_text, tags_of, words_of
from microtopics.ingest.nesting import Path, Sample, dotted
from microtopics.ingest.settings import Role

Chosen = Mapping[Role, Candidate]
Merit = tuple[Any, ...] | None
_SHORTENED = re.compile(r"https?://(?:t\.co|bit\.ly|ow\.ly|buff\.ly|tinyurl\.com)/")
_HANDLE = re.compile(r"@?[\w.-]*[^\W\d][\w.-]*")
_SAME_START = 15  # Characters. Platforms cut a long text much later than this.


def _text(column: Candidate, _: Chosen) -> Merit:
    usual, is_named = column.usualness("text"), names_text(column.name)
    is_named |= column.says("post", UNKNOWN) and names_text(column.name.rpartition(".")[2])
    is_summary, is_title = column.says("summary"), column.says("title")
    if not (usual or is_named or is_summary or is_title or column.tags <= {UNKNOWN}) or column.is_nested:
        return None
    has_prose = any(map(PROSE.search, column.filled)) and not column.is_date
    has_words = column.fullness and not (column.is_number or column.is_flag or column.mostly(LINK.fullmatch))
    if usual or (is_named and ("text" in column.tags or has_prose)):
        kind = 3
    elif (is_summary or is_title) and has_words:
        kind = 1 + is_summary
    elif has_prose and column.mostly(PROSE.search) and column.variety > 0.5:
        kind = 0
    else:
        return None
    is_plain = "shown" not in column.tags, UNKNOWN not in column.tags, "reply" not in column.tags
    return bool(has_words), kind, has_prose or column.name == "text", column.fullness, usual, *is_plain


def _full_text(column: Candidate, chosen: Chosen) -> Merit:
    """Some exports cut a long text, and have all of it in another column."""
    if not ("full" in column.tags and column.says("text", "full")) or "full" in chosen["text"].tags:
        return None
    agreements = [whole[:_SAME_START] == cut[:_SAME_START] for whole, cut in column.pairs(chosen["text"])]
    return (column.fullness,) if 2 * sum(agreements) >= len(agreements) else None


def _title(column: Candidate, chosen: Chosen) -> Merit:
    """A title that many rows share is that of the video or the article under which they comment."""
    if not column.says("title") or column.nearness < chosen["text"].nearness or chosen["text"].tags >= {"reply"}:
        return None
    titles = [title for title in column.filled if tags_of(title) not in ({"post"}, {"reply"})]
    is_own = len(set(titles)) >= 0.9 * len(titles) or not all(chosen["text"].texts)
    is_of_another = "comment" in words_of(chosen["text"].name) or column.is_number
    return (column.fullness,) if titles and is_own and not is_of_another else None


def _author(column: Candidate, _: Chosen) -> Merit:
    usual, is_bare_name = column.usualness("author"), column.tags == {"name"}
    if not usual:
        is_named = column.says("person handle", "name", "shown", "full", "id") or is_bare_name
        is_named |= column.says("handle", "person", "name", UNKNOWN)
        is_unnamed = column.name.isdigit() and column.share(_HANDLE.fullmatch) > 0.9 and len(set(column.filled)) > 3
        is_other = column.is_flag or column.mostly(LINK.match) or column.mostly(lambda text: text[0] == "[")
        if not (is_named or is_unnamed) or is_other or column.is_nested or references.has_fullnames(column):
            return None
    is_name = "id" not in column.tags and not column.is_number
    is_one_word = column.share(lambda text: " " in text) <= 0.1
    says_handle = "handle" in column.tags or column.name.casefold() == "author"
    is_shown = not column.tags.isdisjoint(("shown", "full"))
    has_mark = column.mostly(lambda text: text[0] == "@")
    return (
        column.fullness,
        not is_bare_name,
        is_name,
        is_one_word,
        has_mark,
        says_handle,
        usual,
        not is_shown,
        -len(column.tags),
    )


def _author_id(column: Candidate, _: Chosen) -> Merit:
    usual = column.usualness("author_id")
    is_named = "id" in column.tags and column.says("person", "id") and not column.is_nested
    return (column.fullness, usual) if usual or is_named else None


def _links(column: Candidate, chosen: Chosen) -> Merit:
    usual = column.usualness("urls")
    if not (usual or column.says("link links expanded")) or column.is_number or column.is_flag:
        return None
    if not usual and column.filled and not column.mostly(LINK.search):
        return None
    # A single link that every post has is its own address, unless posts have titles and so may be links.
    may_be_own = column.tags.isdisjoint(("links", "expanded"))
    if may_be_own and (
        words_of(column.name) not in (["url"], ["link"]) or ("title" not in chosen and column.fullness != 1)
    ):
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
    "text": _text,
    "full_text": _full_text,
    "title": _title,
    "created_at": times.created_at,
    "time_of_day": times.time_of_day,
    "timezone": times.timezone,
    "edited_at": times.edited_at,
    "id": references.own_id,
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
# A wrong guess between equals would give wrong posts, times or threads. Of equal ids or links, either will do.
_NEVER_GUESSED = ("text", "created_at", "author", "parent_id")


def choose_columns(source: str, sample: Sample, fixed: Mapping[Role, Path | None]) -> dict[Role, Candidate]:
    """`fixed` has the roles that are settled already, with None for those that stay empty."""
    chosen: dict[Role, Candidate] = {}
    columns = [Candidate(path, cells) for path, cells in sample.items() if any(path)]
    for role, merit in _MERITS.items():
        if role in fixed:
            found = next((column for column in columns if column.path == fixed[role]), None)
        else:
            taken = {*fixed.values(), *(column.path for column in chosen.values())}
            # An account's id may also stand in for its handle.
            free = [column for column in columns if column.path not in taken or role == "author_id"]
            found = _best(source, role, [(merit(column, chosen), column) for column in free], chosen, free)
        if role == "text" and found:
            columns = [Candidate(column.path, column.cells, found.path) for column in columns]
            found = Candidate(found.path, found.cells, found.path)
        if found:
            chosen[role] = found
        elif role == "text":
            break
    return chosen


def _best(
    source: str, role: Role, merits: list[tuple[Merit, Candidate]], chosen: Chosen, free: list[Candidate]
) -> Candidate | None:
    # An object's fields stand in for it. But a visibility that cannot be understood must still hide its post.
    ranked = {column: merit for merit, column in merits if merit and (role == "visibility" or not column.has_fields)}
    if not ranked:
        return None
    best, *equals = [column for column, merit in ranked.items() if merit == max(ranked.values())]
    if role == "text":
        best, equals = _fullest_text(best, equals, list(ranked))
    elif role == "created_at":
        best, equals = times.most_exact(best, list(ranked))
    elif role == "id":
        best = references.most_answered(best, list(ranked), free)
    for rival in equals if role in _NEVER_GUESSED else ():
        if any(mine != theirs for mine, theirs in best.pairs(rival)):
            names = dotted(best.path), dotted(rival.path)
            raise UserError(
                f"{source} has two columns that may each be {role}: {names[0]!r} and {names[1]!r}. "
                f"Name the right one with --set input.columns.{role}=NAME."
            )
    return best


def _fullest_text(
    best: Candidate, equals: list[Candidate], ranked: list[Candidate]
) -> tuple[Candidate, list[Candidate]]:
    """Of equals the longest, and those that rival it. Under a title, even an empty body is the text."""
    if best.says("title") and (bodies := [column for column in ranked if "text" in column.tags and not column.filled]):
        return bodies[0], []
    lengths = {column: sum(map(len, column.filled)) for column in (best, *equals)}
    best, *others = sorted(lengths, key=lengths.__getitem__, reverse=True)
    rivals = [column for column in others if 2 * lengths[column] > lengths[best] or names_text(column.name)]
    return best, [column for column in rivals if any(part not in whole for whole, part in best.pairs(column))]
