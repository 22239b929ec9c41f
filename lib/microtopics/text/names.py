"""Named entities: normalising their spellings, learning them from a tagger, and finding them without it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from microtopics.text.matcher import CONTEXTS, Matcher, bare, capitalised_pairs, context_of
from microtopics.text.passages import passages, plain_spelling

PERSON = "person"
LONGEST_NAME = 80  # characters; a longer span is more likely a tagging error than a name

_AROUND_NAME = regex.compile(r"^\W+|^[Tt]he\s+|(?:\s?'\s?[sS])?\W*$")
_DOTTED = regex.compile(r"\b\p{L}\.\p{L}$")
_CONTEXT_DISCOUNT = 0.3  # beside another capitalised word, a spelling is more often part of a longer name
_LEAST_PATTERN_SHARE = 0.6  # with half a pseudo-count against it, one tagged pair is enough, but not one of two


class Name(NamedTuple):
    type: str
    spelling: str


class Tally(NamedTuple):
    """Of `seen` uses of a spelling, the tagger gave it this type in `tagged`.

    Uses beside a capitalised word are counted apart, with a star for that word: "* Lind", "Lind *".
    A tally without an entity is a pattern's, such as "Ada ?" or "? County", and counts different pairs of words.
    """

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


def learn_names(tags: Tags, known: Sequence[Tally] = ()) -> list[Tally]:
    """The known tallies with the new passages counted in. A known name keeps its entity."""
    patterns = _pattern_tallies(tags, [tally for tally in known if not tally.entity])
    return patterns + _name_tallies(tags, [tally for tally in known if tally.entity])


def _pattern_tallies(tags: Tags, known: Sequence[Tally]) -> list[Tally]:
    tagged = Counter({(tally.spelling, tally.type): tally.tagged for tally in known})
    seen = Counter({tally.spelling: tally.seen for tally in known})
    counted = set()
    for passage, names in tags.items():
        for pair, patterns in capitalised_pairs(passage):
            if pair not in counted:
                counted.add(pair)
                seen.update(patterns)
                tagged.update({(fit, name.type) for name in names if name.spelling == pair for fit in patterns})
    return [Tally(pattern, kind, "", count, seen[pattern]) for (pattern, kind), count in sorted(tagged.items())]


def _name_tallies(tags: Tags, known: Sequence[Tally]) -> list[Tally]:
    tagged = Counter({(tally.spelling, tally.type): tally.tagged for tally in known})
    seen = Counter({tally.spelling: tally.seen for tally in known})
    totals = Counter(name for names in tags.values() for name in set(names))
    for tally in known:
        totals[Name(tally.type, bare(tally.spelling))] += tally.tagged
    matcher = Matcher(name.spelling for name in totals)
    for passage, names in tags.items():
        for spelling, start in matcher.find(passage):
            use = context_of(passage, start, start + len(spelling)).format(spelling)
            seen[use] += 1
            tagged.update({(use, name.type) for name in names if name.spelling == spelling})
    entities = {(tally.type, _key(bare(tally.spelling))): tally.entity for tally in known}
    tallies = []
    for kind, spelling in sorted(totals, key=lambda name: (-totals[name], name.spelling.isupper(), name)):
        entity = entities.setdefault((kind, _key(spelling)), spelling)
        uses = (context.format(spelling) for context in CONTEXTS)
        tallies += [Tally(use, kind, entity, tagged[use, kind], seen[use]) for use in uses if seen[use]]
    return tallies


def consistent_uses(tallies: Iterable[Tally], consistency: float) -> dict[str, str]:
    """The type of each spelling in each context where the tagger gives it one with a probability of `consistency`."""
    by_name: dict[Name, dict[str, Tally]] = defaultdict(dict)
    for tally in tallies:
        if tally.entity:
            by_name[Name(tally.type, bare(tally.spelling))][tally.spelling] = tally
    chances = []
    for (kind, spelling), uses in by_name.items():
        overall = sum(tally.tagged for tally in uses.values()) / sum(tally.seen for tally in uses.values())
        for use in (context.format(spelling) for context in CONTEXTS):
            # The overall share is a prior worth one use, which decides for a context that was never seen.
            tagged, seen = (uses[use].tagged, uses[use].seen) if use in uses else (0, 0)
            chance = (tagged + overall * (1 if use == spelling else _CONTEXT_DISCOUNT)) / (seen + 1)
            if chance >= consistency:
                chances.append((chance, use, kind))
    return {use: kind for _, use, kind in sorted(chances)}


class NameFinder:
    """Finds a text's entities: the user's, and the tagger's in passages that it read, or else the learned ones."""

    def __init__(self, tallies: Sequence[Tally], own: Mapping[str, Sequence[str]], consistency: float) -> None:
        self._entities = {(tally.type, _key(bare(tally.spelling))): tally.entity for tally in tallies}
        self._own = {
            spelling: (kind, name)
            for kind, names in own.items()
            for name in map(plain_spelling, names)
            for spelling in (name.upper(), name.replace(" ", ""), name)
            if spelling
        }
        self._types = consistent_uses(tallies, consistency)
        self._own_matcher = Matcher(self._own)
        self._spellings = {bare(tally.spelling) for tally in tallies if tally.entity}
        self._matcher = Matcher(self._spellings)
        self._patterns = {
            tally.spelling: tally.type
            for tally in tallies
            if not tally.entity and tally.tagged >= _LEAST_PATTERN_SHARE * (tally.seen + 0.5)
        }

    def entities(self, text: str, tags: Tags) -> list[tuple[str, str]]:
        """Distinct (type, entity) pairs."""
        found: set[tuple[str, str]] = set()
        for passage in passages(text):
            own = [spelling for spelling, _ in self._own_matcher.find(passage)] if self._own else ()
            found.update(self._own[spelling] for spelling in own)
            for kind, spelling in tags[passage] if passage in tags else self._learned(passage):
                if not any(spelling in overruling for overruling in own):
                    found.add((kind, self._entities.get((kind, _key(spelling)), spelling)))
        return sorted(_without_bare_surnames(found) if len(found) > 1 else found)

    def _learned(self, passage: str) -> list[tuple[str, str]]:
        names = [
            (kind, spelling)
            for spelling, start in self._matcher.find(passage)
            if (kind := self._types.get(context_of(passage, start, start + len(spelling)).format(spelling)))
        ]
        for pair, (by_first, by_last) in capitalised_pairs(passage):
            kind = self._patterns.get(by_first) or self._patterns.get(by_last)
            if kind and pair not in self._spellings and not any(pair in spelling for _, spelling in names):
                names = [name for name in names if name[1] not in pair] + [(kind, pair)]
        return names


def _without_bare_surnames(entities: set[tuple[str, str]]) -> set[tuple[str, str]]:
    """Drops a surname if exactly one full name in the same text ends in it."""
    bearers: dict[str, int] = defaultdict(int)
    for kind, entity in entities:
        if kind == PERSON and " " in entity:
            bearers[_key(entity.rpartition(" ")[2])] += 1
    return {
        (kind, entity) for kind, entity in entities if kind != PERSON or " " in entity or bearers.get(_key(entity)) != 1
    }
