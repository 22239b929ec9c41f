"""Settings of the analyzer."""

from typing import Literal

import stopwordsiso
from pydantic import Field, field_validator

from microtopics.settings import Settings
from microtopics.text.stop_words import ACCENTED_LANGUAGES


class TextSettings(Settings):
    analyzer: Literal["fast", "nltk"] = "fast"
    """`nltk` is NLTK's tweet tokenizer and Porter stemmer, as in the paper."""
    stem: bool = True
    """Reduce words to their stems."""
    languages: tuple[str, ...] = Field(
        ("es", "pt", "fr", "it", "de", "nl", "id", "tl", "tr", "pl", "sv", *ACCENTED_LANGUAGES), max_length=60
    )
    """Languages in Latin script, besides English, whose stop words and stemmers apply to the posts written in them."""
    stop_words: tuple[str, ...] = ()
    """More words, #hashtags or @mentions to drop."""
    keep_words: tuple[str, ...] = ()
    """Words to keep although a stop list has them."""

    @field_validator("languages")
    @classmethod
    def _have_stop_words(cls, languages: tuple[str, ...]) -> tuple[str, ...]:
        for language in languages:
            if not stopwordsiso.has_lang(language):
                raise ValueError(f"there are no stop words for {language!r}; use two-letter ISO 639-1 codes")
        return languages
