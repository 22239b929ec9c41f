"""The words that stand for stems. One topic's "conserv" is conservation, and another's conservative."""

from collections import defaultdict
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from microtopics import schemas
from microtopics.engine.lookups import among
from microtopics.model.topic_model import TopicModel
from microtopics.report.terms import commonest_spellings
from microtopics.text.analyzer import Analyzer
from microtopics.text.settings import TextSettings

TERMS_PER_FACET = 30
_WORD_FACETS = ("social", "auxiliary")
# A leading term is in about one of a hundred of its topic's posts, so this many show it some ten times.
_POSTS_PER_TOPIC = 1_000
_POSTS_IN_ALL = 200_000  # the driver reads the sample, in a few seconds
POSTS_PER_PAGE = 20  # a page is cut at the length of about so many posts, so the two have an equal say
_LONGEST_TEXT = 2_000


def posts_per_topic(model: TopicModel) -> int:
    """The size of each topic's sample."""
    return max(POSTS_PER_PAGE, min(_POSTS_PER_TOPIC, _POSTS_IN_ALL // model.topic_count))


def spelt(model: TopicModel, words: DataFrame, texts: DataFrame, settings: TextSettings) -> TopicModel:
    """The model with spellings of its leading terms: the commonest in WORDS, and a topic's own where it differs.

    `texts` is a bounded sample, with `topic` and `text`.
    """
    leading = model.top_terms(TERMS_PER_FACET)
    usual = commonest_spellings(among(words, "term", set(leading["term"].to_pylist())).toArrow())
    # The analyzer drops the half word before an ellipsis.
    cut = f"IF(length(text) > {_LONGEST_TEXT}, left(text, {_LONGEST_TEXT}) || '…', text) AS text"
    sample, analyzer = texts.selectExpr("topic", cut).toArrow(), Analyzer(settings)
    own: dict[str, dict[str, str]] = defaultdict(dict)
    for topic in model.topic_ids.tolist():
        seen = pa.table(analyzer.spellings(sample.filter(pc.field("topic") == topic)["text"]))
        wanted = leading.filter(pc.field("topic") == topic)["term"]
        for term, word in commonest_spellings(seen.filter(pc.is_in(seen["term"], wanted))).items():
            if word != usual.get(term):
                own[str(topic)][term] = word  # JSON has no numbers as keys
    return replace(model, metadata={**model.metadata, "words": usual, "topic_words": dict(own)})


def topic_terms(model: TopicModel) -> pa.Table:
    """TOPIC_TERMS of a model that has been spelt. One of format 1 has no topic's own words."""
    terms, usual, own = model.top_terms(TERMS_PER_FACET), model.metadata["words"], model.metadata.get("topic_words", {})

    def word(topic: int, facet: str, term: str) -> str:
        return (own.get(str(topic), {}).get(term) or usual.get(term, term)) if facet in _WORD_FACETS else term

    words = map(word, *terms.select(["topic", "facet", "term"]).to_pydict().values())
    return terms.append_column("word", pa.array(words, pa.string())).select(schemas.TOPIC_TERMS.names)
