"""Short, distinct names for topics."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import pyarrow as pa

from microtopics.report.inert import shortened
from microtopics.report.phrases import Phrase
from microtopics.report.terms import Term, leading_terms

_CANDIDATES = 12  # terms per facet; enough for a name once repeats are dropped
_WORDS, _MOST_WORDS = 3, 5  # three fit a chart's label; more are added only to make a name unique
_LONGEST_WORD = 28  # so that one long hashtag cannot fill a label
# The posts' own words name a topic best. Entities weigh little, so that a rare one stays out of the name.
_FACET_WEIGHTS = {"social": 1.0, "auxiliary": 0.6, "person": 0.15, "organization": 0.15, "location": 0.15}
_GOOD_PHRASE = 0.38  # as a score; below it, a list of words is the truer name
_STAYING = 0.55  # of the best score; another sample of the same topic seldom moves a phrase by more
_NOT_LETTERS = re.compile(r"[\W_]+")


def automatic_names(
    topic_terms: pa.Table,
    phrases: Mapping[int, Sequence[Phrase]] | None = None,
    earlier: Mapping[int, str] | None = None,
) -> dict[int, str]:
    """A distinct name for each topic that has terms: its best phrase or, without a good one, its leading words.

    An earlier name stays while it is nearly as good as the best.
    """
    phrases, earlier = phrases or {}, earlier or {}
    words = {
        topic: list(islice(_without_repeats(by_merit(facets)), _MOST_WORDS))
        for topic, facets in leading_terms(topic_terms, _CANDIDATES).items()
    }
    offers = [
        (offer, topic) for topic in words for offer in _offers(phrases.get(topic, ()), words[topic], earlier.get(topic))
    ]
    names, taken = {}, set()
    for (_, _, name), topic in sorted(offers):
        if topic not in names and _key(name) not in taken:
            names[topic] = name
            taken.add(_key(name))
    return {topic: names.get(topic) or f"{', '.join(words[topic][:_WORDS])} ({topic})" for topic in words}


def is_list(name: str) -> bool:
    return ", " in name  # no phrase spans a comma


def phrase_merits(facets: Mapping[str, Mapping[str, float]]) -> dict[str, float]:
    """How well each term would name the topic, from its relevance in each facet."""
    merits: dict[str, float] = defaultdict(float)
    for facet, relevances in facets.items():
        for term, relevance in relevances.items():
            merits[term] = max(merits[term], _FACET_WEIGHTS[facet] * math.exp(relevance))
    return dict(merits)


def _offers(phrases: Sequence[Phrase], words: list[str], earlier: str | None) -> Iterator[tuple[int, float, str]]:
    """The names that a topic would take, each behind its rank. Of two topics, the lower rank gets the name."""
    good = [phrase for phrase in phrases if phrase.score >= _GOOD_PHRASE]
    if earlier:
        score = max((phrase.score for phrase in phrases if _key(phrase.text) == _key(earlier)), default=0)
        still_leads = is_list(earlier) and set(earlier.split(", ")) <= set(words)
        if max(score, still_leads * _GOOD_PHRASE) >= _STAYING * (good[0].score if good else _GOOD_PHRASE):
            yield 0, -score, earlier
    yield from ((1, -phrase.score, phrase.text) for phrase in good)
    yield from ((2, length, ", ".join(words[:length])) for length in range(_WORDS, _MOST_WORDS + 1))


def _key(name: str) -> frozenset[str]:
    """Equal for names that a reader could not tell apart, such as "student loan" and "Student Loans"."""
    return frozenset(word.removesuffix("s") or word for word in re.split(r"[,\s-]+", name.casefold()))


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
