"""The report's charts as Plotly figures, to show in a notebook, restyle or save."""

from plotly.graph_objects import Figure

from microtopics.errors import UserError
from microtopics.report import figures
from microtopics.report.colours import colour
from microtopics.report.data import ReportData
from microtopics.report.volume import Volume

_NAMED = 10  # hashtags, in an error


def sizes_chart(data: ReportData) -> Figure:
    """The largest topics, by distinct posts, coloured by theme."""
    return Figure(figures.sizes(data.topics, _theme_colours(data)))


def timeline_chart(data: ReportData) -> Figure:
    """All posts over time by topic, and the course of each large topic."""
    return Figure(figures.timeline(data.topics, _volume(data)))


def map_chart(data: ReportData) -> Figure:
    """The topics on a plane, with alike ones near each other, coloured by theme."""
    if data.topic_map is None:
        raise UserError("A map needs at least three topics. Train again with a higher --topics.")
    return Figure(figures.topic_map(data.topics, data.topic_map, _theme_colours(data)))


def topic_chart(data: ReportData, topic: int) -> Figure:
    """One topic's posts over time."""
    if topic not in data.rows:
        raise UserError(f"There is no topic {topic!r}. The table `topics` lists them.")
    return Figure(figures.volume(_volume(data), data.rows[topic]))


def hashtag_chart(data: ReportData, hashtag: str) -> Figure:
    """The posts over time of one of the most used hashtags."""
    volumes = {found.hashtag: found.volume for found in data.hashtags if found.volume}
    volume = volumes.get(hashtag.removeprefix("#").lower())
    if volume is None:
        raise UserError(
            f"The report has no chart of {hashtag!r}, only of the most used hashtags, such as: "
            f"{', '.join(list(volumes)[:_NAMED]) or 'none here'}. The table `hashtag_days` has them all."
        )
    return Figure(figures.volume(volume.coarsened(figures.MOST_BARS)))


def training_chart(data: ReportData) -> Figure:
    """The perplexity of held-out words after each round."""
    if not data.has_curve:
        raise UserError("Training held out no words, so there is no curve. It needs more posts.")
    return Figure(figures.training(data.history))


def _volume(data: ReportData) -> Volume:
    if data.volume is None:
        raise UserError("The posts have no times. Give the input a column created_at.")
    return data.volume


def _theme_colours(data: ReportData) -> list[str]:
    rows = data.theme_rows
    return [colour(rows[topic.theme]) for topic in data.topics]
