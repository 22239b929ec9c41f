"""From a sample of a topic's posts: its hashtags, its links, and a few posts that speak for it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from microtopics.report.data import Examples, Link, Post
from microtopics.report.terms import Term

_HASHTAGS = 12
_TELLING_WORDS = 15
_MOST_OVERLAP = 0.5
_LINKS = re.compile(r"https?://\S+")
_NOT_CONTENT = re.compile(r"^rt\b|@\w+|[\W_]+")


class Sampled(NamedTuple):
    text: str
    author: str | None
    day: date | None
    hashtags: list[str]
    urls: list[str]
    probability: float


def choose_examples(
    sample: Sequence[Sampled], words: Sequence[Term], shared: Mapping[str, int] | None, n: int
) -> Examples:
    """`shared` has links' exact counts, and is None where the sample holds all the topic's posts."""
    hashtags = _commonest(Counter(hashtag for post in sample for hashtag in post.hashtags), _HASHTAGS)
    seen = Counter(url for post in sample for url in post.urls)
    exact = seen if shared is None else shared
    links = [Link(url, posts=count) for url, count in _commonest(exact, 2 * n)]
    links += [Link(url) for url, _ in _commonest(seen, n) if url not in exact]
    return Examples(
        hashtags=[(hashtag, count / len(sample)) for hashtag, count in hashtags],
        links=links[: 2 * n],  # some will prove to be one page
        posts=_distinct(_by_typicality(sample, words[:_TELLING_WORDS]), n),
        sample=len(sample),
    )


def with_pages(examples: Examples, pages: Mapping[str, Link], n: int) -> Examples:
    """The links with their titles, and those that redirect to one page as one."""
    merged: dict[str, Link] = {}
    for link in examples.links:
        page = pages.get(link.url, link)
        known = merged.setdefault(page.url, page._replace(posts=None))
        merged[page.url] = known._replace(posts=(known.posts or 0) + (link.posts or 0) or None)
    links = sorted(merged.values(), key=lambda link: (-(link.posts or 0), not link.title))
    posts = [post._replace(link=post.link and pages.get(post.link.url, post.link)) for post in examples.posts]
    return Examples(examples.hashtags, links[:n], posts, examples.sample)


def _commonest(counts: Mapping[str, int], n: int) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:n]


def _by_typicality(sample: Sequence[Sampled], words: Sequence[Term]) -> list[Sampled]:
    """Probabilities crowd near 1, so they count together with how much a post says of the leading words."""
    worth = [(term.word.casefold(), 1 / (rank + 4)) for rank, term in enumerate(words)]

    def typicality(post: Sampled) -> tuple[float, float]:
        text = _LINKS.sub("", post.text).casefold()
        said = sum(value for word, value in worth if word in text)
        # Length says more words by chance, and so does a pile of hashtags.
        padding = len(text.encode()) + 120 + 30 * len(post.hashtags)
        return post.probability * said / padding**0.5, post.probability

    return sorted(sample, key=typicality, reverse=True)


def _distinct(posts: Iterable[Sampled], n: int) -> list[Post]:
    chosen: list[Post] = []
    said: list[set[bytes]] = []
    for post in posts:
        pieces = _pieces(post)
        if pieces and all(len(pieces & other) < _MOST_OVERLAP * min(len(pieces), len(other)) for other in said):
            said.append(pieces)
            chosen.append(Post(post.text, post.author, post.day, Link(post.urls[0]) if post.urls else None))
            if len(chosen) == n:
                break
    return chosen


def _pieces(post: Sampled) -> set[bytes]:
    """Runs of six bytes: a short word in English and in Chinese. A post without words is its links."""
    letters = _NOT_CONTENT.sub("", _LINKS.sub("", post.text).casefold()).encode()
    if not letters:
        return {url.encode() for url in post.urls}
    return {letters[start : start + 6] for start in range(max(1, len(letters) - 5))}
