"""Tells the letters of PPP and IEEE from the drawn-out ones of "sooo" and "YESSS"."""

import re

from microtopics.text.stop_words import ENGLISH

# Longer words in capitals are nearly always shouted. SCOTUS and UNICEF have six letters.
_CAPITALS = re.compile(r"(?<![^\W\d_\u3400-\u9fff])[A-Z][A-Z0-9]{1,5}s?(?![^\W_\u3400-\u9fff])")
_LETTER_RUN = re.compile(r"([^\W\d])\1{2,}")
# In any case: one letter three times, a Roman numeral (a war's too), and a few well-known names.
_ALWAYS_KEPT = re.compile(
    r"([a-z])\1\1|(?:ww)?m{0,3}(?:cm|cd|d?c{0,3})(?:xc|xl|l?x{0,3})(?:ix|iv|v?i{0,3})|ieee|aaa[is]|dccc"
)
_PLURAL = re.compile(r"([^aeiouy])\1\1s")  # of PPP; the stemmer leaves a word without a vowel alone
# Four in a row, or three of the letters that cries are made of: NOOO, AHHH, HEYYY, GRRR, AWWW, HMMM, PLZZZ.
_DRAWN_OUT = re.compile(r"(.)\1{3}|([hmoruwyz])\2\2")
_SHOUTED = ENGLISH | set("ah bad big bye damn fire free hell love man nice omfg pff see usa win wtf yas yay".split())  # noqa: SIM905


def in_capitals(chunk: str) -> dict[str, str]:
    """The words of a chunk that are written as acronyms are, by their lower case."""
    return {} if chunk.islower() else {word.lower(): word for word in _CAPITALS.findall(chunk)}


def has_letter_run(word: str) -> bool:
    return _LETTER_RUN.search(word) is not None


def acronym_in(word: str, is_in_capitals: bool) -> str | None:
    """For a lower-case word with a run of one letter: the acronym, without its plural. None if it is drawn out."""
    if _PLURAL.fullmatch(word):
        return word[:-1]
    if _ALWAYS_KEPT.fullmatch(word):
        return word
    if not is_in_capitals or _DRAWN_OUT.search(word):
        return None
    return None if _SHOUTED & {_LETTER_RUN.sub(r"\1", word), folded(word)} else word


def folded(word: str) -> str:
    """Runs cut to two letters, so that "goood" and "gooood" are "good"."""
    return _LETTER_RUN.sub(r"\1\1", word)
