"""Short, distinct names for topics."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from microtopics.report.inert import shortened
from microtopics.report.terms import Term, leading_terms

_CANDIDATES = 12  # terms per facet; enough for a name once repeats are dropped
_WORDS, _MOST_WORDS = 3, 5  # three fit a chart's label; more are added only to make a name unique
_LONGEST_WORD = 28  # so that one long hashtag cannot fill a label
# The posts' own words name a topic best. Entities weigh little, so that a rare one stays out of the name.
_FACET_WEIGHTS = {"social": 1.0, "auxiliary": 0.6, "person": 0.15, "organization": 0.15, "location": 0.15}
_NOT_LETTERS = re.compile(r"[\W_]+")


def automatic_names(topic_terms: pa.Table) -> dict[int, str]:
    """A name for each topic that has terms. No two names consist of the same words."""
    names, taken = {}, set()
    for topic, facets in leading_terms(topic_terms, _CANDIDATES).items():
        words = list(islice(_without_repeats(by_merit(facets)), _MOST_WORDS))
        options = [words[:length] for length in range(_WORDS, _MOST_WORDS + 1)]
        chosen = next((option for option in options if frozenset(option) not in taken), None)
        names[topic] = ", ".join(chosen) if chosen else f"{', '.join(options[0])} ({topic})"
        taken.add(frozenset(chosen or ()))
    return names


def by_merit(facets: dict[str, list[Term]]) -> list[Term]:
    """The terms of all facets in one order, with mentions last."""
    scores: dict[str, float] = defaultdict(float)
    terms: dict[str, Term] = {}
    for facet, ranked in facets.items():
        heaviest = max(term.weight for term in ranked) or 1
        for rank, term in enumerate(ranked, 1):
            key = term.word.casefold()
            scores[key] += _FACET_WEIGHTS[facet] * (term.weight / heaviest) ** 0.5 / (rank + 1)
            terms[key] = term  # entities come last, so their capitalisation wins
    return [terms[key] for key in sorted(terms, key=lambda key: (key.startswith("@"), -scores[key]))]


def _without_repeats(terms: list[Term]) -> Iterator[str]:
    """At most one hashtag and one mention, and no word that repeats an earlier one."""
    chosen: list[Term] = []
    for term in terms:
        mark = term.word[0]
        if mark in "#@" and any(other.word[0] == mark for other in chosen):
            continue
        if not any(_repeats(term, other) or _repeats(other, term) for other in chosen):
            chosen.append(term)
            yield shortened(term.word, _LONGEST_WORD)


def _repeats(part: Term, whole: Term) -> bool:
    stem, word, other = (_NOT_LETTERS.sub("", text.casefold()) for text in (part.term, part.word, whole.word))
    # Three Latin letters are inside many words by chance; two Chinese ones are not.
    is_long = len(stem.encode()) > 3
    if whole.word.isascii() and whole.word.isalpha():  # a plain word: "train" does not repeat "rain"
        return word == other or (is_long and other.startswith((stem, word)))
    return word == other or (is_long and (stem in other or word in other))
