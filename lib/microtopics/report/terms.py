"""Each topic's leading terms, in the order that people should read them."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

FACETS = {
    "social": "Words",
    "auxiliary": "Linked pages",
    "person": "People",
    "organization": "Organisations",
    "location": "Places",
}
_COLUMNS = pa.schema(
    {
        "topic": pa.int64(),
        "facet": pa.string(),
        "term": pa.string(),
        "word": pa.string(),
        "weight": pa.float64(),
        "relevance": pa.float64(),
    }
)


class Term(NamedTuple):
    term: str
    word: str
    weight: float


def leading_terms(topic_terms: pa.Table, n: int) -> dict[int, dict[str, list[Term]]]:
    """By topic and facet, the n terms of highest relevance. A facet without terms is left out."""
    ordered = topic_terms.select(_COLUMNS.names).cast(_COLUMNS)
    ordered = ordered.sort_by(
        [("topic", "ascending"), ("facet", "ascending"), ("relevance", "descending"), ("term", "ascending")]
    )
    facet = pc.index_in(ordered["facet"], pa.array(list(FACETS))).fill_null(-1).to_numpy()
    group = ordered["topic"].to_numpy() * (len(FACETS) + 1) + facet
    rows = np.arange(len(group))
    starts = np.maximum.accumulate(np.where(np.diff(group, prepend=group[:1]) != 0, rows, 0))
    chosen = ordered.filter((rows - starts < n) & (facet >= 0))
    found: dict[int, dict[str, list[Term]]] = {}
    for topic, name, term, word, weight, _ in zip(*chosen.to_pydict().values(), strict=True):
        found.setdefault(topic, {}).setdefault(name, []).append(Term(term, word or term, weight))
    return {topic: {name: facets[name] for name in FACETS if name in facets} for topic, facets in found.items()}


def commonest_spellings(words: pa.Table) -> dict[str, str]:
    """Each term's commonest word, from rows like those of `words`. It has capitals if it mostly had them."""
    written: Counter[tuple[str, str]] = Counter()
    in_any_case: Counter[tuple[str, str]] = Counter()
    for term, word, count in zip(*words.select(["term", "word", "count"]).to_pydict().values(), strict=True):
        written[term, word] += count
        in_any_case[term, word.lower()] += count

    def rank(spelling: tuple[str, str]) -> tuple[int, str, int, str]:
        term, word = spelling
        return -in_any_case[term, word.lower()], word.lower(), -written[spelling], word.swapcase()

    return dict(sorted(written, key=rank, reverse=True))  # the last of a term wins
