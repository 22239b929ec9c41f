"""From enriched posts, as an Arrow table, to sparse documents."""

import io
import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from microtopics.meaning.space import unit
from microtopics.model import facets
from microtopics.model.algorithms import algorithm_of
from microtopics.model.catalogue import FACETS
from microtopics.model.settings import ModelSettings

_STEPS_PER_UNIT = 127  # a unit vector travels as a byte for each entry, which changes a cosine by about 0.002
_MENTION_WEIGHT = 0.5  # a mention is mostly an address
_REPLY_MEANING = 0.3  # against the head's: replies mostly agree, thank and insult, whatever the subject
_LEAST_CONTEXT = 0.21  # the share of a document's posts that an author or a time needs to count


class Documents(NamedTuple):
    """`counts[d, t]` is how often document d has the term `keys[t]`. `hashes` depend on content alone.

    Every document has all the keys of meaning, so their columns are kept apart, as the dense `vectors`.
    """

    keys: pa.Array
    counts: sparse.csr_array
    hashes: np.ndarray
    vectors: np.ndarray

    @staticmethod
    def of_terms(keys: pa.Array, counts: sparse.csr_array) -> "Documents":
        """Without meaning, and with their places as hashes."""
        size = counts.shape[0]
        return Documents(keys, counts, np.arange(size, dtype=np.uint64), np.zeros((size, 0), np.float32))

    @property
    def meaning(self) -> slice:
        return facets.spans(self.keys).get(facets.MEANING, slice(0, 0))

    def sums(self, members: sparse.csr_array) -> np.ndarray:
        """Keys x groups, from each document's share in each group."""
        sums = (self.counts.T @ members).toarray(order="C")
        sums[self.meaning] = (members.T @ self.vectors).T
        return sums

    def take(self, chosen: np.ndarray | slice) -> "Documents":
        return Documents(self.keys, self.counts[chosen], self.hashes[chosen], self.vectors[chosen])

    def with_keys(self, wanted: np.ndarray) -> "Documents":
        """Without the other terms. The vectors stay."""
        columns = np.flatnonzero(wanted | facets.within(self.keys, facets.MEANING))
        return self._replace(keys=self.keys.take(columns), counts=self.counts[:, columns].sorted_indices())

    def within(self, letters: str) -> "Documents":
        """With only the terms that they use in these facets."""
        used = np.bincount(self.counts.indices, minlength=len(self.keys)) > 0
        return self.with_keys(used & facets.within(self.keys, letters + facets.MEANING))

    def sample(self, share: float, seed: int, by_size: bool = False) -> "Documents":
        """With its own terms only, so that the samples of many blocks stay small.

        `by_size` multiplies a document's chance by the number of its terms.
        """
        chances = share * np.diff(self.counts.indptr) if by_size else share
        return self.take(self.draws(seed, 0) < chances).within("".join(FACETS))

    def over(self, vocabulary: pa.Array) -> "Documents":
        """The same documents with the vocabulary's rows as their columns, and without other terms."""
        return self._replace(keys=vocabulary, counts=renumber(self.counts, self.keys, vocabulary))

    def draws(self, seed: int, purpose: int) -> np.ndarray:
        """A number in [0, 1) for each document, the same wherever and in whatever company it is."""
        salt = np.random.SeedSequence([seed, purpose]).generate_state(1, np.uint64)
        return (_scramble(self.hashes ^ salt) >> np.uint64(11)) / 2.0**53

    def to_bytes(self) -> bytes:
        text = np.frombuffer(pa.record_batch([self.keys], ["key"]).serialize(), np.uint8)
        buffer = io.BytesIO()
        vectors = np.rint(self.vectors * _STEPS_PER_UNIT).clip(-127, 127).astype(np.int8)
        for part in (text, self.counts.data, self.counts.indices, self.counts.indptr, self.hashes, vectors):
            np.save(buffer, part)
        return buffer.getvalue()

    @staticmethod
    def from_bytes(content: bytes) -> "Documents":
        buffer = io.BytesIO(content)
        text, data, indices, indptr, hashes, vectors = (np.load(buffer) for _ in range(6))
        keys = pa.ipc.read_record_batch(pa.py_buffer(text), pa.schema({"key": pa.string()}))["key"]
        counts = sparse.csr_array((data, indices, indptr), (len(hashes), len(keys)))
        return Documents(keys, counts, hashes, vectors * np.float32(1 / _STEPS_PER_UNIT))


def renumber(counts: sparse.csr_array, keys: pa.Array, vocabulary: pa.Array) -> sparse.csr_array:
    columns = facets.rows_of(keys, vocabulary)[counts.indices]
    return only(
        sparse.csr_array((counts.data, columns, counts.indptr), (counts.shape[0], len(vocabulary))), columns >= 0
    )


def gather(blocks: Sequence[Documents], vocabulary: pa.Array) -> Documents:
    """One block from many, in an order that their own does not affect."""
    whole = joined([block.over(vocabulary) for block in blocks])
    # The same words in another order have one hash, but not one vector.
    return whole.take(np.lexsort((whole.vectors @ np.arange(1.0, whole.vectors.shape[1] + 1), whole.hashes)))


def joined(blocks: Sequence[Documents]) -> Documents:
    """One block from many that have the same keys."""
    keys, counts, hashes, vectors = zip(*blocks, strict=True)
    return Documents(keys[0], sparse.vstack(counts, "csr"), np.concatenate(hashes), np.vstack(vectors))


Pool = Callable[[Documents, np.ndarray, np.ndarray, ModelSettings], Documents]  # what `pool` is


