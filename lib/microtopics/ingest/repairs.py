"""Gives the values of a plain table as they were meant, before they are validated. Each row is repaired by itself."""

import ast
import html
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from microtopics.ingest.arrays import NULLS, Column, Faults, each, is_list, is_text, mask, strings, trimmed, values
from microtopics.ingest.ids import FULLNAME, PLACEHOLDERS, REFERENCE_TYPES
from microtopics.ingest.lists import items_of, links_of
from microtopics.ingest.platforms.mastodon import Content
from microtopics.ingest.platforms.reddit import OWN_HOSTS, WITHDRAWN
from microtopics.ingest.reading import Reading
from microtopics.ingest.times import from_serial, with_clock, with_offsets

BYTES = re.compile(r"""b'.*'|b".*["]""")
TOKENS = re.compile(r"""\[(['"]).*['"]\]""", re.DOTALL)
HTML_TAG = re.compile(r"</(?:p|a|span|div|b|i|strong|em|li)>|<br ?/?>|<p>")
ESCAPE = re.compile(r"&(?:amp|lt|gt|quot|apos|nbsp|#\d{2,7}|#x[0-9a-fA-F]{2,6});")
_ENTITY = re.compile(r"&#?\w+;")
_UNCLOSED_PARAGRAPH = re.compile(r"(?<=[^>\s])<p>")
_WRITTEN_BREAK = re.compile(r"([A-Za-z]:\\\S*|\\\\)|(?:\\r)?\\n")  # The first group is a path, or an escaped backslash.
_NO_TITLE = (*NULLS, *WITHDRAWN, "Comment", "comment", "Reply", "reply")  # Collectors give these to comments.
_SHORT_LINK = re.compile(r"https?://t\.co/\w+")
_PRIVATE_FLAGS = ("true", "1", "1.0", "yes", "private")
_IDS = {"id", "parent_id", "thread_id", "repost_of", "author_id"}
_SHORTEST_ID = 5  # A shorter one is in any link by chance.
_REDDIT_POST = "reddit.com/r/"  # Without an id, only this tells the address that every submission has.
Columns = dict[str, Column]


def repaired(given: Mapping[str, Column], reading: Reading, faults: Faults) -> Columns:
    columns = dict(given)
    if reading.columns and not reading.is_by_name:
        for repair in (_texts, _times, _typed_references, _unquoted, _references, _accounts, _links, _languages):
            columns |= repair(columns, reading, faults)
    return columns


def _texts(columns: Columns, reading: Reading, faults: Faults) -> Columns:
    texts, others = _as_arrow(columns["text"]), Columns()
    if isinstance(texts, list) or is_list(texts):
        texts = [" ".join(cell) if _is_words(cell) else cell for cell in values(texts)]
    if "full_text" in columns:
        texts = [
            whole or cut for whole, cut in zip(values(trimmed(columns["full_text"], NULLS)), values(texts), strict=True)
        ]
    if "bytes" in reading.repairs:
        texts = _where(texts, "^b['\"]", _decoded)
    if "tokens" in reading.repairs:
        texts = _where(texts, r"^\[(['\"].*)?\]$", lambda text: " ".join(items_of(text)))
    if "line_breaks" in reading.repairs:
        texts = _where(texts, r"\\n", lambda text: _WRITTEN_BREAK.sub(lambda found: found[1] or "\n", text))
    if "html" in reading.repairs:
        contents = each(values(texts), _from_html, faults)
        texts = [content and content[0] for content in contents]
        given = each(values(columns.get("urls", [None] * len(texts))), links_of, faults)
        others["urls"] = [
            [*(own or ()), *(content[1] if content else ())] for own, content in zip(given, contents, strict=True)
        ]
    else:
        texts = _unescaped(texts, reading)
    texts = _without_withdrawn(texts, "")
    if "title" in columns:
        no_title = (*_NO_TITLE, *reading.placeholders.get("title", ()))
        titles = values(_unescaped(trimmed(columns["title"], no_title), reading))
        texts = [_titled(title, text) if title else text for title, text in zip(titles, values(texts), strict=True)]
    return others | {"text": texts}


