"""Everything that a report shows, as plain records of bounded size."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple

from microtopics.model.topic_model import History
from microtopics.report.terms import Term
from microtopics.report.topic_map import TopicMap
from microtopics.report.volume import Trends, Volume


class Link(NamedTuple):
    url: str
    title: str | None = None
    posts: int | None = None  # None where only a sample was counted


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
    sample: int = 0  # how many posts these were chosen from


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


class HashtagDay(NamedTuple):
    day: date | None  # None for terms that were scored without time
    posts: int
    words: list[str]


@dataclass(frozen=True)
class Hashtag:
    hashtag: str
    posts: int
    sigma: float | None
    from_urls: bool
    volume: Volume | None
    days: list[HashtagDay]
    days_used: int


class Reply(NamedTuple):
    post: Post
    kept: bool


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

    @property
    def rows(self) -> dict[int, int]:
        """Each topic's position in `topics`."""
        return {topic.topic: row for row, topic in enumerate(self.topics)}
