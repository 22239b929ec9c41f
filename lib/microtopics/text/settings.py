"""Settings of the analyzer."""

from typing import Literal

from microtopics.settings import Settings


class TextSettings(Settings):
    analyzer: Literal["fast", "nltk"] = "fast"
    """`nltk` is NLTK's tweet tokenizer and Porter stemmer, as in the paper."""
    stem: bool = True
    """Reduce English words to their stems."""
    languages: tuple[str, ...] = ("es", "pt", "fr", "it", "de", "nl", "id", "tl", "tr", "pl", "sv")
    """Languages in Latin script, besides English, whose stop words leave the posts written in them."""
    stop_words: tuple[str, ...] = ()
    """More words, #hashtags or @mentions to drop."""
    keep_words: tuple[str, ...] = ()
    """Words to keep although a stop list has them."""
