"""Numbers, days and quoted posts as the page writes them."""

import html
import re
from datetime import date
from functools import lru_cache

from microtopics.report.data import Post
from microtopics.report.inert import one_line

_LONGEST_WORD = 60  # characters, as in the tokenizer; it also bounds entities, hashtags and groups
_ENTITY = re.compile(r"&#?\w+;")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def day_text(day: date) -> str:
    return f"{day.day} {day:%b} {day.year}"


@lru_cache(maxsize=50_000)  # most words stand in many lists
def word_text(word: str) -> str:
    return one_line(word[:_LONGEST_WORD])


def post_text(post: Post) -> str:
    """Exports leave "&amp;" in the text. What is decoded here is escaped again where it is shown."""
    return one_line(_ENTITY.sub(lambda entity: html.unescape(entity[0]), post.text))
