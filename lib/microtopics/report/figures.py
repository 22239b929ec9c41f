"""Plotly figures as plain dicts, for the charts of a notebook."""

import html
from typing import Any

import numpy as np

from microtopics.model.topic_model import History
from microtopics.report.colours import colour
from microtopics.report.data import Topic
from microtopics.report.inert import one_line, shortened
from microtopics.report.topic_map import TopicMap
from microtopics.report.volume import Volume, as_date

Figure = dict[str, Any]

_COURSES = 12  # topics with a row of their own in the timeline
_INK, _MUTED, _LINE, _REST = "#1c2330", "#5d6878", "#e3e6eb", "#c5ccd6"
_FONT = "Inter, system-ui, sans-serif"
_DAY = 86_400_000  # in milliseconds, the unit of Plotly's date axes
_TIMELINE_BINS, MOST_BARS = 180, 200  # with more, a bar would be only a few pixels wide
_FEWEST_DAYS = 10  # on a time axis; with fewer, two bars would fill the chart
_MOST_SIZES = 40  # bars in the chart of sizes, which is then about a screen high
_ROW_HEIGHT = 26  # pixels; it and the unnamed sizes below are matters of layout only


def _period(volume: Volume) -> str:
    return {1: "day", 7: "week"}.get(volume.step, f"{volume.step // 7} weeks")


def sizes(topics: list[Topic], colours: list[str]) -> Figure:
    shown = topics[:_MOST_SIZES]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": [topic.distinct_posts for topic in shown],
        "y": [_label(topic) for topic in shown],
        "marker": {"color": colours[: len(shown)]},
        "hovertemplate": "%{x:,} distinct posts<extra>%{y}</extra>",
    }
    return _figure(
        [bars],
        height=50 + 24 * len(shown),
        xaxis=_axis(title={"text": "Distinct posts"}, showgrid=True),
        yaxis=_axis(type="category", autorange="reversed"),
    )


def volume(series: Volume, row: int = 0) -> Figure:
    trace = {"x0": as_date(series.start).isoformat(), "dx": series.step * _DAY, "y": series.counts[row].tolist()}
    trace["hovertemplate"] = f"{_when(series)}: %{{y:,}} posts<extra></extra>"
    if series.counts.shape[1] <= MOST_BARS:
        trace |= {"type": "bar", "marker": {"color": colour(row)}, **_covering(series)}
    else:
        trace |= {"type": "scatter", "mode": "lines", "fill": "tozeroy", "line": {"color": colour(row), "width": 1}}
    return _figure([trace], height=160, xaxis=_time_axis(series), yaxis=_count_axis(), hovermode="x")


def timeline(topics: list[Topic], series: Volume) -> Figure:
    """Above, all posts by topic. Below, a row for each large topic, scaled to its own peak."""
    series = series.coarsened(_TIMELINE_BINS)
    counts = series.counts[:_COURSES]
    medians = (counts.cumsum(axis=1) < counts.sum(axis=1, keepdims=True) / 2).sum(axis=1)
    rows = [row for row in np.argsort(medians, kind="stable").tolist() if counts[row].any()]
    rest, floors = series.counts[len(counts) :].sum(axis=0), counts.cumsum(axis=0) - counts
    traces = []
    for rank, row in enumerate(rows):
        posts, look = counts[row], {"name": _label(topics[row]), "meta": row, "marker": _fill(colour(row))}
        heights = np.maximum(0.82 * posts / posts.max(), 0.04).round(3)
        traces.append(_bars(series, posts, posts, floors[row]) | look)
        traces.append(_bars(series, posts, heights, np.full(len(posts), -rank)) | look | {"yaxis": "y2"})
    if rest.any():
        traces.append(_bars(series, rest, rest, counts.sum(axis=0)) | {"name": "Other topics", "marker": _fill(_REST)})
    height = _timeline_height(len(rows))
    split = _ROW_HEIGHT * len(rows) / height
    return _figure(
        traces,
        height=height,
        barmode="overlay",
        xaxis=_time_axis(series) | {"anchor": "y2", "showgrid": True},
        yaxis=_count_axis() | {"domain": [split + 0.04, 1]},
        yaxis2=_axis(
            domain=[0, split],
            range=[1 - len(rows), 1],
            tickvals=[0.35 - rank for rank in range(len(rows))],
            tickfont={"color": _INK, "size": 12},
            ticktext=[_label(topics[row], 34) for row in rows],
            minor={"tick0": 0, "dtick": 1, "showgrid": True, "gridcolor": _LINE},
            ticklabelstandoff=8,
        ),
    )


