"""Chooses a topic's typical posts from a sample of its posts."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from microtopics.report.data import Examples, Link, Post
from microtopics.report.terms import Term

_LEADING_WORDS = 15  # those that make a post typical; later ones would add little weight
_MOST_OVERLAP = 0.5  # a post that shares half its shingles with a chosen one is a near copy
_LINKS = re.compile(r"https?://\S+")
_NOT_CONTENT = re.compile(r"^rt\b|@\w+|[\W_]+")


class Sampled(NamedTuple):
    text: str
    author: str | None
    day: date | None
    hashtags: int
    url: str | None
    probability: float

    @property
    def post(self) -> Post:
        return Post(self.text, self.author, self.day, Link(self.url) if self.url else None)


def typical_posts(ranked: Iterable[Sampled], n: int) -> list[Post]:
    """The first n that are no near copies of each other."""
    chosen: list[Post] = []
    covered: list[set[bytes]] = []
    for post in ranked:
        shingles = _shingles(post)
        if shingles and all(
            len(shingles & other) < _MOST_OVERLAP * min(len(shingles), len(other)) for other in covered
        ):
            covered.append(shingles)
            chosen.append(post.post)
            if len(chosen) == n:
                break
    return chosen


def posts_over_time(ranked: Sequence[Sampled], n: int) -> list[Post]:
    """The first of each of n periods that have equally many posts, so that a peak gets several."""
    in_time = sorted(range(len(ranked)), key=lambda rank: (ranked[rank].day or date.min, rank % n))
    parts = min(n, len(ranked))
    firsts = (min(in_time[part * len(ranked) // parts : (part + 1) * len(ranked) // parts]) for part in range(parts))
    return [ranked[rank].post for rank in sorted(firsts)]


def with_pages(examples: Examples, pages: Mapping[str, Link], n: int) -> Examples:
    """The links with their titles. Of links that are shared equally often, those with a title come first."""

    def titled(posts: list[Post]) -> list[Post]:
        return [post._replace(link=post.link and pages.get(post.link.url)) for post in posts]

    links = [pages.get(link.url, link)._replace(posts=link.posts) for link in examples.links]
    links.sort(key=lambda link: (-(link.posts or 0), not link.title))
    return replace(examples, links=links[:n], posts=titled(examples.posts), more_posts=titled(examples.more_posts))


def commonest_first(words: Sequence[Term], posts: Sequence[Sampled]) -> list[Term]:
    """The topic's words as these posts use them. A rise may be about something else than the topic's usual."""
    texts = [post.text.casefold() for post in posts]
    return sorted(words, key=lambda term: -sum(term.word.casefold() in text for text in texts))


def by_typicality(sample: Sequence[Sampled], words: Sequence[Term]) -> list[Sampled]:
    """Most probabilities are near 1, so posts are also ranked by how many of the leading words they contain."""
    worth = [
        (term.word.casefold(), 1 / (rank + 4)) for rank, term in enumerate(words[:_LEADING_WORDS])
    ]  # the 4 keeps the first from dominating

    def typicality(post: Sampled) -> tuple[float, float]:
        text = _LINKS.sub("", post.text).casefold()
        covered = sum([value for word, value in worth if word in text])
        # Long posts and piles of hashtags contain more words by chance. The 120 keeps very short posts from winning.
        length = len(text.encode()) + 120 + 30 * post.hashtags
        return post.probability * covered / length**0.5, post.probability

    return sorted(sample, key=typicality, reverse=True)


def _shingles(post: Sampled) -> set[bytes]:
    """Shingles of six bytes, which is a short word in English and in Chinese. A post without words gives its link."""
    letters = _NOT_CONTENT.sub("", _LINKS.sub("", post.text).casefold()).encode()
    if not letters:
        return {post.url.encode()} if post.url else set()
    return {letters[start : start + 6] for start in range(max(1, len(letters) - 5))}
