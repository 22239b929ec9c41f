"""Which posts a question is about."""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple, Self

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics.errors import UserError

Day = date | str | None


class Filter(NamedTuple):
    topics: tuple[int, ...] = ()
    authors: tuple[str, ...] = ()
    since: date | None = None
    until: date | None = None

    @classmethod
    def of(
        cls, topics: Iterable[int] | int = (), authors: Iterable[str] | str = (), since: Day = None, until: Day = None
    ) -> Self:
        first, last = _day(since, "--since"), _day(until, "--until")
        if first and last and first > last:
            raise UserError(f"--since {first} is after --until {last}. Exchange them.")
        handles = (name.strip().lstrip("@").lower() for name in ([authors] if isinstance(authors, str) else authors))
        return cls(tuple(map(int, topics if isinstance(topics, Iterable) else [topics])), tuple(handles), first, last)

    def applied(self, posts: DataFrame) -> DataFrame:
        """Both days belong to the period, and a post without a time to none."""
        if self.topics:
            posts = posts.where(F.col("topic").isin(*self.topics))
        if self.authors:
            posts = posts.where(F.lower("author").isin([mark + name for name in self.authors for mark in ("", "@")]))
        if self.since:
            posts = posts.where(F.col("day") >= self.since)
        if self.until:
            posts = posts.where(F.col("day") <= self.until)
        return posts


def _day(given: Day, option: str) -> date | None:
    if not isinstance(given, str):
        return given and date(given.year, given.month, given.day)  # a datetime is a date too
    try:
        return date.fromisoformat(given.strip())
    except ValueError:
        raise UserError(f"{option} {given} is not a day. Write it as 2024-03-31.") from None
