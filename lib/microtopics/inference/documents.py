"""From enriched posts, as an Arrow table, to sparse documents."""

import io
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from microtopics.inference import facets
from microtopics.inference.settings import ModelSettings

SEPARATOR = "\x1f"  # terms may come joined by this, which Spark sends to Python much faster than a list
_MENTION_WEIGHT = 0.5  # a mention is mostly an address
_LEAST_CONTEXT = 0.21  # the share of a document's posts that an author or a time needs to count


class Documents(NamedTuple):
    """`counts[d, t]` is how often document d has the term `keys[t]`. `hashes` depend on content alone."""

    keys: pa.Array
    counts: sparse.csr_array
    hashes: np.ndarray

    def take(self, chosen: np.ndarray) -> "Documents":
        return Documents(self.keys, self.counts[chosen], self.hashes[chosen])

    def sample(self, share: float, seed: int) -> "Documents":
        """With its own terms only, so that the samples of many blocks stay small."""
        keys, counts, hashes = self.take(self.draws(seed, 0) < share)
        used = np.flatnonzero(np.bincount(counts.indices, minlength=len(keys)))
        return Documents(keys.take(used), counts[:, used], hashes)

    def over(self, vocabulary: pa.Array) -> "Documents":
        """The same documents with the vocabulary's rows as their columns, and without other terms."""
        return Documents(vocabulary, renumber(self.counts, self.keys, vocabulary), self.hashes)

    def draws(self, seed: int, purpose: int) -> np.ndarray:
        """A number in [0, 1) for each document, the same wherever and in whatever company it is."""
        salt = np.random.SeedSequence([seed, purpose]).generate_state(1, np.uint64)
        return (_scramble(self.hashes ^ salt) >> np.uint64(11)) / 2.0**53

    def to_bytes(self) -> bytes:
        text = np.frombuffer(pa.record_batch([self.keys], ["key"]).serialize(), np.uint8)
        buffer = io.BytesIO()
        for part in (text, self.counts.data, self.counts.indices, self.counts.indptr, self.hashes):
            np.save(buffer, part)
        return buffer.getvalue()

    @staticmethod
    def from_bytes(content: bytes) -> "Documents":
        buffer = io.BytesIO(content)
        text, data, indices, indptr, hashes = (np.load(buffer) for _ in range(5))
        keys = pa.ipc.read_record_batch(pa.py_buffer(text), pa.schema({"key": pa.string()}))["key"]
        return Documents(keys, sparse.csr_array((data, indices, indptr), (len(hashes), len(keys))), hashes)


def renumber(counts: sparse.csr_array, keys: pa.Array, vocabulary: pa.Array) -> sparse.csr_array:
    columns = facets.rows_of(keys, vocabulary)[counts.indices]
    return only(
        sparse.csr_array((counts.data, columns, counts.indptr), (counts.shape[0], len(vocabulary))), columns >= 0
    )


def gather(blocks: Sequence[Documents], vocabulary: pa.Array) -> Documents:
    """One block from many, in an order that their own does not affect."""
    counts = sparse.vstack([block.over(vocabulary).counts for block in blocks], "csr")
    hashes = np.concatenate([block.hashes for block in blocks])
    return Documents(vocabulary, counts, hashes).take(np.argsort(hashes))


def pack(posts: pa.Table, settings: ModelSettings) -> Documents:
    """The documents to train on. Posts with one value of `document` are pooled; null stands alone."""
    is_head = flags(posts, "in_thread") & ~flags(posts, "is_reply")
    kept = flags(posts, "kept")
    has_words = kept & (is_head | ~flags(posts, "repeats_words"))
    has_pages = kept & (is_head | ~flags(posts, "repeats_pages"))
    keys, counts = features(posts, settings, has_words, has_pages)
    counts = pool(counts, keys, groups(posts["document"]), flags(posts, "is_reply"), settings)
    counts = counts[counts @ facets.within(keys, facets.CONTENT) > 0]
    term_hashes = _scramble(np.fromiter(map(zlib.crc32, keys.cast(pa.binary()).to_pylist()), np.uint64))
    sums = np.append(np.uint64(0), np.cumsum(term_hashes[counts.indices] * counts.data.view(np.uint32)))
    return Documents(keys, counts, np.diff(sums[counts.indptr]))


