"""Finds many spellings at once, and tells whether capitalised words stand beside them."""

from collections.abc import Iterable, Iterator

import regex
from ahocorasick_rs import AhoCorasick

CONTEXTS = ("{}", "* {}", "{} *", "* {} *")  # a spelling alone, or with a capitalised word before, after, or both

_UNSPACED_SCRIPT = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]")
# A sentence's first word is capitalised whatever it is.
_CAPITALISED_BEFORE = regex.compile(r"(?<=[^.!?:] \p{Lu}(?:\S{0,40}\p{L})? )")
_CAPITALISED_WORDS = regex.compile(r"\b\p{Lu}\p{Ll}\w*(?: \p{Lu}\p{Ll}\w*)+")


class Matcher:
    """Finds whole spellings, leftmost and longest first."""

    def __init__(self, spellings: Iterable[str]) -> None:
        self._spellings = sorted(set(spellings))
        self._automaton = AhoCorasick(self._spellings)

    def find(self, passage: str) -> list[tuple[str, int]]:
        """Each spelling found, with its start."""
        matches = [
            (start, -end, index)
            for index, start, end in self._automaton.find_matches_as_indexes(passage, overlapping=True)
            if _is_boundary(passage, end) and _is_boundary(passage, start)
        ]
        found, reached = [], 0
        for start, negated_end, index in sorted(matches):
            if start >= reached:
                found.append((self._spellings[index], start))
                reached = -negated_end
        return found


def context_of(passage: str, start: int, end: int) -> str:
    before = _CAPITALISED_BEFORE.match(passage, start) is not None
    after = passage[end : end + 1] == " " and passage[end + 1 : end + 2].isupper()
    return CONTEXTS[before + 2 * after]


def capitalised_pairs(passage: str) -> Iterator[tuple[str, tuple[str, str]]]:
    """Each pair of capitalised words, with the two patterns that it fits: "Ada ?" and "? Lind"."""
    for run in _CAPITALISED_WORDS.findall(passage):
        words = run.split()
        for at in range(len(words) - 1):
            by_first = CONTEXTS[2 * (at + 2 < len(words))].format(f"{words[at]} ?")
            by_last = CONTEXTS[at > 0].format(f"? {words[at + 1]}")
            yield f"{words[at]} {words[at + 1]}", (by_first, by_last)


def bare(use: str) -> str:
    """The spelling without the stars of its context."""
    return use.strip("* ")


def _is_boundary(text: str, position: int) -> bool:
    pair = text[position - 1 : position + 1]
    return len(pair) < 2 or not pair.isalnum() or (not pair.isascii() and bool(_UNSPACED_SCRIPT.search(pair)))
