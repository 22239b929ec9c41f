"""What X's formats share: links, retweets and edit histories."""

import re
from collections.abc import Sequence
from typing import Any

from microtopics.ingest.records import Json, Record, at, unescaped

_RETWEET_MARK = re.compile(r"RT @\w+: ")
_OWN_PAGE = re.compile(r"https?://(?:\w+\.)?(?:twitter|x)\.com/[\w/]+?/status/(\d+)(/(?:photo|video)/\d)?")


def full_text(own: str, original: str | None) -> str:
    """A retweet's text is cut short, so it takes its original's."""
    if original is None:
        return unescaped(own)
    mark = _RETWEET_MARK.match(own)
    return unescaped((mark[0] if mark else "") + original)


def add_links(post: Record, entities: Sequence[Json | None]) -> Record:
    """Expanded links and their cards. Pictures and links to the post itself are left out."""
    urls, short_urls, cards = [], [], []
    for found in entities:
        short_urls += [medium.get("url") for medium in at(found, "media") or ()]
        for link in at(found, "urls") or ():
            target = link.get("unwound_url") or at(link, "unwound", "url") or link.get("expanded_url")
            if not target:
                continue
            if target != link.get("url"):
                short_urls.append(link.get("url"))
            page = _OWN_PAGE.match(target)
            if "media_key" in link or (page and (page[2] or page[1] in (str(post.id), str(post.repost_of)))):
                continue
            card = link.get("unwound") or link
            urls.append(target)
            cards.append((target, card.get("title"), card.get("description")))
    post.urls, post.short_urls, post.cards = urls, short_urls, cards
    return post


def earlier_versions(own_id: Any, history: Sequence[Any] | None) -> list[str]:
    """On X, an edit gets a new, larger id, and lists the ids of all versions."""
    return [str(version) for version in history or () if version != own_id and int(version) < int(own_id)]
