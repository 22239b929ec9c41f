"""From a page's bytes to its title and main text."""

import re
from email.message import Message
from itertools import islice
from typing import NamedTuple

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.encoding import bytes_to_str, map_encoding_to_html5
from resiliparse.parse.html import HTMLTree

from microtopics.web.page import OK

LARGEST_PAGE = 5_000_000  # bytes; far above an article's size, and it bounds the memory of each connection
LONGEST_TEXT = 100_000  # characters; a page's subject is clear long before, and it bounds the analyzer's work
# Extraction takes time in proportion to the number of tags times their depth, so both are bounded.
MOST_TAGS, DEEPEST_NESTING = 30_000, 256
REDIRECTS = (301, 302, 303, 307, 308)

_PLAIN = "text/plain"
_READABLE = ("text/html", "application/xhtml+xml", _PLAIN)
_RESPONSE_HEAD = re.compile(rb"HTTP/[\d.]+ (\d{3})[^\n]*\n((?:[^\r\n][^\n]*\n)*)\r?\n")
_CONTENT_TYPE = re.compile(rb"^content-type:(.*)", re.IGNORECASE | re.MULTILINE)
_META_CHARSET = re.compile(rb"""<meta\s[^<>]{0,200}?charset=["']?([\w-]+)""", re.IGNORECASE)
_TAG = re.compile("<[A-Za-z]")
_TOO_DEEP = " > ".join("*" * (DEEPEST_NESTING + 1))
_DESCRIPTION = 'meta[name="description" i], meta[property="og:description"]'


class Content(NamedTuple):
    status: str
    title: str | None = None
    text: str | None = None


def refusal(code: int, content_type: str | None) -> str | None:
    """Why a response with this head has no page to read, if it has none."""
    if not 200 <= code < 300:
        return f"http {code}"
    return None if _header(content_type).get_content_type() in _READABLE else "not text"


def read_body(body: bytes, content_type: str | None) -> Content:
    if len(body) > LARGEST_PAGE:
        return Content("too large")
    header = _header(content_type)
    in_page = _META_CHARSET.search(body)
    declared = header.get_content_charset() or (in_page[1].decode() if in_page else "")
    written = bytes_to_str(body, map_encoding_to_html5(declared) or "utf-8")
    return given_text(None, written) if header.get_content_type() == _PLAIN else _read_html(written)


def read_saved(html: bytes | str, content_type: str | None) -> Content:
    """A table's cell: a page, with or without the response heads that `curl --include` puts before it."""
    body, code, start = html.encode() if isinstance(html, str) else html, 200, 0
    while head := _RESPONSE_HEAD.match(body, start):
        code, start = int(head[1]), head.end()
        if code not in REDIRECTS and (named := _CONTENT_TYPE.search(head[2])):
            content_type = named[1].decode("latin-1")
    if status := refusal(code, content_type):
        return Content(status)
    if isinstance(html, str):  # already decoded, whatever the page says of itself
        content_type = _header(content_type).get_content_type() + "; charset=utf-8"
    return read_body(body[start:], content_type)


def given_text(title: str | None, text: str | None) -> Content:
    title = " ".join((title or "")[:LONGEST_TEXT].split()) or None
    text = (text or "").strip()[:LONGEST_TEXT] or None
    return Content(OK if title or text else "empty", title, text)


def _read_html(html: str) -> Content:
    excess = next(islice(_TAG.finditer(html), MOST_TAGS, None), None)
    tree = HTMLTree.parse(html[: excess.start()] if excess else html)
    if tree.body and tree.body.query_selector(_TOO_DEEP):
        return Content("nested too deep")
    text = extract_plain_text(tree, main_content=True, list_bullets=False, alt_texts=False, comments=False)
    # A page that is rendered by scripts has no text but its description.
    if not text.strip() and tree.head and (description := tree.head.query_selector(_DESCRIPTION)):
        text = description.getattr("content") or ""
    return given_text(tree.title, text)


def _header(content_type: str | None) -> Message:
    header = Message()
    header["Content-Type"] = (content_type or "").strip() or "text/html"
    return header
