"""Finds the words of scripts whose spaces do not show them.

Each library is imported when its script is first met, so most corpora load none. All have their dictionaries with them.
"""

import re
import threading
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any

import regex

_HIRAGANA, _KATAKANA = r"\u3041-\u3096", r"\u30a1-\u30fa"
_HANGUL = r"\u1100-\u11ff\uac00-\ud7a3"
_SOUTH_EAST = r"\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3"  # Thai, Lao, Burmese and Khmer
UNSPACED = rf"{_HIRAGANA}{_KATAKANA}{_HANGUL}{_SOUTH_EAST}"
"""The letters, besides Chinese ones, for a character class."""

_RUN = regex.compile(
    rf"""
      (?:(?<![\p{{Latin}}\p{{N}}&])\#[\p{{L}}\p{{M}}\p{{N}}_]+ | @[a-z0-9_]+(?=[{UNSPACED}]) | @\w+)(*SKIP)(*FAIL)
    | (?P<japanese>[\p{{Han}}{_HIRAGANA}{_KATAKANA}ー]+) | (?P<korean>[{_HANGUL}]+) | [{_SOUTH_EAST}]+
    """,
    regex.VERBOSE,
)
_NEITHER_HAN_NOR_KANA = regex.compile(rf"[{_HANGUL}{_SOUTH_EAST}]")
_HAN = regex.compile(r"\p{Han}")
_KANA = regex.compile(rf"[{_HIRAGANA}{_KATAKANA}]")
_KANA_IN_WORD = regex.compile(rf"[{_KATAKANA}][{_KATAKANA}ー]|[{_HIRAGANA}]\w|\w[{_HIRAGANA}]")  # and not in a face
_KATAKANA_RUN = regex.compile(rf"([{_KATAKANA}][{_KATAKANA}ー]*)")
_SHORTEST_LOAN = 3  # ICU cuts a loanword that it lacks into shorter ones (ガン|ダム), and a compound into longer ones.
_KANA_SHARE = 1 / 3  # Japanese prose is more than half kana. Chinese writers borrow a の, or draw faces with kana.
# Particles, endings and auxiliary verbs. Other words in hiragana, such as うどん, are mostly nouns.
_GRAMMAR = regex.compile(
    rf"[{_HIRAGANA}ー]{{1,2}}|[{_KATAKANA}]|[ぁぃぅぇぉっゃゅょんー].*|[{_HIRAGANA}]+(?:ない|たら|[よそ]う|[るだにとどたてず])"
)
_VERB_ENDING = regex.compile(rf"(?![がのをにはでともやへだ]|から|まで|より)[{_HIRAGANA}]")  # what is no particle
_DRAWN_OUT = regex.compile(r"(.)\1{2,}")
_KOREAN_NOUNS, _KOREAN_VERBS = ("NNG", "NNP", "XR", "UNKNOWN"), ("VV", "VA")
_SYLLABLES = regex.compile(r"[\uac00-\ud7a3]+")
_TAGGING = threading.Lock()  # A MeCab tagger keeps its state between calls.


def chinese_words(run: str) -> list[str]:
    import rjieba

    return list(rjieba.cut(run))


def needs_segmenting(chunk: str) -> bool:
    """Whether the chunk has Japanese, Korean, Thai or one of Thai's neighbours."""
    if not _telling_letter().search(chunk):
        return False
    if _NEITHER_HAN_NOR_KANA.search(chunk):
        return True
    kana, han = len(_KANA.findall(chunk)), "".join(_HAN.findall(chunk))
    if kana and not _KANA_IN_WORD.search(chunk):
        return False
    return _within(han, "shift_jis") == han or kana >= _KANA_SHARE * (kana + len(han))


@cache
def _telling_letter() -> re.Pattern[str]:
    """The national character sets tell which kanji only Japanese has."""
    han = "".join(map(chr, range(0x4E00, 0xA000)))
    kanji = set(_within(han, "shift_jis")).difference(_within(han, "gb2312"), _within(han, "big5"))
    return re.compile(f"[{UNSPACED}{''.join(kanji)}]")


def _within(text: str, encoding: str) -> str:
    return text.encode(encoding, "ignore").decode(encoding)


def segments(chunk: str) -> Iterator[tuple[str, list[str]]]:
    """In turn, a stretch of other text (hashtags and mentions too), and the words of the run that follows it."""
    end = 0
    for run in _RUN.finditer(chunk):
        if run["korean"]:
            words = _korean_words(run[0], is_attached=run.start() > 0)
        else:
            words = _japanese_words(run[0]) if run["japanese"] else _south_east_words(run[0])
        yield chunk[end : run.start()], words
        end = run.end()
    yield chunk[end:], []


def _dictionary_words(run: str) -> list[str]:
    """ICU chooses its dictionary by the script, whatever the locale."""
    from icu4py.breakers import WordBreaker

    return list(WordBreaker(run, "en"))


def _japanese_words(run: str) -> list[str]:
    """One kanji is a word (猫), unless it is what is left of a verb that ICU has cut from its ending (食|べ)."""
    words: list[str] = []
    for place, stretch in enumerate(_KATAKANA_RUN.split(run)):
        found = _dictionary_words(stretch)
        words += [stretch] if place % 2 and min(map(len, found)) < _SHORTEST_LOAN else found
    return [
        word
        for word, following in pairwise([*words, ""])
        if not _GRAMMAR.fullmatch(word) and (len(word) > 1 or not _VERB_ENDING.match(following))
    ]


def _south_east_words(run: str) -> list[str]:
    # ๆ repeats the word before it, and a letter is drawn out for stress.
    words = _dictionary_words(_DRAWN_OUT.sub(r"\1", run).replace("ๆ", " "))
    return [word for word in words if len(word) > 1 and word[0].isalpha()]


def _korean_words(run: str, is_attached: bool) -> list[str]:
    """Nouns without their particles, and verbs as a dictionary has them.

    MeCab expects a sentence. It is given a noun ("person") after the run, or it would take a last particle for part
    of a noun. It is given a letter before a run that follows other text, which may be only a particle (BTS가).
    """
    with _TAGGING:
        lines = _korean_tagger().parse(f"{'a' * is_attached}{run} 사람").splitlines()[:-2]
    words = []
    for line in lines:
        form, features = line.split("\t")
        tag, *_, parts = features.split(",")
        if "+" in tag:  # Parts that have merged, as in 왔, are listed like 오/VV/*+았/EP/*.
            form, tag = parts.split("/")[:2]
        if tag in _KOREAN_NOUNS + _KOREAN_VERBS and (syllables := _SYLLABLES.match(form)):
            words.append(syllables[0] + "다" * (tag in _KOREAN_VERBS))
    return words


@cache
def _korean_tagger() -> Any:
    import mecab_ko

    return mecab_ko.Tagger()
