"""Snowball's stemmers for languages other than English."""

import regex
import Stemmer

# Where the script tells the language, a word has the same stem in every post. Persian has letters that Arabic lacks.
_SCRIPT = regex.compile(
    r"""
      (?P<ru>\p{Cyrillic}) | (?P<el>\p{Greek}) | (?P<hi>\p{Devanagari}) | (?P<hy>\p{Armenian}) | (?P<ta>\p{Tamil})
    | (?P<fa>\p{Arabic}*[پچژگکی]) | (?P<ar>\p{Arabic})
    """,
    regex.VERBOSE,
)
_FIRST_LETTER, _PAST_LAST_LETTER = "\u0370", "\u2000"  # A comparison spares Latin and Chinese words the search.
_LATIN_WORD = regex.compile(r"\p{Latin}+")


def language_of_script(word: str) -> str | None:
    found = _SCRIPT.match(word) if _FIRST_LETTER <= word < _PAST_LAST_LETTER else None
    return found.lastgroup if found else None


def is_latin(word: str) -> bool:
    return _LATIN_WORD.fullmatch(word) is not None


class Stemmers:
    """Each language's stemmer, made when it is first needed. One thread may use them at a time."""

    def __init__(self) -> None:
        self._stemmers: dict[str, Stemmer.Stemmer | None] = {}

    def stem(self, word: str, language: str) -> str | None:
        """None if Snowball lacks the language."""
        if language not in self._stemmers:
            try:
                self._stemmers[language] = Stemmer.Stemmer(language, 0)
            except KeyError:
                self._stemmers[language] = None
        stemmer = self._stemmers[language]
        if stemmer is None:
            return None
        stem = str(stemmer.stemWord(word))
        return stem if len(stem) > 1 else word  # Greek's stemmer cuts many short words to the same letter.
