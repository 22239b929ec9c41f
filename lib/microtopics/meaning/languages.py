"""Which encoder suits a corpus's languages."""

from collections.abc import Sequence

import regex

from microtopics.text.stop_words import ENGLISH_BIT, HOMOGRAPH_BIT, language_masks

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# The multilingual encoder is slower, and worse on English, so a few posts in other languages do not call for it.
_MOST_FOREIGN = 0.1
_FEWEST_STOP_WORDS = 2  # a single one may be a name, or an English word
_LATIN_SCRIPT = "es pt fr it de nl id ms tl tr pl sv da no fi cs sk sl hr hu ro ca et lt lv vi sw af".split()  # noqa: SIM905
_WORD, _LETTER, _OTHER_SCRIPT = map(regex.compile, (r"[\p{L}']+", r"\p{L}", r"[^\P{L}\p{Latin}\p{Common}]"))


def choose_encoder(texts: Sequence[str]) -> str:
    """The encoder's name, from a sample of plain texts."""
    masks = language_masks(_LATIN_SCRIPT)
    foreign = sum(_is_foreign(text, masks) for text in texts)
    return MULTILINGUAL_ENCODER if foreign > _MOST_FOREIGN * len(texts) else ENGLISH_ENCODER


def _is_foreign(text: str, masks: dict[str, int]) -> bool:
    # A letter of Chinese says as much as several of English, so a third of the letters decides.
    if 3 * len(_OTHER_SCRIPT.findall(text)) > len(_LETTER.findall(text)):
        return True
    votes = [mask for word in _WORD.findall(text.lower()) if 0 < (mask := masks.get(word, 0)) < HOMOGRAPH_BIT]
    english = sum(mask & ENGLISH_BIT for mask in votes)
    best_other = max(sum(mask >> bit & 1 for mask in votes) for bit in range(1, len(_LATIN_SCRIPT) + 1))
    return best_other >= max(_FEWEST_STOP_WORDS, english + 1)
