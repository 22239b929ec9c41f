"""Phrases that a topic's posts really use, ranked as names for it."""

import html
import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import regex

from microtopics.report.inert import shortened
from microtopics.text.analyzer import own_words
from microtopics.text.segments import chinese_words, needs_segmenting, segments

_MOST_WORDS, _WIDEST = 5, 40  # what fits a chart's label
_FEWEST_TEXTS, _LEAST_SHARE = 3, 0.012  # in fewer of the texts, a phrase is one writer's and not the topic's
# One word must be in this share of the texts, and so far ahead of the next: a topic of cats and dogs is not "dog".
_LEAST_SHARE_ALONE, _LEAD_ALONE = 0.15, 1.25
_ABOVE_CHANCE = 3  # times as often as a phrase's ends would meet if the words were shuffled
_WHOLE = 0.3  # a phrase has no further word at either end at least this often; "Lewis Voting Rights" never has
# Factors of a score. A phrase says more than a word, and reads better without "of the".
_ALONE, _PER_STOP_WORD = 0.45, 0.75
_PER_WORD = (1, 1, 0.5, 0.25, 0.1)  # from its best word to its least, so that a rare name does not win by its length
_LEAST_SCORE = 0.2  # where the topic's best word has merit 1; a lower one names no topic, and is not worked out
_KEY_TERMS = 3  # a phrase has one of the topic's first terms, or it would name only a corner of the topic
_USUAL_CASE = 0.2  # a phrase that is this often in lower case has its capitals from headlines and sentences' starts
_PIECE = regex.compile(
    r"""
      (?P<word>
          (?:\p{Latin}\.)+(?!\w)  # U.S., and the v. of a lawsuit
        | \p{Han}+
        | (?&letters) (?:[-'’/.] (?&letters))*
        | &
      )
    | [\#@$]\w+ | \S
    (?(DEFINE) (?P<letters> [[\p{L}\p{M}\p{N}]--\p{Han}]+))
    """,
    regex.VERBOSE | regex.V1,
)
_HAN = regex.compile(r"\p{Han}")
_INNER_SIGNS = re.compile(r"[-'’/.]")
_ADDRESS = r"(?i)://|www\.|\.com/|.@"
_BREAK = ""  # stands for punctuation, a link, a hashtag or a mention, none of which a phrase may span


class Phrase(NamedTuple):
    text: str
    score: float


class _Run(NamedTuple):
    """Words in a row: how many texts have them, and at which places they begin."""

    texts: int
    starts: np.ndarray


class _Word(NamedTuple):
    merit: float
    texts: int
    uses: int


class Wording(NamedTuple):
    """Texts as one run of words. Words with the same terms, such as "Drugs" and "drug", have one stem."""

    texts: np.ndarray
    """For each place in the run, the number of its text."""
    words: np.ndarray
    is_spaced: np.ndarray
    """For each place, whether a space comes before it."""
    written: list[str]
    """For each word."""
    stems: np.ndarray
    """For each word. A break has -1."""
    terms: list[list[str]]
    """For each stem."""
    parts_phrases: np.ndarray
    """For each word, whether it is a break or a stop word. A number or an initial is neither."""

    def of_texts(self, first: int, end: int) -> "Wording":
        part = slice(*np.searchsorted(self.texts, [first, end]))
        return self._replace(texts=self.texts[part], words=self.words[part], is_spaced=self.is_spaced[part])

    def is_edge(self, places: np.ndarray, step: int) -> np.ndarray:
        """Whether a phrase can go no further in this direction."""
        beyond = (places + step).clip(0, len(self.words) - 1)
        return (beyond == places) | (self.texts[beyond] != self.texts[places]) | self.parts_phrases[self.words[beyond]]


