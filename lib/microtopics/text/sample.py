"""Chooses the passages to tag, so that they cover as many names as possible."""

import heapq
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise

import regex

_CAPITALISED_RUN = regex.compile(r"\b\p{Lu}\w*(?: \p{Lu}\w*)*")
_REPEAT_DISCOUNT = 0.25  # tagging a name again checks the tagger's consistency, but tells less than the first time
_FIXED_COST = 60  # the tagger's overhead per passage, in characters; without it the shortest would be favoured


def choose_sample(passages: Sequence[str], size: int) -> list[str]:
    """A lazy greedy cover of capitalised words and pairs, by their worth per character."""
    if len(passages) <= size:
        return list(passages)
    candidates = list(map(_candidates, passages))
    worth = _worth(candidates, Counter(" ".join(passages).split()))

    def entry(index: int) -> tuple[float, int]:
        return -sum(map(worth.__getitem__, candidates[index])) / (len(passages[index]) + _FIXED_COST), index

    queue = sorted(map(entry, range(len(passages))))
    chosen: list[str] = []
    while len(chosen) < size:
        # Worth only falls, so a passage that still leads after an update is the best.
        stale = heapq.heappop(queue)
        if (fresh := entry(stale[1])) > stale and fresh > queue[0]:
            heapq.heappush(queue, fresh)
            continue
        chosen.append(passages[fresh[1]])
        for candidate in candidates[fresh[1]]:
            worth[candidate] *= _REPEAT_DISCOUNT
    return chosen


def _candidates(passage: str) -> tuple[str, ...]:
    runs = [run.split() for run in _CAPITALISED_RUN.findall(passage)]
    pairs = (" ".join(pair) for run in runs for pair in pairwise(run))
    return tuple(dict.fromkeys(chain(*runs, pairs)))


def _worth(candidates: Sequence[Sequence[str]], words: Counter[str]) -> dict[str, float]:
    """Each candidate's uses in other passages, plus 0.1, discounted if it is mostly written in lower case."""
    uses = Counter(chain.from_iterable(candidates))
    return {name: (count - 0.9) * count / (count + words[name.lower()]) for name, count in uses.items()}
