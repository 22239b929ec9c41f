"""What the words in a column's name say about it. `inReplyToTweetId` is about a reply, "to", a post and an id."""

import re
from functools import lru_cache

_WORDS = {
    # What the column holds.
    "text": "text body content caption selftext sentence texto texte 内容 正文",
    "summary": "description desc summary",
    "title": "title headline 标题",
    "id": "id uri guid pk cid mid did",
    "name": "name",
    "handle": "screen handle acct login 昵称",
    "time": "date time datetime timestamp ts hour fecha hora datum uhrzeit heure 时间 日期",
    "zone": "timezone zone tz offset",
    "link": "url link permalink href",
    "links": "urls links",
    "language": "lang language",
    "visibility": "visibility",
    "protected": "protected private",
    # Whose it is.
    "post": "post tweet status comment message msg toot skeet item document entry note review submission "
    "weibo 评论 微博",
    "person": "user author account owner sender poster creator from by actor commenter influencer uid "
    "profile writer speaker autor auteur usuario 用户 用户名 作者 评论者 博主 发布人 发布者 账号",
    "parent": "parent replied 父 上级",
    "reply": "reply replies response answer",
    "to": "to",
    "repost": "retweet retweeted repost reposted reblog rt 被转发",
    "thread": "thread conversation root",
    # Which of several it is.
    "created": "created create creation published publish publication pub posted sent taken 发布 发文",
    "edited": "edited edit",
    "full": "full extended",
    "expanded": "expanded unwound resolved final external outbound outlinks",
    "shown": "display nick nickname clean cleaned processed preprocessed rendered html short opening",
    # It describes something else than the post, or only counts.
    "other": "quote quoted mention media photo image picture avatar thumbnail place geo location card flair bio "
    "birth birthday born joined since expires collected collection retrieved scrape scraped crawl crawled harvested "
    "fetched indexed inserted ingested updated modified last count num total length type pinned hashtag "
    "translated translation sentiment label query search keyword alt error",
    # These say nothing.
    "": "a at on of in is has the str string utc gmt iso local unix unixtime epoch ms parsed raw original plain "
    "self code data legacy result results core attributes snippet record value node meta info entities referenced "
    "extra rest top level unique twitter x reddit youtube mastodon bluesky bsky telegram 中文",
}
_TAGS = {word: tag for tag, words in _WORDS.items() for word in words.split()}
# Words that mean something else beside a certain tag. An author's channel is the author, and
# `reply_to_top_id` is no parent.
_BESIDE = {
    "person": {"channel": "", "hash": "id"},
    "links": {"list": ""},
    "link": {"list": "links"},
    "to": {"top": "other"},
}
_KNOWN = re.compile("|".join(sorted((word for word in _TAGS if len(word) > 1), key=len, reverse=True)))
_WORD = re.compile(r"[A-Z]{2,}s?(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_EXPLANATION = re.compile(r"\((?:\w+ ){2,}\w+\)")  # As in "Name (click to view profile)".
UNKNOWN = "unknown"
"""The tag of any other word."""


def words_of(name: str) -> list[str]:
    """Words that are run together, as in `tweetid`, are taken apart if all of them are known."""
    words: list[str] = []
    for word in map(str.casefold, _WORD.findall(_EXPLANATION.sub("", name).replace("(s)", "s"))):
        parts = _KNOWN.findall(word)
        words += parts if "".join(parts) == word else [word]
    return words


@lru_cache(maxsize=4096)  # The files of a folder mostly have the same columns.
def tags_of(name: str) -> frozenset[str]:
    words = words_of(name)
    usual = {word: _TAGS.get(word, _TAGS.get(word.removesuffix("s"), UNKNOWN)) for word in words}
    special = {word: meaning for tag in usual.values() for word, meaning in _BESIDE.get(tag, {}).items()}
    tags = {special.get(word, tag) for word, tag in usual.items()} - {""}
    if "did" in words:  # A decentralised id is always an account's.
        tags |= {"person"}
    if "unique" in words and "person" in tags:  # An account's "unique id" is its handle.
        tags = tags - {"id"} | {"handle"}
    return frozenset(tags)


def names_text(name: str) -> bool:
    """Whether the name alone says that this is what a post says."""
    tags = tags_of(name)
    return tags == {"post"} or ("text" in tags and tags <= {"text", "post", "reply", "full", "shown", UNKNOWN})


def names_comment(name: str) -> bool:
    return not {"comment", "评论"}.isdisjoint(words_of(name))
