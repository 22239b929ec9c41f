"""Tells repeated letters in acronyms, such as PPP and IEEE, from those in drawn-out words, such as "sooo"."""

import re

from microtopics.text.stop_words import ENGLISH

# Longer words in capitals are nearly always shouted. SCOTUS and UNICEF have six letters.
_CAPITALS = re.compile(r"(?<![^\W\d_\u3400-\u9fff])[A-Z][A-Z0-9]{1,5}s?(?![^\W_\u3400-\u9fff])")
_LETTER_RUN = re.compile(r"([^\W\d])\1{2,}")
# Kept in upper or lower case: one letter three times, a Roman numeral (also after "ww"), and a few well-known names.
_ALWAYS_KEPT = re.compile(
    r"([a-z])\1\1|(?:ww)?m{0,3}(?:cm|cd|d?c{0,3})(?:xc|xl|l?x{0,3})(?:ix|iv|v?i{0,3})|ieee|aaa[is]|dccc"
)
_PLURAL = re.compile(r"([^aeiouy])\1\1s")  # such as "ppps", which the stemmer leaves alone since it has no vowel
# Four in a row, or three of a letter that exclamations draw out: NOOO, AHHH, HEYYY, GRRR, AWWW, HMMM, PLZZZ.
_DRAWN_OUT = re.compile(r"(.)\1{3}|([hmoruwyz])\2\2")
_SHOUTED = ENGLISH | set("ah bad big bye damn fire free hell love man nice omfg pff see usa win wtf yas yay".split())  # noqa: SIM905


def in_capitals(chunk: str) -> dict[str, str]:
    """The words of a chunk that are written like acronyms, keyed by their lower case."""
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
