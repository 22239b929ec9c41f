"""The bounded aggregates that a report is drawn from."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F

from microtopics.description.examples import Read, gather_examples, gather_threads
from microtopics.description.hashtags import gather_hashtags
from microtopics.engine.frames import at_once
from microtopics.model.topic_model import TopicModel
from microtopics.report.data import Examples, ReportData, Topic, Totals
from microtopics.report.terms import leading_terms
from microtopics.report.topic_map import FEWEST_TOPICS, MOST_TOPICS, TopicMap, map_topics
from microtopics.report.volume import EARLIER_WINDOWS, RECENT_DAYS, Span, Volume, find_trends

# With many topics, each gets a smaller part of these.
_TERMS_IN_ALL, _EXAMPLES_IN_ALL, _BINS_IN_ALL = 20_000, 3_000, 600_000
_MOST_BINS = 5_500
_LAST_DAYS = RECENT_DAYS * (1 + EARLIER_WINDOWS)
_REASONS = 5


class _Calendar(NamedTuple):
    totals: Totals
    span: Span | None
    step: int
    cells: pa.Table | None  # topic, day, posts


def gather_report(
    read: Read, model: TopicModel, run: int, finished_at: datetime, counts: Mapping[str, int]
) -> ReportData:
    """`read` gives a table of the store by name."""
    model = model.shown()
    jobs: list[Callable[[], Any]] = [
        partial(_topics, read, model.topic_count, run),
        partial(gather_hashtags, read),
        partial(_calendar, read, model.topic_count),
        partial(gather_threads, read),
        partial(_rejects, read),
    ]
    topics, hashtags, calendar, threads, rejects = at_once(jobs)
    volume = trends = None
    if calendar.span:
        rows = {topic.topic: row for row, topic in enumerate(topics)}
        ids, days, posts = (column.to_numpy() for column in calendar.cells.columns)
        cells = np.array([rows[topic] for topic in ids.tolist()], int), days, posts
        volume = Volume.of(calendar.span, calendar.step, len(topics), *cells)
        last_days = Span(max(calendar.span.first, calendar.span.last + 1 - _LAST_DAYS), calendar.span.last)
        trends = find_trends(Volume.of(last_days, 1, len(topics), *cells), volume.counts.sum(axis=1))
    return ReportData(
        run=run,
        finished_at=finished_at,
        counts=dict(counts),
        totals=calendar.totals,
        rejects=rejects,
        topics=topics,
        volume=volume,
        trends=trends,
        topic_map=_map(model, topics),
        hashtags=hashtags,
        threads=threads,
        history=model.history,
    )


def _topics(read: Read, count: int, run: int) -> list[Topic]:
    table, topic_terms = at_once([read("topics").toArrow, read("topic_terms").toArrow])
    terms = leading_terms(topic_terms, min(30, max(6, _TERMS_IN_ALL // count)))
    topics = [
        Topic(
            topic=row["topic"],
            name=row["name"] or "",
            posts=row["posts"],
            distinct_posts=row["distinct_posts"],
            share=row["share"],
            auxiliary_share=row["auxiliary_share"] or 0.0,
            is_new=row["first_run"] == run > 1,
            facets=terms.get(row["topic"], {}),
            examples=Examples(),
        )
        for row in table.sort_by([("distinct_posts", "descending"), ("topic", "ascending")]).to_pylist()
    ]
    examples = gather_examples(read, topics, min(5, max(1, _EXAMPLES_IN_ALL // count)))
    return [replace(topic, examples=found) for topic, found in zip(topics, examples, strict=True)]


def _calendar(read: Read, topic_count: int) -> _Calendar:
    outcomes = read("topic_counts").selectExpr(
        "posts",
        "unix_date(day) AS day",
        "IF(topic IS NULL, coalesce(reason, 'no reason recorded'), NULL) AS reason",
        "topic IS NOT NULL AND NOT fits AS is_misfit",
    )
    groups = outcomes.groupBy("day", "reason", "is_misfit").agg(F.sum("posts").alias("count")).toArrow()
    dated = groups.filter(groups["day"].is_valid())
    days, posts = dated["day"].to_numpy(), dated["count"].to_numpy()
    span = Span.without_strays(days, posts) if len(days) else None
    total = int(groups["count"].to_numpy().sum())
    by_reason = groups.filter(groups["reason"].is_valid()).group_by("reason").aggregate([("count", "sum")])
    totals = Totals(
        posts=total,
        unassigned=dict(sorted((row["reason"], row["count_sum"]) for row in by_reason.to_pylist())),
        misfits=int(groups.filter(groups["is_misfit"])["count"].to_numpy().sum()),
        undrawn=total - int(posts[(days >= span.first) & (days <= span.last)].sum()) if span else total,
    )
    if span is None:
        return _Calendar(totals, None, 1, None)
    step = span.step(min(_MOST_BINS, _BINS_IN_ALL // topic_count))
    return _Calendar(totals, span, step, _cells(read, span, step))


def _cells(read: Read, span: Span, step: int) -> pa.Table:
    """Distinct posts per topic and day. But for the last days, a bin's days are gathered on its last one."""
    cells = read("topic_days").selectExpr("topic", "unix_date(day) AS day", "distinct_posts AS posts")
    cells = cells.where(f"day BETWEEN {span.first} AND {span.last}")
    if step > 1:
        cut = span.last - _LAST_DAYS
        gathered = f"IF(day > {cut}, day, least({cut}, day + ({span.last} - day) % {step})) AS day"
        cells = cells.groupBy("topic", F.expr(gathered)).agg(F.sum("posts").alias("posts"))
    return cells.toArrow()


def _rejects(read: Read) -> dict[str, int]:
    """The commonest reasons, then all others as one."""
    reasons = read("rejects").selectExpr("left(coalesce(reason, ''), 200) AS reason").rollup("reason").count()
    rows = reasons.orderBy(F.desc("count"), F.asc_nulls_first("reason")).limit(_REASONS + 1).collect()
    found = {row["reason"]: row["count"] for row in rows[1:]}
    if rows and (others := rows[0]["count"] - sum(found.values())):
        found["other reasons"] = others
    return found


def _map(model: TopicModel, topics: list[Topic]) -> TopicMap | None:
    columns = {topic: column for column, topic in enumerate(model.topic_ids.tolist())}
    largest = [columns[topic.topic] for topic in topics[:MOST_TOPICS] if topic.posts]
    if len(largest) < FEWEST_TOPICS:
        return None
    return map_topics(replace(model, counts=model.counts[:, largest]).similarity())
