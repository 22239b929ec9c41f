"""Many texts at once. Python reads each distinct chunk once; Arrow and NumPy do the rest."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from microtopics.text import weibo
from microtopics.text.settings import TextSettings
from microtopics.text.tokens import ChunkReader, Token

Texts = pa.Array | pa.ChunkedArray | Sequence[str | None]

_REMEMBERED_CHUNKS = 600_000
_WEIBO_MARKS = r"\p{Han}|//\s?@"
# A text is in another language if that language's stop words outnumber English ones and reach both of these.
_FEWEST_STOP_WORDS, _LEAST_STOP_WORD_SHARE = 2, 0.2


class Analysis(NamedTuple):
    """One list of strings per text. `words` holds the spelling of each of `terms`."""

    terms: pa.ListArray
    words: pa.ListArray
    hashtags: pa.ListArray
    urls: pa.ListArray


class Analyzer:
    def __init__(self, settings: TextSettings) -> None:
        self._reader = ChunkReader(settings)
        self._language_count = len(settings.languages)
        self._forget()

    def _forget(self) -> None:
        self._reader.forget()
        self._chunks: dict[str, tuple[int, ...]] = {}
        self._token_ids: dict[Token, int] = {}
        self._terms, self._words = pa.array([], pa.string()), pa.array([], pa.string())
        self._languages = np.zeros(0, np.int64)

    def terms(self, text: str) -> list[str]:
        return list(self.analyze([text]).terms[0].as_py())

    def analyze(self, texts: Texts) -> Analysis:
        if len(self._chunks) > _REMEMBERED_CHUNKS:
            self._forget()
        chunks = pc.utf8_split_whitespace(_with_plain_weibo(texts))
        encoded = chunks.flatten().dictionary_encode()
        tokens, links = self._read(encoded.dictionary.to_pylist())
        text_of_chunk = pc.list_parent_indices(chunks).to_numpy()

        def spread(per_distinct_chunk: pa.ListArray) -> tuple[np.ndarray, pa.Array]:
            per_chunk = per_distinct_chunk.take(encoded.indices)
            return text_of_chunk[pc.list_parent_indices(per_chunk).to_numpy()], per_chunk.flatten()

        size = len(chunks)
        owners, token_ids = spread(tokens)
        kept = self._kept(owners, token_ids.to_numpy(), size)
        owners, token_ids = owners[kept], token_ids.filter(kept)
        terms = self._terms.take(token_ids)
        is_hashtag = pc.starts_with(terms, "#").to_numpy(zero_copy_only=False)
        return Analysis(
            terms=list_per_owner(owners, terms, size),
            words=list_per_owner(owners, self._words.take(token_ids), size),
            hashtags=list_per_owner(
                owners[is_hashtag], pc.utf8_slice_codeunits(terms.filter(is_hashtag), 1), size
            ),
            urls=list_per_owner(*spread(links), size),
        )

    def _read(self, chunks: list[str]) -> tuple[pa.ListArray, pa.ListArray]:
        """The token ids and the links of each chunk."""
        token_ids = list(map(self._chunks.get, chunks))
        links: list[list[str] | None] = [None] * len(chunks)
        new_tokens = []
        for position in [position for position, known in enumerate(token_ids) if known is None]:
            tokens, links[position] = self._reader.read(chunks[position])
            for token in tokens:
                if token not in self._token_ids:
                    self._token_ids[token] = len(self._token_ids)
                    new_tokens.append(token)
            token_ids[position] = ids = tuple(map(self._token_ids.__getitem__, tokens))
            if not links[position]:  # most links are seen once
                self._chunks[chunks[position]] = ids
        if new_tokens:
            terms, words, languages = zip(*new_tokens, strict=True)
            self._terms = pa.concat_arrays([self._terms, pa.array(terms, pa.string())])
            self._words = pa.concat_arrays([self._words, pa.array(words, pa.string())])
            self._languages = np.append(self._languages, languages)
        return pa.array(token_ids, pa.list_(pa.int32())), pa.array(links, pa.list_(pa.string()))

    def _kept(self, owners: np.ndarray, token_ids: np.ndarray, size: int) -> np.ndarray:
        """Which tokens are terms: those that are no stop word of their own text's language."""
        is_term = (pc.binary_length(self._terms).to_numpy() > 0)[token_ids]
        masks = self._languages[token_ids]
        voting = np.flatnonzero(masks)
        voters, votes = owners[voting], masks[voting]
        needed = np.maximum(_FEWEST_STOP_WORDS, _LEAST_STOP_WORD_SHARE * np.bincount(owners, minlength=size))
        best = np.maximum(np.bincount(voters, votes & 1, size), np.ceil(needed) - 1)
        language = np.zeros(size, np.int64)
        for bit in range(1, self._language_count + 1):
            count = np.bincount(voters[votes & (1 << bit) != 0], minlength=size)
            language[count > best] = 1 << bit
            best = np.maximum(best, count)
        is_term[voting[votes & language[voters] != 0]] = False
        return is_term


@lru_cache(maxsize=4)
def analyzer_for(settings: TextSettings) -> Analyzer:
    """One analyzer per process, so that a reused Spark worker keeps what it has read."""
    return Analyzer(settings)


def is_plain(terms: pa.Array) -> pa.BooleanArray:
    """True for the terms that are neither hashtags nor mentions."""
    return pc.invert(pc.or_(pc.starts_with(terms, "#"), pc.starts_with(terms, "@")))


def _with_plain_weibo(texts: Texts) -> pa.Array:
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()
    array = pc.fill_null(
        texts.cast(pa.string()) if isinstance(texts, pa.Array) else pa.array(texts, pa.string()), ""
    )
    marked = pc.match_substring_regex(array, _WEIBO_MARKS)
    if not marked.true_count:
        return array
    plain = [weibo.plain_form(text) for text in array.filter(marked).to_pylist()]
    return pc.replace_with_mask(array, marked, pa.array(plain, pa.string()))


def list_per_owner(owners: np.ndarray, values: pa.Array, size: int) -> pa.ListArray:
    """`size` lists, from values that are sorted by the list that owns them."""
    return pa.ListArray.from_arrays(np.searchsorted(owners, np.arange(size + 1)).astype(np.int32), values)
