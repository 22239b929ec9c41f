"""Weibo's markup, which can span spaces and so is handled before a text is split."""

import regex

_CHAIN_LINK = regex.compile(r"//(?:\s?@[\w-]{1,30}\s?[:：]|@[\w-]{1,30})")  # a name has up to 30 characters
_NOISE = regex.compile(r"^\s*(?:转发微博|轉發微博)[。.]?|回[复覆]\s?@[\w-]{1,30}\s?[:：]|\[[a-zA-Z]{0,6}\p{Han}{1,5}\]")
_EMOTICON = regex.compile(r"\[[a-zA-Z]{2,8}\]")
_PAIRED_HASHTAG = regex.compile(r"[#＃](?![\s#＃])([^#＃\n]{1,40})(?<!\s)[#＃]")
_HAN = regex.compile(r"\p{Han}")
_NOT_IN_HASHTAG = regex.compile(r"\[超话\]|[^\p{L}\p{M}\p{N}_]")


def plain_form(text: str) -> str:
    """The writer's own words, with `#话题#` as an ordinary hashtag and without `[emoticons]`.

    A repost chain quotes other posts, which count for themselves. Only a post that adds nothing takes the
    nearest quoted words, and so becomes a copy of that post.
    """
    for part in _CHAIN_LINK.split(_PAIRED_HASHTAG.sub(_single_hashtag, text)):
        own_words = _EMOTICON.sub(" ", _NOISE.sub(" ", part))
        if any(character.isalpha() for character in own_words):
            return own_words
    return ""


def _single_hashtag(pair: regex.Match[str]) -> str:
    return f" #{_NOT_IN_HASHTAG.sub('', pair[1])} " if _HAN.search(pair[1]) or " " not in pair[1] else pair[0]
