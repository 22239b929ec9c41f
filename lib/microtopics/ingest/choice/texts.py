"""The merits of a column as a post's text, or as a part of it."""

import re
from collections import Counter

from microtopics.ingest.choice.candidates import LINK, PROSE, Candidate, Chosen, Merit
from microtopics.ingest.choice.names import UNKNOWN, names_comment, names_text

_UNNAMED, _TITLE, _SUMMARY, _NAMED = range(4)  # How surely a column's name says that it is the text.
_SAME_START = 15  # Characters. Platforms cut a long text much later than this.
_WORD = re.compile(r"\W?[^\W\d]{1,12}\W?")


def text(column: Candidate, _: Chosen) -> Merit:
    usual, is_named = column.usualness("text"), names_text(column.name)
    is_named |= column.says("post", UNKNOWN) and names_text(column.name.rpartition(".")[2])
    is_summary, is_title = column.says("summary"), column.says("title")
    is_vague = column.tags <= {UNKNOWN, "summary", "post"}
    if not (usual or is_named or is_title or is_vague) or column.is_nested:
        return None
    has_prose = any(map(PROSE.search, column.filled)) and not column.is_date
    has_words = column.fullness and not (column.is_number or column.is_flag or column.mostly(LINK.fullmatch))
    if usual or (is_named and ("text" in column.tags or has_prose)):
        kind = _NAMED
    elif (is_summary or is_title) and has_words:
        kind = _SUMMARY if is_summary else _TITLE
    elif has_prose and column.mostly(PROSE.search) and column.variety > 0.5:
        kind = _UNNAMED
    else:
        return None
    is_plain = "shown" not in column.tags, UNKNOWN not in column.tags, "reply" not in column.tags
    return bool(has_words), kind, has_prose or column.name == "text", column.fullness, usual, *is_plain


def full_text(column: Candidate, chosen: Chosen) -> Merit:
    """Some exports cut a long text, and have all of it in another column."""
    if not ("full" in column.tags and column.says("text", "full")) or "full" in chosen["text"].tags:
        return None
    agreements = [whole[:_SAME_START] == cut[:_SAME_START] for whole, cut in column.pairs(chosen["text"])]
    return (column.fullness,) if 2 * sum(agreements) >= len(agreements) else None


def title(column: Candidate, chosen: Chosen) -> Merit:
    """A title that many rows share is that of the video or the article under which they comment."""
    if not column.says("title") or column.nearness < chosen["text"].nearness or chosen["text"].tags >= {"reply"}:
        return None
    titles = [cell for cell in column.filled if cell not in placeholders(column)]
    is_own = len(set(titles)) >= 0.9 * len(titles) or not all(chosen["text"].texts)
    is_of_another = names_comment(chosen["text"].name) or column.is_number
    return (column.fullness,) if titles and is_own and not is_of_another else None


def placeholders(titles: Candidate) -> list[str]:
    """What stands in the place of a title for many rows, as "Comment" does."""
    counts = Counter(titles.filled)
    return [word for word, count in counts.items() if _WORD.fullmatch(word) and count > max(1, len(titles.filled) / 5)]


def fullest(best: Candidate, equals: list[Candidate], ranked: list[Candidate]) -> tuple[Candidate, list[Candidate]]:
    """Of equals the longest, and those that rival it. Under a title, even an empty body is the text."""
    if best.says("title") and (bodies := [column for column in ranked if "text" in column.tags and not column.filled]):
        return bodies[0], []
    lengths = {column: sum(map(len, column.filled)) for column in (best, *equals)}
    best, *others = sorted(lengths, key=lengths.__getitem__, reverse=True)
    rivals = [column for column in others if 2 * lengths[column] > lengths[best] or names_text(column.name)]
    return best, [column for column in rivals if any(part not in whole for whole, part in best.pairs(column))]
