"""The report as one HTML file that needs no network."""

import base64
import hashlib
import html
import json
import re
from datetime import date
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from microtopics.report import figures, inert
from microtopics.report.data import Link, Post, ReportData, Topic
from microtopics.report.terms import FACETS
from microtopics.report.volume import as_date

_LONGEST_WORD = 60  # characters, as in the tokenizer; it also bounds entities and hashtags
_ENTITY = re.compile(r"&#?\w+;")


def render_report(data: ReportData) -> str:
    environment = _environment()
    scripts = [get_plotlyjs(), _source("report.js")]
    return environment.get_template("report.html").render(
        data=data,
        rows=data.rows,
        has_volume=figures.has_volume(data),
        has_curve=_shows_curve(data),
        timeline_bins=figures.TIMELINE_BINS,
        policy=_policy(scripts),
        style=Markup(_source("report.css")),
        scripts=map(Markup, scripts),
        content=_embedded(_content(data)),
    )


def notebook_frame(page: str, height: int = 900) -> str:
    """HTML for a notebook's cell, which keeps the report apart from the notebook's styles and scripts."""
    return (
        f'<iframe title="microtopics report" style="width:100%;height:{height:d}px;border:0" '
        f'sandbox="allow-scripts allow-popups allow-popups-to-escape-sandbox" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("microtopics.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number="{:,}".format,
        counted=lambda count, noun, plural="": f"{count:,} {noun if count == 1 else plural or noun + 's'}",
        days=lambda count: "day" if count == 1 else f"{count} days",
        percent=_percent,
        day=_day,
        word=_word,
        colour=figures.colour,
        period=figures.period,
        quoted=_quoted,
    )
    return environment


def _source(name: str) -> str:
    environment = _environment()
    assert environment.loader is not None
    return environment.loader.get_source(environment, name)[0]


def _policy(scripts: list[str]) -> str:
    """No request of any kind, and no script but these. Plotly needs inline styles."""
    digests = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts)
    allowed = " ".join(f"'sha256-{digest}'" for digest in digests)
    return (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )


def _embedded(content: dict[str, Any]) -> Markup:
    """JSON that cannot end its script element, or open a comment in it."""
    return Markup(json.dumps(content, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))


def _content(data: ReportData) -> dict[str, Any]:
    """What the page's script draws."""
    charts = {
        f"hashtag-{index}": figures.volume(hashtag.volume)
        for index, hashtag in enumerate(data.hashtags)
        if hashtag.volume
    }
    volumes = None
    if data.volume and figures.has_volume(data):
        volumes = data.volume.counts.tolist()
        charts["timeline"] = figures.timeline(data.topics, data.volume)
        charts["volume"] = figures.volume(data.volume)
    if data.topic_map:
        charts["map"] = figures.topic_map(data.topics, data.topic_map)
    if _shows_curve(data):
        charts["training"] = figures.training(data.history)
    return {
        "facets": FACETS,
        "topics": [_card(topic) for topic in data.topics],
        "neighbours": data.topic_map.neighbours if data.topic_map else [],
        "volumes": volumes,
        "charts": charts,
    }


def _card(topic: Topic) -> dict[str, Any]:
    examples = topic.examples
    size = topic.distinct_posts
    facts = [f"{size:,} {'post' if size == 1 else 'posts'}", f"{_percent(topic.share)} of all"]
    if topic.posts > size:
        facts.append(f"{topic.posts:,} with copies")
    return {
        "topic": topic.topic,
        "name": inert.one_line(topic.name),
        "facts": " · ".join(facts),
        "borrowed": _percent(topic.auxiliary_share),
        "facets": {
            facet: [(_word(term.word), float(f"{term.weight:.2g}")) for term in terms]
            for facet, terms in topic.facets.items()
        },
        "hashtags": [(f"#{_word(hashtag)}", _percent(share)) for hashtag, share in examples.hashtags],
        "links": [shown for link in examples.links if (shown := _link(link))],
        "posts": [_post(post) for post in examples.posts],
        "sample": examples.sample if examples.sample < topic.posts else None,
    }


def _post(post: Post) -> dict[str, Any]:
    link = _link(post.link) if post.link and post.link.title else None
    return {**_quoted(post), "link": link}


def _quoted(post: Post) -> dict[str, Any]:
    byline = (post.author and inert.one_line(post.author), _day(post.day) if post.day else None)
    # Exports leave "&amp;" in the text. What is decoded here is escaped again where it is shown.
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), post.text)
    return {"text": inert.one_line(text), "by": " · ".join(filter(None, byline))}


def _link(link: Link) -> dict[str, Any] | None:
    if not inert.is_web_address(link.url):
        return None
    return {"url": link.url, "title": link.title and inert.one_line(link.title), "posts": link.posts}


def _word(word: str) -> str:
    return inert.one_line(word[:_LONGEST_WORD])


def _percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.{0 if share >= 0.1 or not share else 1}%}"


def _day(day: date | int) -> str:
    day = day if isinstance(day, date) else as_date(day)
    return f"{day.day} {day:%b} {day.year}"


def _shows_curve(data: ReportData) -> bool:
    """Without rounds it would be one point."""
    return bool(data.history.rounds) and figures.has_curve(data.history)
