"""Names: one spelling for each, learning them from a tagger, and finding them without it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex
from ahocorasick_rs import AhoCorasick

from microtopics.text.passages import passages, plain_spelling

PERSON = "person"
LONGEST_NAME = 80

_AROUND_NAME = regex.compile(r"^\W+|^[Tt]he\s+|(?:\s?'\s?[sS])?\W*$")
_DOTTED = regex.compile(r"\b\p{L}\.\p{L}$")
_UNSPACED_SCRIPT = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]")


class Name(NamedTuple):
    type: str
    spelling: str


class Tally(NamedTuple):
    """Of the `seen` passages with this spelling, the tagger gave it this type in `tagged`."""

    spelling: str
    type: str
    entity: str
    tagged: int
    seen: int


Tags = Mapping[str, Sequence[Name]]
"""The tagger's names in each passage that it read."""


def trimmed(words: str) -> str:
    """A name without its article, possessive and punctuation; empty if that leaves none."""
    spelling = _AROUND_NAME.sub("", words)
    if not 1 < len(spelling) <= LONGEST_NAME or not any(map(str.isalpha, spelling)):
        return ""
    return spelling + "." if _DOTTED.search(spelling) else spelling


@lru_cache(maxsize=100_000)
def _key(spelling: str) -> str:
    """Shared by spellings that differ in case, spaces and dots alone."""
    return spelling.casefold().replace(" ", "").replace(".", "")


class Matcher:
    """Finds whole spellings, leftmost and longest first."""

    def __init__(self, spellings: Iterable[str]) -> None:
        self._spellings = sorted(set(spellings))
        self._automaton = AhoCorasick(self._spellings)

    def find(self, passage: str) -> list[str]:
        matches = [
            (start, -end, index)
            for index, start, end in self._automaton.find_matches_as_indexes(passage, overlapping=True)
            if _is_boundary(passage, start) and _is_boundary(passage, end)
        ]
        found, reached = [], 0
        for start, negated_end, index in sorted(matches):
            if start >= reached:
                found.append(self._spellings[index])
                reached = -negated_end
        return found


def _is_boundary(text: str, position: int) -> bool:
    pair = text[position - 1 : position + 1]
    return len(pair) < 2 or not pair.isalnum() or (not pair.isascii() and bool(_UNSPACED_SCRIPT.search(pair)))


def learn_names(tags: Tags, known: Sequence[Tally] = ()) -> list[Tally]:
    """The known tallies with the new passages counted in. A known name keeps its entity."""
    tagged = Counter({Name(tally.type, tally.spelling): tally.tagged for tally in known})
    seen = Counter({tally.spelling: tally.seen for tally in known})
    for names in tags.values():
        tagged.update(set(names))
    matcher = Matcher(name.spelling for name in tagged)
    for passage, names in tags.items():
        seen.update({*matcher.find(passage), *(name.spelling for name in names)})
    entities = {(tally.type, _key(tally.spelling)): tally.entity for tally in known}
    commonest_first = sorted(tagged, key=lambda name: (-tagged[name], name.spelling.isupper(), name))
    return [
        Tally(
            name.spelling,
            name.type,
            entities.setdefault((name.type, _key(name.spelling)), name.spelling),
            tagged[name],
            seen[name.spelling],
        )
        for name in commonest_first
    ]


class NameFinder:
    """The entities of a text: the tagger's where it read the passage, else the learned ones; and the user's."""

    def __init__(self, tallies: Sequence[Tally], own: Mapping[str, Sequence[str]], consistency: float) -> None:
        self._entities = {(tally.type, _key(tally.spelling)): tally.entity for tally in tallies}
        self._own = {
            spelling: (kind, name)
            for kind, names in own.items()
            for name in map(plain_spelling, names)
            for spelling in (name.upper(), name.replace(" ", ""), name)
            if spelling
        }
        consistent = [tally for tally in tallies if tally.tagged >= consistency * tally.seen]
        self._types = {tally.spelling: tally.type for tally in sorted(consistent, key=lambda t: (t.tagged, t))}
        self._own_matcher, self._matcher = Matcher(self._own), Matcher(self._types)

    def entities(self, text: str, tags: Tags) -> list[tuple[str, str]]:
        """Distinct (type, entity) pairs."""
        found: set[tuple[str, str]] = set()
        for passage in passages(text):
            own = self._own_matcher.find(passage) if self._own else ()
            found.update(self._own[spelling] for spelling in own)
            for kind, spelling in tags[passage] if passage in tags else self._learned(passage):
                if not any(spelling in overruling for overruling in own):
                    found.add((kind, self._entities.get((kind, _key(spelling)), spelling)))
        return sorted(_without_bare_surnames(found) if len(found) > 1 else found)

    def _learned(self, passage: str) -> list[tuple[str, str]]:
        return [(self._types[spelling], spelling) for spelling in self._matcher.find(passage)]


def _without_bare_surnames(entities: set[tuple[str, str]]) -> set[tuple[str, str]]:
    """A surname means the full name in the same text, unless two people there share it."""
    bearers: dict[str, int] = defaultdict(int)
    for kind, entity in entities:
        if kind == PERSON and " " in entity:
            bearers[_key(entity.rpartition(" ")[2])] += 1
    return {
        (kind, entity) for kind, entity in entities if kind != PERSON or " " in entity or bearers.get(_key(entity)) != 1
    }