def topic_map(topics: list[Topic], layout: TopicMap, colours: list[str]) -> Figure:
    """A circle per topic, whose area shows its posts, and lines between the topics most alike."""
    shown, (across, up) = topics[: len(layout.places)], layout.places.T.tolist()
    posts = np.array([topic.distinct_posts for topic in shown])
    diameters = np.maximum(np.clip(500 / len(shown) ** 0.5, 40, 80) * np.sqrt(posts / max(posts[0], 1)), 6).round()
    common = {"type": "scatter", "x": across, "y": up}
    circles = {
        **common,
        "mode": "markers+text",
        "text": [str(topic.topic) for topic in shown],
        "textfont": {"color": _INK, "size": 10 if len(shown) <= 100 else 8},
        "marker": {"size": diameters.tolist(), "color": colours[: len(shown)], "opacity": 0.5},
        "hovertext": [f"{_label(topic)}<br>{topic.distinct_posts:,} distinct posts" for topic in shown],
        "hoverinfo": "text",
    }
    words = {
        **common,
        "mode": "markers+text",
        # An unseen marker sets the distance of the text.
        "marker": {"size": (diameters - 5).tolist(), "opacity": 0},
        "text": [_plain(topic.name.partition(", ")[0], 14) for topic in shown],
        "textposition": "bottom center",
        "textfont": {"color": _INK, "size": 11},
        "hoverinfo": "skip",
    }
    hidden = {"visible": False, "fixedrange": True}
    return _figure(
        [_lines(layout), words, circles],
        height=max(_timeline_height(min(len(shown), _COURSES)), 280 + 3 * len(shown)),
        xaxis={**hidden, "range": [-0.1, 1.1]},
        yaxis={**hidden, "range": [-0.14, 1.1]},
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
    )


def training(history: History) -> Figure:
    room = [0.95 * min(history.held_out), 1.05 * max(history.held_out)]  # so that a flat curve looks flat
    curve = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": ["Start", *(str(number) for number in range(1, len(history.rounds) + 1))],
        "y": [round(perplexity, 2) for perplexity in history.held_out],
        "line": {"color": colour(0)},
        "hovertemplate": "%{y:,.1f}<extra></extra>",
    }
    return _figure(
        [curve],
        height=240,
        xaxis=_axis(type="category", title={"text": "Round"}),
        yaxis=_axis(showgrid=True, range=room, title={"text": "Held-out perplexity", "standoff": 10}),
    )


def _bars(series: Volume, posts: np.ndarray, heights: np.ndarray, floors: np.ndarray) -> dict[str, Any]:
    used = np.flatnonzero(posts)
    return {
        "type": "bar",
        "x": [as_date(series.start + series.step * index).isoformat() for index in used.tolist()],
        "y": heights[used].tolist(),
        "base": floors[used].tolist(),
        **_covering(series),
        "customdata": posts[used].tolist(),
        "hovertemplate": f"%{{fullData.name}}<br>{_when(series)}: %{{customdata:,}} posts<extra></extra>",
    }


def _covering(series: Volume) -> dict[str, float]:
    """Plotly would centre a bar on its first day."""
    return {"offset": 0.05 * series.step * _DAY, "width": 0.9 * series.step * _DAY}


def _fill(shade: str) -> dict[str, Any]:
    return {"color": shade, "line": {"width": 0}}


def _lines(layout: TopicMap) -> dict[str, Any]:
    # Only to the nearest, and between mutual neighbours: a broad topic is a neighbour of all.
    pairs = {
        (min(row, other), max(row, other))
        for row, near in enumerate(layout.neighbours)
        for other in near
        if other == near[0] or row in layout.neighbours[other]
    }
    ends = [end for pair in sorted(pairs) for end in (*pair, None)]  # None breaks the line
    x, y = ([None if end is None else axis[end] for end in ends] for axis in layout.places.T.tolist())
    line = {"color": "#d5dae2", "width": 1}
    return {"type": "scatter", "mode": "lines", "x": x, "y": y, "line": line, "hoverinfo": "skip"}


def _timeline_height(rows: int) -> int:
    return 170 + _ROW_HEIGHT * rows


def _figure(traces: list[dict[str, Any]], **layout: Any) -> Figure:
    shared = {
        "template": {},
        "font": {"family": _FONT, "size": 11, "color": _MUTED},
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "showlegend": False,
        "bargap": 0.12,
        "hoverlabel": {"bgcolor": _INK, "bordercolor": _INK, "font": {"color": "white", "family": _FONT}},
    }
    return {"data": traces, "layout": shared | layout}


def _axis(**more: Any) -> dict[str, Any]:
    return {"automargin": True, "fixedrange": True, "showgrid": False, "zeroline": False, "gridcolor": _LINE} | more


def _count_axis() -> dict[str, Any]:
    return _axis(
        showgrid=True,
        rangemode="tozero",
        autorangeoptions={"include": 3},
        nticks=4,
        tickformat=",~r",
        ticklabelstandoff=4,
    )


def _time_axis(series: Volume) -> dict[str, Any]:
    margin = max(0, _FEWEST_DAYS - series.span.days) / 2
    edges = series.start - margin, series.span.last + 1 + margin
    axis = _axis(type="date", fixedrange=False, range=[edge * _DAY for edge in edges], showline=True, linecolor=_REST)
    if series.span.days <= _FEWEST_DAYS:  # or the ticks could fall on hours
        axis |= {"dtick": 2 * _DAY, "tickformat": "%-d %b"}
    return axis | {"tickangle": 0}


def _when(series: Volume) -> str:
    return ("" if series.step == 1 else f"{_period(series).capitalize()} from ") + "%{x|%-d %b %Y}"


def _label(topic: Topic, width: int = 80) -> str:
    return f"{topic.topic}  {_plain(topic.name, width)}"


def _plain(text: str, width: int) -> str:
    """Plotly reads tags and entities in its labels, and a notebook reads TeX between dollar signs."""
    return html.escape(shortened(one_line(text), width), quote=False).replace("$", "&#36;")