def read_wording(texts: pa.ChunkedArray, spellings: pa.Table) -> Wording:
    """`spellings` are the analyzer's of these texts, since a word's term depends on the language around it."""
    per_text = pc.utf8_split_whitespace(own_words(texts))
    chunks = per_text.flatten().dictionary_encode()
    distinct = pc.if_else(pc.match_substring_regex(chunks.dictionary, _ADDRESS), ".", chunks.dictionary)
    distinct = distinct.dictionary_encode()  # a third of them are links, and now one
    pieces = pa.array(map(_pieces, distinct.dictionary.to_pylist()), pa.list_(pa.string()))
    known = pieces.flatten().dictionary_encode()
    per_chunk = pa.ListArray.from_arrays(pieces.offsets, known.indices).take(distinct.indices.take(chunks.indices))
    chunk_of = pc.list_parent_indices(per_chunk).to_numpy()
    written, term_of = known.dictionary.to_pylist(), _commonest_terms(spellings)
    terms = [[term_of[part] for part in _INNER_SIGNS.split(word.lower()) if part in term_of] for word in written]
    # A word without terms is its own stem, behind a space.
    keys = [" ".join(own) or f" {word.lower()}" if word else None for word, own in zip(written, terms, strict=True)]
    stems, names = pd.factorize(np.array(keys, object))
    return Wording(
        pc.list_parent_indices(per_text).to_numpy()[chunk_of],
        per_chunk.flatten().to_numpy(),
        np.diff(chunk_of, prepend=-1) > 0,
        written,
        stems,
        [[] if name[0] == " " else name.split(" ") for name in names],
        np.array(
            [not (own or word[:1].isdigit() or word.endswith(".")) for word, own in zip(written, terms, strict=True)],
            bool,
        ),
    )


def ranked_phrases(wording: Wording, merits: Mapping[str, float]) -> list[Phrase]:
    """The best first. `merits` has a topic's leading terms, and `wording` a sample of its texts."""
    stems, text_count = wording.stems[wording.words], len(pd.unique(wording.texts))
    leading = [
        stem for stem in pd.unique(stems).tolist() if stem >= 0 and not merits.keys().isdisjoint(wording.terms[stem])
    ]
    starts = np.flatnonzero(np.isin(stems, leading))
    runs = _common_runs(stems, wording.texts, starts, max(_FEWEST_TEXTS, _LEAST_SHARE * text_count))
    best, second, least_key = np.sort([*merits.values(), *[0] * _KEY_TERMS])[::-1][[0, 1, _KEY_TERMS - 1]]
    words = {
        run[0]: _Word(max(merits.get(term, 0) for term in wording.terms[run[0]]) / best, found.texts, len(found.starts))
        for run, found in runs.items()
        if len(run) == 1
    }
    phrases = []
    for run, found in runs.items():
        if run[-1] not in words or max(words[stem].merit for stem in run if stem in words) < least_key / best:
            continue
        if len(run) == 1:
            leads = (
                words[run[0]].merit * best >= _LEAD_ALONE * second and found.texts >= _LEAST_SHARE_ALONE * text_count
            )
            score = leads * _ALONE
        else:
            score = _score(run, found, words, wording)
        if score < _LEAST_SCORE:
            continue
        whole = found.starts[wording.is_edge(found.starts, -1) & wording.is_edge(found.starts + len(run) - 1, 1)]
        score *= 1 if len(run) == 1 else min(1, len(whole) / len(found.starts) / _WHOLE)
        if score >= _LEAST_SCORE:
            text = _as_written(wording, whole if len(whole) else found.starts, len(run))
            if shortened(text, _WIDEST) == text and not text.lower().endswith(("'s", "’s")):
                phrases.append(Phrase(text, round(score, 6)))
    return sorted(phrases, key=lambda phrase: (-phrase.score, phrase.text))


def _commonest_terms(spellings: pa.Table) -> dict[str, str]:
    """By word, in lower case."""
    lower = spellings.set_column(1, "word", pc.utf8_lower(spellings["word"]))
    summed = lower.group_by(["word", "term"]).aggregate([("count", "sum")])
    ordered = summed.sort_by([("count_sum", "ascending"), ("term", "ascending")])
    return dict(zip(ordered["word"].to_pylist(), ordered["term"].to_pylist(), strict=True))


