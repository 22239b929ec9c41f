"""Which repairs a source's values need, as its first records show. `ingest.repairs` makes them."""

import re

from microtopics.ingest.choice import references, texts
from microtopics.ingest.choice.candidates import Candidate, Chosen
from microtopics.ingest.choice.names import words_of
from microtopics.ingest.reading import Repair
from microtopics.ingest.repairs import BYTES, ESCAPE, HTML_TAG, TOKENS
from microtopics.ingest.settings import Role
from microtopics.ingest.times import order_shown

_NOT_HTML = re.compile(r"<(?![/!a-zA-Z])|&\s")  # HTML would have escaped these.
_REDDIT_ID = re.compile(r"[0-9a-z]{4,8}")
_LONGEST_COUNTER = 7  # digits


def find_repairs(chosen: Chosen, header: tuple[str, ...], is_csv: bool, is_id_named: bool) -> set[Repair]:
    text, time, ids, links = (chosen.get(role) for role in ("text", "created_at", "id", "urls"))
    is_reddit = ids is not None and _has_bare_reddit_ids(chosen, header)
    needed: dict[Repair, object] = {
        "bytes": text and text.mostly(BYTES.fullmatch),
        "tokens": text and text.mostly(TOKENS.fullmatch),
        "html": text and _is_html(text),
        "escapes": text and _may_be_escaped(text),
        "line_breaks": text and _has_written_breaks(text, is_csv),
        "serial_dates": time and time.is_serial,
        "dmy": time and order_shown(time.filled) == "dmy",
        "mdy": time and order_shown(time.filled) == "mdy",
        "utc": time and not time.moments.exactness[2] and not {"utc", "gmt"}.isdisjoint(words_of(time.name)),
        "quotes": ids and ids.mostly(lambda text: text[0] == text[-1] == '"'),
        "zero": _is_zero_a_placeholder(ids, chosen.get("parent_id")),
        "fullnames": is_reddit and not is_id_named,
        "bare_parents": is_reddit and is_id_named,
        "parents_in_ids": ids and "parent_id" not in chosen and _has_parents_in_ids(ids),
        # The plain form's own column is taken as it is.
        "links": links and (links.path != ("urls",) or links.is_nested),
    }
    return {repair for repair, is_needed in needed.items() if is_needed}


def find_placeholders(chosen: Chosen) -> dict[Role, list[str]]:
    found: dict[Role, list[str]] = {}
    if "title" in chosen:
        found["title"] = texts.placeholders(chosen["title"])
    if "parent_id" in chosen:
        found["parent_id"] = references.placeholders(chosen["parent_id"], chosen.get("id"))
    return {role: words for role, words in found.items() if words}


def _is_html(text: Candidate) -> bool:
    """Some exports have tags only where a text has a link or a line break. But people also write about HTML."""
    tagged = [cell for cell in text.filled if HTML_TAG.search(cell)]
    if len(tagged) > 1 and 2 * len(tagged) > len(text.filled):
        return True
    is_telling = len(tagged) > 1 or any(cell.startswith("<p>") or '<a href="' in cell for cell in tagged)
    return is_telling and not any(_NOT_HTML.search(cell) if cell in tagged else "\n" in cell for cell in text.filled)


def _may_be_escaped(text: Candidate) -> bool:
    """X and Reddit write & as &amp;, which the first posts need not show. Only bare ones speak against it."""
    return text.share(ESCAPE.search) >= text.share(_NOT_HTML.search)


def _has_written_breaks(text: Candidate, is_csv: bool) -> bool:
    """Many programs write a line break in CSV as two characters. In other forms that takes some evidence."""
    is_likely = is_csv or sum("\\n" in cell for cell in text.filled) > 1
    return is_likely and not any("\n" in cell for cell in text.filled)


def _is_zero_a_placeholder(ids: Candidate | None, parents: Candidate | None) -> bool:
    """Unless posts are counted, and one of them has the number 0 or may have it in another file."""
    if ids is None or not (ids.is_number and all(len(text) <= _LONGEST_COUNTER for text in ids.filled)):
        return True
    return "0" not in ids.filled and (parents is None or all(parents.texts))


def _has_bare_reddit_ids(chosen: Chosen, header: tuple[str, ...]) -> bool:
    """Reddit puts t1_ or t3_ before the id of a parent, and not before a post's own."""
    if not chosen["id"].mostly(_REDDIT_ID.fullmatch):
        return False
    if above := chosen.get("parent_id") or chosen.get("thread_id"):
        return references.has_fullnames(above)
    has_titles = "title" in chosen or chosen["text"].says("title")
    return has_titles and not {"selftext", "subreddit"}.isdisjoint(map(str.casefold, header))


def _has_parents_in_ids(ids: Candidate) -> bool:
    """On YouTube, a reply's id is its parent's id, a dot, and its own part."""
    if ids.is_number or any("/" in text for text in ids.filled):
        return False
    has_replies = any("." in text and text.partition(".")[0] in ids.filled for text in ids.filled)
    return has_replies or ids.mostly(re.compile(r"Ug[\w-]{18,}").match)
