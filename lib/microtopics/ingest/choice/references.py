"""The merits of a column as a post's id, or as the id of its parent, its thread or its original."""

import re
from collections import Counter
from itertools import pairwise

from microtopics.ingest.choice.candidates import NUMBER, Candidate, Chosen, Merit
from microtopics.ingest.choice.names import UNKNOWN, words_of
from microtopics.ingest.ids import FULLNAME, PLACEHOLDERS, REFERENCE_TYPES

_FEWEST_ROWS = 5  # Fewer values are all different by chance.
_SHORTEST_ID = 5  # Shorter numbers, such as counts of likes, are among the ids by chance.
_LONG_NUMBER = re.compile(r"\d{15,}")  # No count or time in milliseconds is as long.
_SMALL_NUMBER = re.compile(r"\d{1,6}(?:\.0)?")
_DRESSING = re.compile(rf"^{FULLNAME}|\.0$")


def own_id(column: Candidate, chosen: Chosen) -> Merit:
    usual = column.usualness("id")
    is_unnamed = column.name.isdigit() and column.mostly(lambda text: any(map(str.isdigit, text)))
    if not (usual or is_unnamed or column.says("id", "text", UNKNOWN)):
        return None
    # A post may be there twice, but one id with several texts names something else, such as their video.
    is_distinct = len(set(column.filled)) >= 0.9 * len(set(column.pairs(chosen["text"])))
    is_sure = column.says("id") or (len(column.filled) >= _FEWEST_ROWS and column.variety > 0.9)
    if is_unnamed:
        is_sure = _is_counter(column) or _has_long_ids(column)
    if not (usual or (is_sure and is_distinct and column.share(_form) == 1 and all(column.texts))):
        return None
    is_of_database = _is_counter(column) or column.name.startswith("_")
    # A record's address outlasts an edit, and the hash of its content does not.
    by_form = not is_of_database, column.nearness, usual, column.mostly(lambda text: "://" in text)
    return column.fullness, is_distinct, bool(usual), column.says("id"), by_form


def _has_long_ids(column: Candidate) -> bool:
    return column.variety > 0.9 and all(text and len(text) >= _SHORTEST_ID and _form(text) for text in column.texts)


def _is_counter(column: Candidate) -> bool:
    """It only numbers the rows of this file."""
    numbers = [int(text) for text in column.filled if text.isdecimal() and len(text) < 8]
    return len(numbers) > 2 and all(later == earlier + 1 for earlier, later in pairwise(numbers))


def most_answered(ranked: list[Candidate], columns: list[Candidate]) -> Candidate | None:
    """The column by which replies name their parents, which may be a post's address. Or else the first of `ranked`."""
    parents = [column for column in columns if _names_parent(column) or column.usualness("parent_id")]
    distinct = [ids for ids in ranked if ids.variety >= ranked[0].variety and ids.fullness == ranked[0].fullness]
    others = [column for column in columns if column.says("link" if ranked else f"link {UNKNOWN}")]
    answered = [
        ids for ids in (*distinct, *filter(_has_long_ids, others)) if any(_hits(column, ids) for column in parents)
    ]
    return next(iter(answered or ranked), None)


def parent_id(column: Candidate, chosen: Chosen) -> Merit:
    usual, is_named, ids = column.usualness("parent_id"), _names_parent(column), chosen.get("id")
    if not (usual or is_named or (ids and _points_back(column, ids, chosen.get("created_at")))):
        return None
    if not _holds_ids(column, ids, usual):
        return None
    is_plain, is_unrounded = UNKNOWN not in column.tags, "str" in words_of(column.name)
    return (
        bool(_references(column, ids)),
        bool(usual or is_named),
        bool(_hits(column, ids)),
        usual,
        is_plain,
        is_unrounded,
    )


def _names_parent(column: Candidate) -> bool:
    is_inside_thread = column.tags - {"post"} == {"thread", "reply", "to", "id"}  # conversation.in_reply_to_id
    return is_inside_thread or column.says("parent to", "reply", "id", "link", UNKNOWN)


