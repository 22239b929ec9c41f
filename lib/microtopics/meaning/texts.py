"""What an encoder reads of a post."""

import pyarrow as pa
import pyarrow.compute as pc

FEWEST_OWN_TERMS = 3  # a post with fewer, such as "Read this", takes its meaning from its linked page
# Links, mentions and "RT" say nothing about the subject, and would make unrelated posts look alike.
_LINK = r"(?i:https?://|www\.|pic\.twitter\.com/)[!-~]*"
_MENTION = r"(^|[^A-Za-z0-9])@[\pL\pN_.@-]*[\pL\pN_][:：]?"
_ADDRESSES = rf"{_LINK}|(^|\s)RT\b:?|//\s?@[^\s:：]*[:：]?|{_MENTION}"


def plain(texts: pa.Array) -> pa.Array:
    """The texts without links, mentions and the marks of hashtags. One without a letter is empty."""
    texts = pc.replace_substring_regex(texts.fill_null(""), _ADDRESSES, " ")
    texts = pc.utf8_trim_whitespace(pc.replace_substring_regex(texts, r"[\s#_]+", " "))
    return pc.if_else(pc.match_substring_regex(texts, r"\pL"), texts, "")
