"""Everything that a report shows, as plain records of bounded size."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple

import numpy as np

from microtopics.model.topic_model import History
from microtopics.report.terms import Term
from microtopics.report.topic_map import TopicMap
from microtopics.report.volume import Trends, Volume


class Link(NamedTuple):
    url: str
    title: str | None = None
    posts: int | None = None  # None for the link of a quoted post


class Post(NamedTuple):
    text: str
    author: str | None = None
    day: date | None = None
    link: Link | None = None


@dataclass(frozen=True)
class Examples:
    hashtags: list[tuple[str, float]] = field(default_factory=list)  # with the share of the topic's posts
    links: list[Link] = field(default_factory=list)
    posts: list[Post] = field(default_factory=list)
    sample: int = 0  # how many posts those were chosen from
    authors: list[tuple[str, float]] = field(default_factory=list)  # as `hashtags`
    more_posts: list[Post] = field(default_factory=list)  # from every part of its time, the most typical first


@dataclass(frozen=True)
class Topic:
    topic: int
    name: str
    posts: int
    distinct_posts: int  # its size in every list and picture
    share: float
    auxiliary_share: float
    is_new: bool  # this run added it to an older store
    facets: dict[str, list[Term]]
    examples: Examples
    theme: int = 0
    summary: str | None = None


class Theme(NamedTuple):
    theme: int
    name: str
    distinct_posts: int


class HashtagDay(NamedTuple):
    day: date | None  # None for the posts without a time
    posts: int
    words: list[str]


@dataclass(frozen=True)
class Hashtag:
    hashtag: str
    posts: int
    sigma: float | None
    from_urls: bool
    volume: Volume | None
    days: list[HashtagDay]  # its busiest, each with its own words
    days_used: int
    topics: list[tuple[int, int]] = field(default_factory=list)  # those that use it most, with their posts


class Reply(NamedTuple):
    post: Post
    kept: bool
    reason: str | None = None  # why it was dropped
    depth: int = 0  # 0 answers the head; any other answers the last reply above it that is less deep


@dataclass(frozen=True)
class Thread:
    topic: int | None
    posts: int
    dropped: int
    head: Post
    replies: list[Reply]


@dataclass(frozen=True)
class Threads:
    posts: int = 0
    dropped: int = 0
    examples: list[Thread] = field(default_factory=list)


class Shares(NamedTuple):
    """How groups divide their posts among topics, or among themes. The arrays are groups x topics."""

    posts: np.ndarray
    low: np.ndarray
    high: np.ndarray
    clear: dict[tuple[int, int], list[int]]  # for each pair of groups, the topics in which they clearly differ


class Grouping(NamedTuple):
    name: str  # of a kept column, or "author"
    groups: list[str]  # the largest first
    topics: Shares
    themes: Shares


class Method(NamedTuple):
    """How the store was made."""

    timezone: str = "UTC"
    reading: tuple[str, ...] = ()  # what the run's summary says of its input
    weights: tuple[tuple[str, float], ...] = ()  # by facet
    encoder: str | None = None  # "" for the input's own vectors


@dataclass(frozen=True)
class Totals:
    """Of the whole store."""

    posts: int
    unassigned: dict[str, int]  # by reason
    misfits: int
    undrawn: int  # posts without a day, or with one far from all others


@dataclass(frozen=True)
class ReportData:
    run: int
    finished_at: datetime
    counts: dict[str, int]  # of that run alone
    totals: Totals
    rejects: dict[str, int]  # by reason
    topics: list[Topic]  # the largest first
    volume: Volume | None  # distinct posts, with a row for each of `topics`
    trends: Trends | None
    topic_map: TopicMap | None  # of the first of `topics`
    hashtags: list[Hashtag]
    threads: Threads
    history: History
    themes: list[Theme]  # the largest first
    groupings: list[Grouping]
    method: Method

    @property
    def rows(self) -> dict[int, int]:
        """Each topic's position in `topics`."""
        return {topic.topic: row for row, topic in enumerate(self.topics)}

    @property
    def theme_rows(self) -> dict[int, int]:
        """Each theme's position in `themes`."""
        return {theme.theme: row for row, theme in enumerate(self.themes)}

    @property
    def has_curve(self) -> bool:
        """A corpus of a few posts has no words to hold out."""
        return all(0 < perplexity < np.inf for perplexity in self.history.held_out)