def pack(posts: pa.Table, settings: ModelSettings, own_pool: Pool | None = None) -> Documents:
    """The documents to train on. Posts with one value of `document` are pooled; null stands alone."""
    is_head = flags(posts, "in_thread") & ~flags(posts, "is_reply")
    kept = flags(posts, "kept")
    has_words = kept & (is_head | ~flags(posts, "repeats_words"))
    has_pages = kept & (is_head | ~flags(posts, "repeats_pages"))
    pooled = (own_pool or pool)(
        features(posts, settings, has_words, has_pages), groups(posts["document"]), flags(posts, "is_reply"), settings
    )
    keys, counts, _, vectors = pooled.take(pooled.counts @ facets.within(pooled.keys, facets.CONTENT) > 0)
    term_hashes = _scramble(np.fromiter(map(zlib.crc32, keys.cast(pa.binary()).to_pylist()), np.uint64))
    sums = np.append(np.uint64(0), np.cumsum(term_hashes[counts.indices] * counts.data.view(np.uint32)))
    return Documents(keys, counts, np.diff(sums[counts.indptr]), vectors)


def features(posts: pa.Table, settings: ModelSettings, has_words: np.ndarray, has_pages: np.ndarray) -> Documents:
    """Each post as a document, with keys in sorted order and no hash. The flags say whose words and pages count."""
    names: list[pa.Array] = []
    codes, rows, weights, vectors = [], [], [], np.zeros((len(posts), 0), np.float32)
    own = {facets.SOCIAL: has_words, facets.CHATTER: has_words, facets.AUXILIARY: has_pages}
    for letter, facet in FACETS.items():
        counted, drawn = own.get(letter, has_words | has_pages), facet.draw(posts, settings)
        if isinstance(drawn, np.ndarray):
            vectors = drawn * counted[:, None]
            continue
        for owners, values, weight in drawn:
            encoded = values.dictionary_encode(null_encoding="encode")
            terms, indices = encoded.dictionary.cast(pa.string()).fill_null(""), encoded.indices.to_numpy()
            used = counted[owners] & (pc.binary_length(terms).to_numpy() > 0)[indices]
            codes.append(indices[used] + sum(len(earlier) for earlier in names))
            names.append(facets.keyed(letter, terms))
            rows.append(owners[used].astype(np.int32))
            weights.append(np.full(len(rows[-1]), weight, np.float32))
    every_name, every_code = pa.concat_arrays(names), np.concatenate(codes)
    keys = every_name.filter(np.bincount(every_code, minlength=len(every_name)) > 0).unique()
    keys = pa.concat_arrays([keys, facets.dimensions(vectors.shape[1])]).sort()
    places = np.concatenate(rows), facets.rows_of(every_name, keys)[every_code]
    counts = sparse.csr_array((np.concatenate(weights), places), (len(posts), len(keys)))
    if settings.weigh_terms:
        counts.data[facets.marked(keys, "@")[counts.indices]] *= _MENTION_WEIGHT
    return Documents(keys, counts, np.zeros(len(posts), np.uint64), vectors)


def pool(posts: Documents, owners: np.ndarray, is_reply: np.ndarray, settings: ModelSettings) -> Documents:
    """Sum posts into documents. One that has a single topic also has a single author and time: its head's."""
    keys, counts, size = posts.keys, posts.counts, owners.max(initial=-1) + 1

    def summing(weights: np.ndarray) -> sparse.csr_array:
        places = owners.astype(np.int32), np.arange(len(owners), dtype=np.int32)
        return sparse.csr_array((weights.astype(np.float32), places), (size, len(owners)))

    alike = summing(np.ones(len(owners)))
    if algorithm_of(settings).has_one_topic:
        is_content = facets.within(keys, facets.CONTENT + facets.CHATTER)[counts.indices]
        say = np.where(is_reply, 2.0**-30, 1)  # replies speak only where the head is missing
        context = summing(say / np.bincount(owners, say)[owners]) @ only(counts, ~is_content)
        counts = damped(alike @ only(counts, is_content)) + only(context, context.data > _LEAST_CONTEXT)
    else:
        counts = alike @ counts
    vectors = unit(summing(np.where(is_reply, _REPLY_MEANING, 1)) @ posts.vectors)
    return Documents(keys, counts.astype(np.float32).sorted_indices(), np.zeros(size, np.uint64), vectors)


def damped(counts: sparse.csr_array) -> sparse.csr_array:
    """Words come in bursts, so a repeat tells less than the first use."""
    data = np.minimum(counts.data, 1 + np.log(np.maximum(counts.data, 1)))
    return sparse.csr_array((data, counts.indices, counts.indptr), counts.shape)


def only(counts: sparse.csr_array, entries: np.ndarray) -> sparse.csr_array:
    """The matrix with just the stored entries that are marked."""
    indptr = (counts.indptr - np.searchsorted(np.flatnonzero(~entries), counts.indptr)).astype(np.int32)
    return sparse.csr_array((counts.data[entries], counts.indices[entries], indptr), counts.shape)


def groups(names: pa.ChunkedArray) -> np.ndarray:
    """A number for each distinct name, and one of its own for each null."""
    encoded = names.combine_chunks().dictionary_encode()
    numbers = encoded.indices.fill_null(-1).to_numpy().copy()
    numbers[numbers < 0] = len(encoded.dictionary) + np.arange(encoded.null_count)
    return numbers


def flags(posts: pa.Table, name: str) -> np.ndarray:
    return posts[name].fill_null(False).to_numpy()


def _scramble(values: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))