def features(
    posts: pa.Table, settings: ModelSettings, has_words: np.ndarray, has_pages: np.ndarray
) -> tuple[pa.Array, sparse.csr_array]:
    """Keys in sorted order, and each post's counts of them. The flags say whose words and pages count."""
    names: list[pa.Array] = []
    codes, rows, weights = [], [], []
    for facet, owners, values, weight in _entries(posts, settings):
        counted = {facets.SOCIAL: has_words, facets.AUXILIARY: has_pages}.get(facet, has_words | has_pages)
        encoded = values.dictionary_encode(null_encoding="encode")
        terms, indices = encoded.dictionary.cast(pa.string()).fill_null(""), encoded.indices.to_numpy()
        used = counted[owners] & (pc.binary_length(terms).to_numpy() > 0)[indices]
        codes.append(indices[used] + sum(len(earlier) for earlier in names))
        names.append(facets.keyed(facet, terms))
        rows.append(owners[used].astype(np.int32))
        weights.append(np.full(len(rows[-1]), weight, np.float32))
    every_name, every_code = pa.concat_arrays(names), np.concatenate(codes)
    keys = every_name.filter(np.bincount(every_code, minlength=len(every_name)) > 0).unique().sort()
    places = np.concatenate(rows), facets.rows_of(every_name, keys)[every_code]
    counts = sparse.csr_array((np.concatenate(weights), places), (len(posts), len(keys)))
    if settings.weigh_terms:
        counts.data[facets.marked(keys, "@")[counts.indices]] *= _MENTION_WEIGHT
    return keys, counts


def pool(
    counts: sparse.csr_array, keys: pa.Array, owners: np.ndarray, is_reply: np.ndarray, settings: ModelSettings
) -> sparse.csr_array:
    """Sum posts into documents. One that has a single topic also has a single author and time: its head's."""

    def summed(weights: np.ndarray, terms: sparse.csr_array) -> sparse.csr_array:
        posts = np.arange(len(owners), dtype=np.int32)
        return (
            sparse.csr_array((weights, (owners.astype(np.int32), posts)), (owners.max(initial=-1) + 1, len(posts)))
            @ terms
        )

    if settings.local_step != "single":
        return summed(np.ones(len(owners)), counts).astype(np.float32).sorted_indices()
    is_content = facets.within(keys, facets.CONTENT)[counts.indices]
    say = np.where(is_reply, 2.0**-30, 1)  # replies speak only where the head is missing
    content = damped(summed(np.ones(len(owners)), only(counts, is_content)))
    context = summed(say / np.bincount(owners, say)[owners], only(counts, ~is_content))
    return (content + only(context, context.data > _LEAST_CONTEXT)).astype(np.float32).sorted_indices()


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


def _entries(posts: pa.Table, settings: ModelSettings) -> Iterator[tuple[str, np.ndarray, pa.Array, float]]:
    """For each source of terms: its facet, the post of each term, the terms, and their weight."""

    def listed(name: str) -> tuple[np.ndarray, pa.Array]:
        lists = posts[name].combine_chunks()
        if pa.types.is_string(lists.type):
            lists = pc.split_pattern(lists, SEPARATOR)
        return pc.list_parent_indices(lists).to_numpy(), lists.flatten()

    everyone = np.arange(len(posts))
    yield facets.SOCIAL, *listed("terms"), 1
    if settings.hashtag_weight and "hashtag_terms" in posts.column_names:
        yield facets.SOCIAL, *listed("hashtag_terms"), settings.hashtag_weight
    if settings.auxiliary:
        yield facets.AUXILIARY, *listed("page_terms"), 1
    owners, entities = listed("entities")
    for kind in set(settings.entity_types):
        names = pc.if_else(pc.equal(entities.field("type"), kind), entities.field("entity"), None)
        yield facets.ENTITIES[kind], owners, names, 1
    if settings.author:
        yield facets.AUTHOR, everyone, posts["author"].combine_chunks(), 1
    days = posts["day"].combine_chunks().cast(pa.int32())
    # Where a document has many topics, its day is one more word, and several scales would outvote the others.
    scales = facets.TIME if (settings.time, settings.local_step) == ("histogram", "single") else facets.DAY
    for facet in "" if settings.time == "none" else scales:
        bins = pc.floor(pc.divide(days, float(facets.TIME_BINS[facet]))).cast(pa.int32())
        yield facet, everyone, bins, 1


def _scramble(values: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))
