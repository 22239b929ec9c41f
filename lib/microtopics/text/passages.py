"""Texts as a name tagger should see them: cased, without markup, in pieces that fit its window."""

import html
import re
import unicodedata

import regex

from microtopics.text.links import LINK

LONGEST_PASSAGE = 500  # characters; BERT reads 510 word pieces, and a piece has at least one character

_MENTION = re.compile(r"(?<![\w@])(?:RT ?)?@\w+(?:[.@-]\w+)*(?: ?:)?")
_HASHTAG = re.compile(r"#(\w+)")
_NEXT_WORD = regex.compile(r"(?<=\p{Ll})(?<!Mc)(?=\p{Lu})|(?<=\p{Lu}{2})(?=\p{Lu}\p{Ll}{2})|(?<=\p{L})(?=\d)|_")
_CUT_WORD = re.compile(r"\b\w{1,40}…\s*$")
_UNREADABLE = regex.compile(r"[\p{So}\p{Sk}\p{C}\p{Variation_Selector}\p{Me}]+")
_PIECE = re.compile(
    rf"\s*(.{{1,{LONGEST_PASSAGE}}}$"
    rf"|.{{1,{LONGEST_PASSAGE - 2}}}(?:(?<=\w{{4}})[.!?][\"”]?(?= )|[。！？])"  # "Mr." ends no sentence
    rf"|.{{1,{LONGEST_PASSAGE}}}(?= )"
    rf"|.{{{LONGEST_PASSAGE}}})"
)


def passages(text: str) -> list[str]:
    """A short text whole; a long one by paragraphs, and a long paragraph by runs of whole sentences."""
    text = _without_markup(text)
    lines = [text] if len(text) <= LONGEST_PASSAGE else text.splitlines()
    return [piece for line in lines for piece in _pieces(plain_spelling(line))]


def plain_spelling(text: str) -> str:
    """One line, with one kind of apostrophe and no emoji."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _UNREADABLE.sub(" ", text.replace("’", "'")))
    return " ".join(text.split())


def _pieces(line: str) -> list[str]:
    return _PIECE.findall(line) if len(line) > LONGEST_PASSAGE else [line] if line else []


def _without_markup(text: str) -> str:
    if "//" in text or "www." in text:
        text = LINK.sub(" ", text)
    if "&" in text:
        text = html.unescape(html.unescape(text))  # exports often escape twice
    if "@" in text:
        text = _MENTION.sub(" ", text)
    if "#" in text:
        text = _HASHTAG.sub(lambda tag: " " + _NEXT_WORD.sub(" ", tag[1]), text)
    return _CUT_WORD.sub("", text) if "…" in text else text