def _unescaped(texts: Column, reading: Reading) -> Column:
    if "escapes" not in reading.repairs:
        return texts
    return _where(texts, ESCAPE.pattern, partial(ESCAPE.sub, lambda found: html.unescape(found[0])))


def _is_words(cell: object) -> bool:
    return isinstance(cell, list) and all(isinstance(word, str) for word in cell)


def _decoded(text: str) -> str:
    """Python 2's programs still print a text as b'caf\\xc3\\xa9' when they run on Python 3."""
    try:
        value = ast.literal_eval(text)
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return text
    return value.decode(errors="replace") if isinstance(value, bytes) else text


def _from_html(cell: Any) -> tuple[Any, list[str]]:
    """The text, and the links whose address it does not show."""
    if not isinstance(cell, str) or not (HTML_TAG.search(cell) or _ENTITY.search(cell)):
        return cell, []
    content = Content(_UNCLOSED_PARAGRAPH.sub("</p><p>", cell))
    text = "".join(content.pieces).strip()
    return text, [link for link in content.links if link not in text and link.startswith("http")]


def _titled(title: str, cell: object) -> str:
    body = "" if cell is None or str(cell).strip() in NULLS else str(cell)
    return body if body.startswith(title.rstrip(".… ") or title) else f"{title}\n\n{body}".strip()


def _times(columns: Columns, reading: Reading, _: Faults) -> Columns:
    if (times := columns.get("created_at")) is None:
        return {}
    if "serial_dates" in reading.repairs:
        times = [text and from_serial(text) for text in values(_written(times))]
    if "time_of_day" in columns:
        times = list(map(with_clock, values(_written(times)), values(_written(columns["time_of_day"]))))
    if isinstance(times, list) or is_text(times):
        times = with_offsets(_written(times))
    zones = {"timezone": pa.repeat("UTC", len(times))} if "utc" in reading.repairs else {}
    return {"created_at": times, **zones}


def _typed_references(columns: Columns, *_: object) -> Columns:
    if not columns.keys() >= {"reference_id", "reference_type"}:
        return {}
    ids = _written(columns["reference_id"])
    roles = list(map(REFERENCE_TYPES.get, values(_written(columns["reference_type"]))))
    return {
        name: pc.if_else([role == name for role in roles], ids, _written(columns.get(name, pa.nulls(len(ids)))))
        for name in ("parent_id", "repost_of")
    }


def _unquoted(columns: Columns, reading: Reading, _: Faults) -> Columns:
    """Some programs put an id in quotes inside its cell, to keep a spreadsheet from rounding it."""
    names = columns.keys() & _IDS if "quotes" in reading.repairs else ()
    return {name: pc.utf8_trim(_written(columns[name]), '"') for name in names}


def _references(columns: Columns, reading: Reading, _: Faults) -> Columns:
    names = [name for name in ("parent_id", "thread_id", "repost_of") if name in columns]
    marks = (*PLACEHOLDERS, *map(str.title, PLACEHOLDERS), *reading.placeholders.get("parent_id", ()))
    marks += ("0", "0.0") * ("zero" in reading.repairs)
    found: Columns = {name: _replaced(columns[name], _is_among(columns[name], marks), None) for name in names}
    if "id" not in columns:
        return found
    nothing = pa.nulls(len(columns["id"]), pa.string())
    if "bare_parents" in reading.repairs:
        found = {
            name: pc.replace_substring_regex(_written(column), f"^{FULLNAME}", "") for name, column in found.items()
        }
    if "fullnames" in reading.repairs:
        ids = _written(columns["id"])
        if "thread_id" in found:
            found["thread_id"] = pc.replace_substring_regex(_written(found["thread_id"]), r"^([0-9a-z]+)$", r"t3_\1")
        above = pc.coalesce(*(_written(found.get(name, nothing)) for name in ("parent_id", "thread_id")))
        as_submission, as_comment = (pc.binary_join_element_wise(prefix, ids, "") for prefix in ("t3_", "t1_"))
        named = pc.if_else(mask(pc.not_equal(above, as_submission)), as_comment, as_submission)
        found["id"] = pc.if_else(mask(pc.match_substring_regex(ids, f"^{FULLNAME}")), ids, named)
    if "parents_in_ids" in reading.repairs:
        found["parent_id"] = pc.struct_field(pc.extract_regex(_written(columns["id"]), r"^(?P<parent>[^.]+)\."), [0])
    for name in found.keys() & {"parent_id", "repost_of"}:  # Some programs make a first post its own parent.
        is_own = mask(pc.equal(_written(found[name]), _written(found.get("id", columns["id"]))))
        found[name] = _replaced(found[name], is_own, None)
    return found


