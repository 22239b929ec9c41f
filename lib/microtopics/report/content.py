"""What the page's scripts draw, as plain values for JSON. Days count from 1970."""

from datetime import date
from typing import Any

import numpy as np

from microtopics.report.colours import colour
from microtopics.report.data import Grouping, Hashtag, Link, Post, ReportData, Shares, Topic
from microtopics.report.formats import post_text, word_text
from microtopics.report.inert import is_web_address, one_line
from microtopics.report.terms import FACETS
from microtopics.report.volume import Trends, Volume, as_number
from microtopics.text.stop_words import ENGLISH

Json = dict[str, Any]


def page_content(data: ReportData) -> Json:
    """Topics and themes refer to each other by their rows."""
    volume = data.volume if data.volume and data.volume.counts.shape[1] > 1 else None
    trends, rows = volume and data.trends, data.rows
    return {
        "topics": _topics(data, volume, trends),
        "themes": [
            {"id": theme.theme, "name": one_line(theme.name), "size": theme.distinct_posts, "colour": colour(row)}
            for row, theme in enumerate(data.themes)
        ],
        "hashtags": [_hashtag(hashtag, rows) for hashtag in data.hashtags],
        "groupings": [_grouping(grouping) for grouping in data.groupings],
        "calendar": volume and {**volume.span._asdict(), "start": volume.start, "step": volume.step},
        "trends": trends and _trends(trends),
        "undrawn": data.totals.undrawn,
        "mapSource": "meaning" if dict(data.method.weights).get("meaning") else "words",
        "facetNames": FACETS,
        "stopWords": sorted(ENGLISH),
    }


def _topics(data: ReportData, volume: Volume | None, trends: Trends | None) -> list[Json]:
    theme_rows = data.theme_rows
    topics = [
        _topic(topic) | {"theme": theme_rows[topic.theme], "series": volume and _series(volume, row)}
        for row, topic in enumerate(data.topics)
    ]
    if data.topic_map:
        for topic, place, alike in zip(topics, data.topic_map.places.tolist(), data.topic_map.neighbours, strict=False):
            topic |= {"place": place, "alike": alike}
    for row, posts, share, before, is_new in trends.rising if trends else ():
        topics[row] |= {"rise": {"posts": posts, "share": share, "before": before, "isNew": is_new}}
    return topics


def _trends(trends: Trends) -> Json:
    return {"days": trends.days, "earlierDays": trends.earlier_days, "rows": [trend.row for trend in trends.rising]}


def _topic(topic: Topic) -> Json:
    examples = topic.examples

    def counted(shares: list[tuple[str, float]]) -> list[tuple[str, int]]:
        return [(word_text(value), round(share * topic.posts)) for value, share in shares]

    return {
        "id": topic.topic,
        "name": one_line(topic.name),
        "summary": topic.summary and one_line(topic.summary),
        "size": topic.distinct_posts,
        "withCopies": topic.posts,
        "isNew": topic.is_new,
        "borrowed": round(topic.auxiliary_share, 4),
        "facets": {
            facet: [(word_text(term.word), float(f"{term.weight:.2g}"), word_text(term.term)) for term in terms]
            for facet, terms in topic.facets.items()
        },
        "hashtags": counted(examples.hashtags),
        "authors": counted(examples.authors),
        "links": [shown for link in examples.links if (shown := _link(link))],
        "posts": [_post(post) for post in examples.posts + examples.more_posts],
    }


def _post(post: Post) -> Json:
    quoted = {"text": post_text(post), "author": post.author and one_line(post.author), "day": _day(post.day)}
    return quoted | {"link": _link(post.link)} if post.link and post.link.title else quoted


def _link(link: Link) -> Json | None:
    if not is_web_address(link.url):
        return None
    return {"url": link.url, "title": link.title and one_line(link.title), "posts": link.posts}


def _hashtag(hashtag: Hashtag, rows: dict[int, int]) -> Json:
    return {
        "id": word_text(hashtag.hashtag),
        "size": hashtag.posts,
        "series": hashtag.volume and _series(hashtag.volume, 0),
        "sigma": hashtag.sigma and round(hashtag.sigma, 1),
        "fromLinks": hashtag.from_urls,
        "topics": [(rows[topic], posts) for topic, posts in hashtag.topics],
        "days": [(_day(day), posts, list(map(word_text, words))) for day, posts, words in hashtag.days],
    }


def _grouping(grouping: Grouping) -> Json:
    def level(shares: Shares) -> Json:
        ends = {"low": shares.low.round(4).tolist(), "high": shares.high.round(4).tolist()}
        clear = {f"{one},{other}": rows for (one, other), rows in shares.clear.items() if rows}
        return {"posts": shares.posts.tolist(), **ends, "clear": clear}

    return {
        "name": word_text(grouping.name),
        "groups": list(map(one_line, grouping.groups)),
        "topics": level(grouping.topics),
        "themes": level(grouping.themes),
    }


def _series(volume: Volume, row: int) -> Json:
    """Most bins are empty, so a run of them is written as its length, with a minus."""
    counts = volume.counts[row]
    used = np.flatnonzero(counts)
    runs = np.column_stack([1 - np.diff(used, prepend=-1), counts[used]]).ravel()
    return {"start": volume.start, "step": volume.step, "runs": runs[runs != 0].tolist()}


def _day(day: date | None) -> int | None:
    return None if day is None else as_number(day)
