"""Short names for themes, from words that several of their topics use."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from microtopics.model import facets
from microtopics.model.topic_model import TopicModel
from microtopics.report.inert import shortened
from microtopics.report.names import is_list

_WORDS = 3  # they fit a chart's label
_LONGEST_WORD = 28  # so that one long hashtag cannot fill a label
_LONGEST_PHRASE = 20  # characters; three still fit two lines of a card
_EXCLUSIVITY = 4  # the power of the theme's share of a word's uses; a lower one lets in "day" and "first"
_MARKED = 0.2  # the weight of a hashtag or a mention, which seldom names more than one topic
_SAME_STEM = 4  # bytes; two words that begin alike for this long, such as "vote" and "voters", say one thing


def theme_names(model: TopicModel, topic_terms: pa.Table) -> dict[int, str]:
    """A name for each theme that has terms, such as "energy, climate and gas"."""
    theme_of = model.theme_of
    words = _spellings(topic_terms, theme_of)
    themes = np.array([theme_of[topic] for topic in model.topic_ids.tolist()])
    totals = model.counts[facets.within(model.vocabulary, facets.CONTENT)].sum(axis=0, dtype=np.float64) + 1e-9
    topic_names = model.metadata.get("names", {})
    names: dict[int, str] = {}
    for theme, spelt in sorted(words.items()):
        counts, own = model.counts[facets.rows_of(pa.array(spelt), model.vocabulary)], themes == theme
        inside = counts[:, own].sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True)
        merits = np.sqrt(counts[:, own] / totals[own]) * inside**_EXCLUSIVITY
        phrases = [topic_names.get(str(topic), "") for topic in model.topic_ids[own].tolist()]
        *others, last = _chosen(list(spelt.values()), merits, model.sizes[own] + 1, phrases)
        name = f"{', '.join(others)} and {last}" if others else last
        names[theme] = f"{name} ({theme})" if name in names.values() else name
    return names


def _spellings(topic_terms: pa.Table, theme_of: Mapping[int, int]) -> dict[int, dict[str, str]]:
    """By theme and key of the vocabulary, the spelling in the topic where the term weighs most."""
    words: dict[int, dict[str, str]] = defaultdict(dict)
    rows = topic_terms.sort_by([("term", "ascending"), ("weight", "ascending")])
    for topic, facet, term, word in zip(
        *rows.select(["topic", "facet", "term", "word"]).to_pydict().values(), strict=True
    ):
        words[theme_of[topic]][facets.NAMED[facet] + term] = word
    return words


def _chosen(words: list[str], merits: np.ndarray, sizes: np.ndarray, phrases: list[str]) -> list[str]:
    """`merits` is words x topics. Each word is chosen for the topics that the earlier ones say least about."""
    merits[[word[0] in "#@" for word in words]] *= _MARKED
    chosen: list[str] = []
    covered, is_free = np.zeros(len(sizes)), np.ones(len(words), bool)
    while len(chosen) < _WORDS and is_free.any():
        # The root makes a word of many topics worth more than one that fills a single topic.
        gains = (np.sqrt(covered + merits) - np.sqrt(covered)) @ sizes
        best = np.where(is_free, gains.round(2), -1).argmax()
        part = _in_context(words[best], phrases[(merits[best] * sizes).argmax()])
        chosen.append(shortened(part, _LONGEST_WORD))
        covered += merits[best]
        said = set(map(_stem, [words[best], *part.split()]))
        is_free &= [_stem(word) not in said for word in words]
    return chosen


def _in_context(word: str, name: str) -> str:
    """`name` is that of the topic that uses the word most, and may complete it: "small businesses" for "small"."""
    is_short_phrase = len(name) <= _LONGEST_PHRASE and not is_list(name) and " and " not in name
    return name if is_short_phrase and word.casefold() in name.casefold().split() else word


def _stem(word: str) -> bytes:
    return word.casefold().lstrip("#@").encode()[:_SAME_STEM]