def _pieces(chunk: str) -> list[str]:
    """The words and breaks of a text between two spaces."""
    if chunk.isascii() and len(bare := chunk.rstrip(".,:!?")) > 1 and bare.isalpha():
        return [chunk] if bare == chunk else [bare, _BREAK]
    chunk = html.unescape(chunk)
    if not needs_segmenting(chunk):
        words = _between_signs(chunk)
        return [part for word in words for part in (chinese_words(word) if _HAN.match(word) else [word])]
    # These segmenters leave particles out, and a phrase needs them back.
    pieces = []
    for word in (word for _, words in segments(chunk) for word in words):
        if word in chunk:
            before, _, chunk = chunk.partition(word)
            pieces += [*_between_signs(before), word]
    return pieces + _between_signs(chunk)


def _between_signs(text: str) -> list[str]:
    return [found["word"] or _BREAK for found in _PIECE.finditer(text)]


def _common_runs(
    stems: np.ndarray, texts: np.ndarray, starts: np.ndarray, fewest: float
) -> dict[tuple[int, ...], _Run]:
    """The runs of stems that begin at `starts`, and that so many texts have."""
    runs, width, text_count = {}, int(stems.max(initial=0)) + 1, int(texts.max(initial=0)) + 1
    numbers = np.zeros(len(starts), np.int64)  # equal where the runs so far are equal
    stems, texts = np.append(stems, -1), np.append(texts, -1)
    for length in range(1, _MOST_WORDS + 1):
        ends = starts + length - 1
        goes_on = (stems[ends] >= 0) & (texts[ends] == texts[starts])
        numbers = pd.factorize(numbers[goes_on] * width + stems[ends[goes_on]])[0]
        starts = starts[goes_on]
        counts = np.bincount(pd.unique(numbers * text_count + texts[starts]) // text_count)
        common = np.flatnonzero(counts[numbers] >= fewest)
        common = common[np.argsort(numbers[common], kind="stable")]
        starts, numbers = starts[common], numbers[common]
        firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
        keys = stems[starts[firsts, None] + np.arange(length)].tolist()
        for key, count, places in zip(
            keys, counts[numbers[firsts]].tolist(), np.split(starts, firsts[1:]), strict=False
        ):
            runs[tuple(key)] = _Run(count, places)
    return runs


def _score(run: tuple[int, ...], found: _Run, words: Mapping[int, _Word], wording: Wording) -> float:
    """A phrase earns more of a word's merit the more of the word's texts have it.

    Its best word counts again, since that tells how much of the topic the phrase speaks for.
    """
    by_chance = words[run[0]].uses * words[run[-1]].uses / len(wording.words)
    if len(found.starts) < _ABOVE_CHANCE * by_chance or len(set(run)) < len(run):
        return 0
    own = [words[stem] for stem in run if stem in words]
    earned = sorted((word.merit * (found.texts / word.texts) ** 0.5 for word in own), reverse=True)
    stop_words = sum(not wording.terms[stem] for stem in run)
    return float(np.dot(earned, _PER_WORD[: len(own)]) * max(word.merit for word in own) * _PER_STOP_WORD**stop_words)


def _as_written(wording: Wording, starts: np.ndarray, length: int) -> str:
    """The commonest way to write the words at these places."""
    places = starts[:, None] + np.arange(length)
    forms = Counter(
        "".join(" " * is_spaced + wording.written[word] for word, is_spaced in zip(*row, strict=True)).strip()
        for row in zip(wording.words[places].tolist(), wording.is_spaced[places].tolist(), strict=True)
    )
    in_any_case: Counter[str] = Counter()
    for form, count in forms.items():
        in_any_case[form.lower()] += count
    lower = max(in_any_case, key=lambda form: (in_any_case[form], form))
    if forms[lower] >= _USUAL_CASE * in_any_case[lower]:
        return lower
    return max(forms, key=lambda form: (form.lower() == lower, forms[form], form))
