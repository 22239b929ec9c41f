"""The tables that describe topics: their terms in real words, their names, sizes and days."""

from collections.abc import Mapping

import pyarrow as pa
from pyspark.sql.pandas.types import to_arrow_schema

from microtopics import schemas
from microtopics.description.sizes import Size, count_days, take_census, topic_days
from microtopics.description.spelling import posts_per_topic, spelt, stored_texts, topic_terms
from microtopics.model.topic_model import TopicModel
from microtopics.report.names import automatic_names
from microtopics.run.work import Work


def describe(work: Work, given_names: Mapping[int, str | None]) -> None:
    draft, spark, model = work.draft, work.spark, work.model
    if not (draft.changes.keys() & {"post_topics", "words"} or "describe" in work.redo):
        return
    assert model is not None
    labels, posts = draft.read("post_topics"), draft.read("posts")
    days = work.hold(count_days(labels, posts, work.first_copies()))
    census = take_census(days)
    work.counts["stored_posts"], work.counts["topics"] = census.posts, model.topic_count
    work.counts["unassigned"], work.counts["misfits"] = census.unassigned, census.misfits
    work.counts["new_topics"] = 0 if draft.is_first else int((model.first_run == work.run).sum())
    pages = draft.read("pages") if "pages" in work.holds else None
    posts_by_topic = {topic: size.posts for topic, size in census.sizes.items()}
    texts = stored_texts(labels, posts, pages, posts_by_topic, posts_per_topic(model))
    work.model = model = spelt(model, draft.read("words"), texts, work.config.text)
    terms = topic_terms(model)
    draft.replace("topic_terms", spark.createDataFrame(terms).coalesce(1))
    draft.replace("topics", spark.createDataFrame(topics(model, terms, census.sizes, given_names)).coalesce(1))
    draft.replace("topic_days", topic_days(days))


def topics(
    model: TopicModel, terms: pa.Table, sizes: Mapping[int, Size], given_names: Mapping[int, str | None]
) -> pa.Table:
    names, total = automatic_names(terms), max(sum(size.distinct_posts for size in sizes.values()), 1)
    rows = []
    for topic, first_run, share in zip(model.topic_ids.tolist(), model.first_run, model.auxiliary_share, strict=True):
        automatic, size = names.get(topic, f"topic {topic}"), sizes.get(topic, Size())
        rows.append(
            {
                "topic": topic,
                "name": given_names.get(topic) or automatic,
                "posts": size.posts,
                "distinct_posts": size.distinct_posts,
                "share": size.distinct_posts / total,
                "auxiliary_share": float(share),
                "first_run": int(first_run),
                "automatic_name": None if given_names.get(topic) == automatic else automatic,
            }
        )
    return pa.Table.from_pylist(rows, to_arrow_schema(schemas.TOPICS)).sort_by("topic")
