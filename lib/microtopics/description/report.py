"""The bounded aggregates that a report is drawn from."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F

from microtopics.description.comparisons import gather_groupings
from microtopics.description.examples import Read, gather_values, with_examples
from microtopics.description.hashtags import gather_hashtags
from microtopics.description.threads import gather_threads
from microtopics.engine.frames import at_once
from microtopics.meaning.space import unit
from microtopics.model import facets
from microtopics.model.themes import with_themes
from microtopics.model.topic_model import TopicModel
from microtopics.report.data import Examples, Method, ReportData, Theme, Topic, Totals
from microtopics.report.terms import leading_terms
from microtopics.report.theme_names import theme_names
from microtopics.report.topic_map import FEWEST_TOPICS, MOST_TOPICS, TopicMap, map_topics
from microtopics.report.volume import (
    COMPARED_DAYS,
    MOST_BINS,
    Span,
    Trends,
    Volume,
    as_date,
    find_trends,
)

# With many topics, each gets a smaller part of these.
_TERMS_IN_ALL, _BINS_IN_ALL = 20_000, 1_500_000
_REASONS = 5


class _Calendar(NamedTuple):
    totals: Totals
    span: Span | None
    step: int
    cells: pa.Table | None  # topic, day, posts


def gather_report(
    read: Read, model: TopicModel, run: int, finished_at: datetime, counts: Mapping[str, int], method: Method
) -> ReportData:
    """`read` gives a table of the store by name. No query reads all posts, or all their labels."""
    model = model.shown()
    jobs: list[Callable[[], Any]] = [
        partial(_topics, read, model, run),
        partial(_calendar, read, model.topic_count),
        partial(gather_values, read),
        partial(gather_threads, read),
        partial(_rejects, read),
    ]
    (topics, themes), calendar, values, threads, rejects = at_once(jobs)
    volume, trends = _courses(calendar, topics)
    rising = [topics[trend.row].topic for trend in trends.rising] if trends else []
    since = as_date(volume.span.last + 1 - trends.days) if volume and trends else None
    jobs = [
        partial(with_examples, read, topics, values, rising, since),
        partial(gather_hashtags, read, {hashtag for listed in values["hashtag"].values() for hashtag in listed}),
        partial(gather_groupings, read, topics, themes),
        partial(_map, model, topics),
    ]
    topics, hashtags, groupings, topic_map = at_once(jobs)
    return ReportData(
        run=run,
        finished_at=finished_at,
        counts=dict(counts),
        totals=calendar.totals,
        rejects=rejects,
        topics=topics,
        volume=volume,
        trends=trends,
        topic_map=topic_map,
        hashtags=hashtags,
        threads=threads,
        history=model.history,
        themes=themes,
        groupings=groupings,
        method=method,
    )


def _topics(read: Read, model: TopicModel, run: int) -> tuple[list[Topic], list[Theme]]:
    table, topic_terms, themes = at_once([read(name).toArrow for name in ("topics", "topic_terms", "themes")])
    theme_of = dict(zip(table["topic"].to_pylist(), table["theme"].to_pylist(), strict=True))
    names = dict(zip(themes["theme"].to_pylist(), themes["name"].to_pylist(), strict=True))
    if not names:  # a store of format 1
        model = with_themes(model, "auto")
        theme_of, names = model.theme_of, theme_names(model, topic_terms)
    terms = leading_terms(topic_terms, min(30, max(6, _TERMS_IN_ALL // model.topic_count)))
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
            theme=theme_of[row["topic"]],
            summary=row.get("summary"),
        )
        for row in table.sort_by([("distinct_posts", "descending"), ("topic", "ascending")]).to_pylist()
    ]
    sizes = Counter[int]()
    for topic in topics:
        sizes[topic.theme] += topic.distinct_posts
    return topics, [Theme(theme, names.get(theme) or f"theme {theme}", size) for theme, size in sizes.most_common()]


def _courses(calendar: _Calendar, topics: list[Topic]) -> tuple[Volume | None, Trends | None]:
    if calendar.span is None or calendar.cells is None:
        return None, None
    ids, days, posts = (column.to_numpy() for column in calendar.cells.columns)
    cells = pc.index_in(ids, pa.array([topic.topic for topic in topics], pa.int32())).to_numpy(), days, posts
    volume = Volume.of(calendar.span, calendar.step, len(topics), *cells)
    last_days = Span(max(calendar.span.first, calendar.span.last + 1 - COMPARED_DAYS), calendar.span.last)
    return volume, find_trends(Volume.of(last_days, 1, len(topics), *cells), volume.counts.sum(axis=1))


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
    step = span.step(min(MOST_BINS, _BINS_IN_ALL // topic_count))
    return _Calendar(totals, span, step, _cells(read, span, step))


def _cells(read: Read, span: Span, step: int) -> pa.Table:
    """Distinct posts per topic and day. But for the last days, a bin's days are gathered on its last one."""
    cells = read("topic_days").selectExpr("topic", "unix_date(day) AS day", "distinct_posts AS posts")
    cells = cells.where(f"day BETWEEN {span.first} AND {span.last}")
    if step > 1:
        cut = span.last - COMPARED_DAYS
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
    """From the topics' meaning, or in a model without that, from their words."""
    columns = {topic: column for column, topic in enumerate(model.topic_ids.tolist())}
    largest = [columns[topic.topic] for topic in topics[:MOST_TOPICS] if topic.posts]
    if len(largest) < FEWEST_TOPICS:
        return None
    if not model.weights.get(facets.MEANING):
        return map_topics(replace(model, counts=model.counts[:, largest]).similarity())
    centres = unit(model.counts[model.rows(facets.MEANING)].T[largest])
    return map_topics((centres @ centres.T).clip(0, 1).astype(np.float64))