def _accounts(columns: Columns, *_: object) -> Columns:
    found = {"author": _without_withdrawn(columns["author"], None)} if "author" in columns else {}
    if "protected" in columns:
        is_private = mask(pc.is_in(pc.utf8_lower(_written(columns["protected"])), pa.array(_PRIVATE_FLAGS)))
        found["visibility"] = _replaced(columns.get("visibility", [None] * len(is_private)), is_private, "private")
    return found


def _links(columns: Columns, reading: Reading, faults: Faults) -> Columns:
    """A post's own address and its pictures are no links, and the expanded links stand for the short ones."""
    if "links" not in reading.repairs or "urls" not in columns:
        return {}
    ids = pc.replace_substring_regex(_written(columns.get("id", pa.nulls(len(columns["urls"])))), f"^{FULLNAME}", "")
    urls, short_urls = [], []
    for links, own, text in zip(
        each(values(columns["urls"]), links_of, faults), values(ids), values(columns["text"]), strict=True
    ):
        mark = own if own and len(own) >= _SHORTEST_ID else "title" in columns and _REDDIT_POST
        urls.append([link for link in links or () if not link.startswith(OWN_HOSTS) and not (mark and mark in link)])
        is_expanded = urls[-1] and isinstance(text, str) and not any(map(_SHORT_LINK.match, urls[-1]))
        short_urls.append(_SHORT_LINK.findall(text) if is_expanded else [])
    return {"urls": urls, "short_urls": short_urls}


def _languages(columns: Columns, *_: object) -> Columns:
    """Of a list of languages, the first."""
    if "language" not in columns:
        return {}
    return {"language": pc.replace_substring_regex(_written(columns["language"]), r"^\[\W*([\w-]*).*\]$", r"\1")}


def _written(column: Column) -> pa.Array:
    if isinstance(column, pa.Array) and pa.types.is_integer(column.type):
        column = column.cast(pa.string())
    return trimmed(strings(column, str, {}), NULLS)


def _as_arrow(column: Column) -> Column:
    """As Arrow strings if it holds nothing else. Validation then need not convert it again."""
    with suppress(pa.ArrowTypeError):
        if isinstance(column, list) or is_text(column):
            return pa.array(column, pa.string()) if isinstance(column, list) else column.cast(pa.string())
    return column


def _is_among(column: Column, marks: tuple[str, ...]) -> np.ndarray:
    return mask(pc.is_in(_written(column), pa.array(marks)))


def _without_withdrawn(column: Column, replacement: str | None) -> Column:
    column = _as_arrow(column)
    is_withdrawn = pc.is_in(column if is_text(column) else trimmed(column), pa.array(WITHDRAWN))
    return _replaced(column, mask(is_withdrawn), replacement)


def _replaced(column: Column, rows: np.ndarray, value: str | None) -> Column:
    if not rows.any():
        return column
    if is_text(column):
        return pc.if_else(rows, pa.scalar(value, pa.string()), _as_arrow(column))
    return [value if is_hit else cell for is_hit, cell in zip(rows.tolist(), values(column), strict=True)]


def _where(column: Column, pattern: str, repair: Callable[[str], str]) -> Column:
    """With the repair made to the texts that match the pattern."""
    texts = strings(column, lambda _: None, {})
    rows = mask(pc.match_substring_regex(texts, pattern))
    if not rows.any():
        return column
    if is_text(column):
        return pc.replace_with_mask(texts, rows, pa.array(map(repair, values(texts.filter(rows))), pa.string()))
    return [repair(cell) if is_hit else cell for is_hit, cell in zip(rows.tolist(), values(column), strict=True)]
