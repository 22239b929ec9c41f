"""Escapes untrusted text for terminals, spreadsheets, Markdown and links."""

import re
import unicodedata

# Control characters, and the marks that reverse the direction of the text around them.
_BEYOND_ASCII = "\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069"
_CONTROLS = re.compile(f"[\x00-\x1f{_BEYOND_ASCII}]+")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")  # OWASP's list for CSV injection, with the full-width forms
# With ":", "." and "@" escaped, renderers make no links of addresses either.
_MARKDOWN = re.compile(r"[\\`*_{}\[\]()<>#!|~&$@:.]")
_WEB_ADDRESS = re.compile(r"https?://[^\s\x00-\x1f]+", re.IGNORECASE)


def one_line(text: str) -> str:
    return _CONTROLS.sub(" ", text).strip()


def shortened(text: str, width: int) -> str:
    """At most about `width` Latin letters wide. A Chinese character counts as two."""
    used = 0
    for index, character in enumerate(text):
        used += 2 if unicodedata.east_asian_width(character) in "WF" else 1
        if used > width:
            return text[: index - 1].rstrip(", ") + "…"
    return text


def spreadsheet_cell(text: str) -> str:
    """A spreadsheet reads a leading apostrophe as "this is text"."""
    line = one_line(text).replace(";", ",")  # where ";" separates cells, it could start a formula
    return f"'{line}" if line.startswith(_FORMULA_STARTS) else line


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text))


def json_for_terminal(document: str) -> str:
    """The same JSON, with the control characters escaped that the format would allow."""
    return re.sub(f"[{_BEYOND_ASCII}]", lambda found: f"\\u{ord(found[0]):04x}", document)


def is_web_address(url: str) -> bool:
    return _WEB_ADDRESS.fullmatch(url) is not None