def _points_back(column: Candidate, ids: Candidate, times: Candidate | None) -> bool:
    """Whether its values are the ids of earlier rows, whatever it is called."""
    if not column.tags <= {"reply", "id", "post", UNKNOWN} or "original" in words_of(column.name):
        return False
    hits = _hits(column, ids)
    if 2 * len(hits) < max(len(_references(column, ids)), 3):
        return False
    if "reply" not in column.tags and min(map(len, ids.filled)) < _SHORTEST_ID:
        return False
    if times is None:
        return all(parent < row for row, parent in hits)
    return not any(times.moments.micros[parent] > times.moments.micros[row] for row, parent in hits)


def thread_id(column: Candidate, chosen: Chosen) -> Merit:
    usual = column.usualness("thread_id")
    is_submission = "id" in column.tags and column.mostly(lambda text: text.startswith("t3_"))
    is_submission = is_submission or words_of(column.name) == ["submission", "id"]
    is_named = column.says("thread", "reply", "id") or (is_submission and column.tags <= {"link", "post", "id"})
    if not (usual or is_named) or not _holds_ids(column, chosen.get("id"), usual or is_submission):
        return None
    return bool(column.fullness), usual, bool(_hits(column, chosen.get("id")))


def repost_of(column: Candidate, chosen: Chosen) -> Merit:
    usual = column.usualness("repost_of")
    is_named = column.says("repost", "id") and ("id" in column.tags or "of" in words_of(column.name))
    is_sure = usual or (column.says("repost") and column.mostly(_LONG_NUMBER.fullmatch))
    if not (is_sure or is_named) or not _holds_ids(column, chosen.get("id"), is_sure):
        return None
    return bool(column.fullness), usual, "str" in words_of(column.name)


def reference_type(column: Candidate, _: Chosen) -> Merit:
    """Some exports have one column for the post that is answered, reposted or quoted, and another that says which."""
    return (True,) if "type" in words_of(column.name) and column.mostly(REFERENCE_TYPES.__contains__) else None


def reference_id(column: Candidate, chosen: Chosen) -> Merit:
    if "reference_type" not in chosen:
        return None
    wanted = ["id" if word == "type" else word for word in words_of(chosen["reference_type"].name)]
    return (True,) if words_of(column.name) == wanted else None


def placeholders(parents: Candidate, ids: Candidate | None) -> list[str]:
    """The commonest parent, if it is a word that looks like no id, as "root" does."""
    if ids is None or not ids.filled:
        return []
    commonest = Counter(parents.filled).most_common(1)
    words = (word for word, count in commonest if count > 1 and not any(map(str.isdigit, word)))
    return [word for word in words if ids.is_number or 2 * len(word) < min(map(len, ids.filled))]


def has_fullnames(column: Candidate) -> bool:
    return column.mostly(re.compile(FULLNAME).match)


def _holds_ids(column: Candidate, ids: Candidate | None, is_usual: int) -> bool:
    """The posts that it names may be outside the sample, so a name with "id" and values of the same form suffice."""
    if column.is_flag or column.is_nested:
        return False
    if is_usual or _hits(column, ids):
        return True
    forms = {_form(text) for text in ids.filled} if ids else set()
    # `reply_to` is often an account, whereas `in_reply_to` and `parent` are posts. No account has a small number.
    names_post = not column.tags.isdisjoint(("id", "parent")) or "in" in words_of(column.name)
    names_post |= column.tags == {"reply", "to"} and column.share(_SMALL_NUMBER.fullmatch) == 1
    return names_post and bool(ids) and all(_form(text) in forms for text in _references(column, ids))


def _references(column: Candidate, ids: Candidate | None) -> list[str]:
    marks = {*PLACEHOLDERS, "0", "0.0", *map(str.casefold, placeholders(column, ids))}
    return [text for text in column.filled if text.casefold() not in marks]


def _hits(column: Candidate, ids: Candidate | None) -> list[tuple[int, int]]:
    """Each row whose value is the id of another row, and that row."""
    rows = {_DRESSING.sub("", text): row for row, text in enumerate(ids.texts) if text} if ids else {}
    found = ((row, rows.get(_DRESSING.sub("", text), row)) for row, text in enumerate(column.texts) if text)
    return [(row, other) for row, other in found if other != row]


def _form(text: str) -> str | None:
    if " " in text or text[0] in "[{":
        return None
    return "number" if NUMBER.fullmatch(text.strip("=\"'")) else "address" if "://" in text else "word"
