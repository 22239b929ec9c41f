"""The tables that describe topics: their terms in real words, their names, sizes and days."""

from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema

from microtopics import schemas
from microtopics.inference.model import TopicModel
from microtopics.pipeline.work import Work
from microtopics.report.naming import automatic_names
from microtopics.report.terms import commonest_spellings

TERMS_PER_FACET = 30
_WORD_FACETS = ("social", "auxiliary")


def describe(work: Work, given_names: Mapping[int, str | None]) -> None:
    draft, spark = work.draft, work.spark
    if not (draft.changes.keys() & {"post_topics", "words"} or "describe" in work.redo):
        return
    assert work.model is not None
    work.model = spelt(work.model, draft.read("words"))
    days = work.hold(draft.read("post_topics").groupBy("topic", "day").agg(F.count("*").alias("posts")))
    sizes = {row[0]: row[1] for row in days.groupBy("topic").agg(F.sum("posts")).collect()}
    work.counts["stored_posts"], work.counts["unassigned"] = sum(sizes.values()), sizes.pop(None, 0)
    work.counts["topics"] = work.model.topic_count
    work.counts["new_topics"] = 0 if draft.is_first else int((work.model.first_run == work.run).sum())
    terms = topic_terms(work.model)
    draft.replace("topic_terms", spark.createDataFrame(terms).coalesce(1))
    draft.replace("topics", spark.createDataFrame(topics(work.model, terms, sizes, given_names)).coalesce(1))
    share = F.col("posts") / F.sum("posts").over(Window.partitionBy("day"))
    draft.replace("topic_days", days.dropna().withColumn("share", share))


def spelt(model: TopicModel, words: DataFrame) -> TopicModel:
    """The model with the commonest spelling of each of its leading terms, from WORDS."""
    leading = set(model.top_terms(TERMS_PER_FACET)["term"].to_pylist())
    spellings = commonest_spellings(schemas.among(words, "term", leading).toArrow())
    return replace(model, metadata={**model.metadata, "words": spellings})


def topic_terms(model: TopicModel) -> pa.Table:
    terms, spellings = model.top_terms(TERMS_PER_FACET), model.metadata["words"]
    pairs = zip(terms["facet"].to_pylist(), terms["term"].to_pylist(), strict=True)
    words = [spellings.get(term, term) if facet in _WORD_FACETS else term for facet, term in pairs]
    return terms.append_column("word", pa.array(words, pa.string())).select(schemas.TOPIC_TERMS.names)


def topics(
    model: TopicModel, terms: pa.Table, sizes: Mapping[int, int], given_names: Mapping[int, str | None]
) -> pa.Table:
    names, total = automatic_names(terms), max(sum(sizes.values()), 1)
    rows = []
    for topic, first_run, share in zip(model.topic_ids.tolist(), model.first_run, model.auxiliary_share, strict=True):
        automatic = names.get(topic, f"topic {topic}")
        rows.append(
            {
                "topic": topic,
                "name": given_names.get(topic) or automatic,
                "posts": sizes.get(topic, 0),
                "share": sizes.get(topic, 0) / total,
                "auxiliary_share": float(share),
                "first_run": int(first_run),
                "automatic_name": None if given_names.get(topic) == automatic else automatic,
            }
        )
    return pa.Table.from_pylist(rows, to_arrow_schema(schemas.TOPICS)).sort_by("topic")
