"""Topics in their posts' own words: a name, and a word for each stem.

One topic's "conserv" is conservation, and another's conservative.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from microtopics import schemas
from microtopics.engine.frames import at_once
from microtopics.engine.lookups import among
from microtopics.model.topic_model import TopicModel
from microtopics.report.names import automatic_names, is_list, phrase_merits
from microtopics.report.phrases import Phrase, ranked_phrases, read_wording
from microtopics.report.terms import commonest_spellings
from microtopics.text.analyzer import analyzer_for
from microtopics.text.settings import TextSettings

TERMS_PER_FACET = 30
_WORD_FACETS = ("social", "auxiliary")
_POSTS_PER_TOPIC = 1_000  # enough distinct texts, even if half are copies
_POSTS_IN_ALL = 200_000  # the driver reads the sample, in a few seconds
POSTS_PER_PAGE = 20  # a page is cut at the length of about so many posts, so the two have an equal say
_LONGEST_TEXT = 2_000
_TEXTS_READ = 500  # of a topic's sample. They have a leading term some five times, and a naming phrase ten.
_Relevances = dict[int, dict[str, dict[str, float]]]  # by topic, facet and term


class Spelt(NamedTuple):
    model: TopicModel
    """With the spellings and the names in its metadata."""
    terms: pa.Table
    """TOPIC_TERMS."""


def posts_per_topic(model: TopicModel) -> int:
    """The size of each topic's sample."""
    return max(POSTS_PER_PAGE, min(_POSTS_PER_TOPIC, _POSTS_IN_ALL // model.topic_count))


def spelt(
    model: TopicModel, words: DataFrame, texts: DataFrame, settings: TextSettings, emptied: Collection[int] = ()
) -> Spelt:
    """Spellings of the leading terms, the commonest in WORDS and a topic's own where it differs, and topics' names.

    `texts` is a bounded sample, with `topic` and `text`. A topic without texts keeps its spellings and its name, as
    far as WORDS still has them, unless it is among `emptied`.
    """
    leading, earlier, earlier_words = model.top_terms(TERMS_PER_FACET), names_of(model), model.metadata.get("words", {})
    wanted = among(words, "term", {*leading["term"].to_pylist(), *earlier_words})
    known, sample = at_once(frame.toArrow for frame in (wanted, _cut(texts)))
    relevances, samples = _relevances(leading), _by_topic(sample)
    seen = {topic: pa.table(analyzer_for(settings).spellings(own)) for topic, own in samples.items()}
    model = replace(model, metadata=model.metadata | _spellings(model, relevances, known, seen))
    phrases = _phrases(samples, seen, relevances)
    lost = earlier_words.keys() - set(known["term"].to_pylist())
    lost |= {earlier_words[term].lower() for term in lost}
    for topic in earlier.keys() - {*samples, *emptied}:
        if not is_list(earlier[topic]) and not any(word in earlier[topic].lower() for word in lost):
            phrases[topic] = [Phrase(earlier[topic], math.inf)]
    table = _with_words(model, leading)
    names = {str(topic): name for topic, name in automatic_names(table, phrases, earlier).items()}
    return Spelt(replace(model, metadata=model.metadata | {"names": names}), table)


def names_of(model: TopicModel) -> dict[int, str]:
    """The automatic name of each topic that has been spelt. A model of format 1 has none."""
    return {int(topic): name for topic, name in model.metadata.get("names", {}).items()}


def topic_terms(model: TopicModel) -> pa.Table:
    """TOPIC_TERMS of a model that has been spelt."""
    return _with_words(model, model.top_terms(TERMS_PER_FACET))


def _with_words(model: TopicModel, terms: pa.Table) -> pa.Table:
    """A model of format 1 has no topic's own words."""
    usual, own = model.metadata["words"], model.metadata.get("topic_words", {})

    def word(topic: int, facet: str, term: str) -> str:
        return (own.get(str(topic), {}).get(term) or usual.get(term, term)) if facet in _WORD_FACETS else term

    words = map(word, *terms.select(["topic", "facet", "term"]).to_pydict().values())
    return terms.append_column("word", pa.array(words, pa.string())).select(schemas.TOPIC_TERMS.names)


def _spellings(
    model: TopicModel, relevances: _Relevances, known: pa.Table, seen: Mapping[int, pa.Table]
) -> dict[str, Any]:
    """The two entries of the metadata. `known` is a part of WORDS, and `seen` has such rows for each topic's texts."""

    def commonest(words: pa.Table, wanted: set[str]) -> dict[str, str]:
        return commonest_spellings(words.filter(pc.is_in(words["term"], pa.array(wanted, pa.string()))))

    terms = {topic: set().union(*facets.values()) for topic, facets in relevances.items()}
    usual, own = commonest(known, set().union(*terms.values())), {}
    pairs = set(zip(known["term"].to_pylist(), known["word"].to_pylist(), strict=True))
    for topic, leading in terms.items():
        key = str(topic)  # JSON has no numbers as keys
        if topic in seen:
            found = commonest(seen[topic], leading)
        else:
            found = dict(pairs.intersection(model.metadata.get("topic_words", {}).get(key, {}).items()))
        own[key] = {term: found[term] for term in sorted(leading & found.keys()) if found[term] != usual.get(term)}
    return {"words": usual, "topic_words": own}


def _cut(texts: DataFrame) -> DataFrame:
    # The analyzer drops the half word before an ellipsis.
    cut = f"IF(length(text) > {_LONGEST_TEXT}, left(text, {_LONGEST_TEXT}) || '…', text) AS text"
    return texts.selectExpr("topic", cut, "xxhash64(text) AS lot")


def _by_topic(sample: pa.Table) -> dict[int, pa.Array]:
    """Some of each topic's distinct texts, in a random order that they alone decide."""
    sample = sample.drop_null().sort_by([("topic", "ascending"), ("lot", "ascending")])
    topics, starts, sizes = np.unique(sample["topic"], return_index=True, return_counts=True)
    return {
        int(topic): sample["text"].slice(*part).unique()[:_TEXTS_READ]
        for topic, *part in zip(topics, starts, sizes, strict=True)
    }


def _relevances(leading: pa.Table) -> _Relevances:
    found: _Relevances = defaultdict(lambda: defaultdict(dict))
    for topic, facet, term, relevance in zip(
        *leading.select(["topic", "facet", "term", "relevance"]).to_pydict().values(), strict=True
    ):
        found[topic][facet][term] = round(relevance, 3)  # so that the order of a sum changes no name
    return found


def _phrases(
    samples: Mapping[int, pa.Array], seen: Mapping[int, pa.Table], relevances: _Relevances
) -> dict[int, list[Phrase]]:
    parts = {topic: texts for topic, texts in samples.items() if topic in relevances}
    if not parts:
        return {}
    wording = read_wording(pa.chunked_array(parts.values()), pa.concat_tables(seen.values()))
    bounds = pairwise([0, *accumulate(map(len, parts.values()))])
    return {
        topic: ranked_phrases(wording.of_texts(*ends), phrase_merits(relevances[topic]))
        for topic, ends in zip(parts, bounds, strict=True)
    }
