"""The terms that a query's words have in a corpus. A query is too short to show its language, and so its stems."""

from collections import Counter, defaultdict
from collections.abc import Callable

import pyarrow as pa

from microtopics.text.analyzer import Analyzer

LookUp = Callable[[set[str]], pa.Table]
"""The rows of the table `words` for these words."""

_LEAST_SHARE = 0.1  # of a word's uses. "plane" in one German post must not make that word find every "plan".


def terms_of_words(text: str, analyzer: Analyzer, look_up: LookUp) -> list[list[str]]:
    """For each word, its terms, commonest first, and then its hashtags: #flood and #floods for "floods"."""
    spellings: dict[str, set[str]] = {term: set() for term in analyzer.terms(text)}
    for row in analyzer.spellings([text]).to_pylist():
        spellings[row["term"]].add(row["word"].lower())
    # On its own, one kanji passes for Chinese, in which it is no term.
    lone = {word: {word} for word in text.split() if len(word) == 1 and not word.isascii() and word not in spellings}
    asked = {form for words in (spellings | lone).values() for word in words for form in (word, word.upper())}
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for row in look_up(asked).sort_by("term").to_pylist():
        uses[row["word"].lower()][row["term"]] += row["count"]
    found = []
    for term, words in (spellings | {word: lone[word] for word in lone if word in uses}).items():
        counts = sum((uses[word] for word in sorted(words)), Counter())
        usual = [other for other, count in counts.most_common() if count >= _LEAST_SHARE * counts.total()]
        found.append(list(dict.fromkeys([*usual, term, *(f"#{form}" for form in (term, *sorted(words)))])))
    return found
