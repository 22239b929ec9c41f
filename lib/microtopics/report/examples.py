"""Chooses a topic's hashtags, links and typical posts from a sample of its posts."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from microtopics.report.data import Examples, Link, Post
from microtopics.report.terms import Term

_HASHTAGS = 12  # shown on a topic's card; more would crowd it
_LEADING_WORDS = 15  # those that make a post typical; later ones would add little weight
_MOST_OVERLAP = 0.5  # a post that shares half its shingles with a chosen one is a near copy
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
        posts=_distinct(_by_typicality(sample, words[:_LEADING_WORDS]), n),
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
    """Most probabilities are near 1, so posts are also ranked by how many of the leading words they contain."""
    worth = [
        (term.word.casefold(), 1 / (rank + 4)) for rank, term in enumerate(words)
    ]  # the 4 keeps the first from dominating

    def typicality(post: Sampled) -> tuple[float, float]:
        text = _LINKS.sub("", post.text).casefold()
        covered = sum(value for word, value in worth if word in text)
        # Long posts and piles of hashtags contain more words by chance. The 120 keeps very short posts from winning.
        length = len(text.encode()) + 120 + 30 * len(post.hashtags)
        return post.probability * covered / length**0.5, post.probability

    return sorted(sample, key=typicality, reverse=True)


def _distinct(posts: Iterable[Sampled], n: int) -> list[Post]:
    chosen: list[Post] = []
    covered: list[set[bytes]] = []
    for post in posts:
        shingles = _shingles(post)
        if shingles and all(
            len(shingles & other) < _MOST_OVERLAP * min(len(shingles), len(other)) for other in covered
        ):
            covered.append(shingles)
            chosen.append(Post(post.text, post.author, post.day, Link(post.urls[0]) if post.urls else None))
            if len(chosen) == n:
                break
    return chosen


def _shingles(post: Sampled) -> set[bytes]:
    """Shingles of six bytes, which is a short word in English and in Chinese. A post without words gives its links."""
    letters = _NOT_CONTENT.sub("", _LINKS.sub("", post.text).casefold()).encode()
    if not letters:
        return {url.encode() for url in post.urls}
    return {letters[start : start + 6] for start in range(max(1, len(letters) - 5))}
