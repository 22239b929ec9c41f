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

_STEPS_PER_UNIT = 127  # vectors are shipped as int8, which changes a cosine by about 0.002
_MENTION_WEIGHT = 0.5  # a mention mostly says who is addressed, not what the post is about
_REPLY_MEANING = 0.3  # the root post has 1; replies mostly agree, thank and insult, whatever the subject
_LEAST_CONTEXT = 0.21  # in a thread without a root, an author or a time bin needs over a fifth of the posts


class Documents(NamedTuple):
    """`counts[d, t]` is how often document d has the term `keys[t]`. `hashes` depend on content alone.

    Every document has all the keys of meaning, so those columns are stored separately, as the dense `vectors`.
    """

    keys: pa.Array
    counts: sparse.csr_array
    hashes: np.ndarray
    vectors: np.ndarray

    @staticmethod
    def of_terms(keys: pa.Array, counts: sparse.csr_array) -> "Documents":
        """Documents without vectors, whose hashes are their row numbers."""
        size = counts.shape[0]
        return Documents(keys, counts, np.arange(size, dtype=np.uint64), np.zeros((size, 0), np.float32))

    @property
    def meaning(self) -> slice:
        return facets.spans(self.keys).get(facets.MEANING, slice(0, 0))

    def sums(self, members: sparse.csr_array) -> np.ndarray:
        """V x K counts, from the D x K share of each document in each cluster."""
        sums = (self.counts.T @ members).toarray(order="C")
        sums[self.meaning] = (members.T @ self.vectors).T
        return sums

    def take(self, chosen: np.ndarray | slice) -> "Documents":
        return Documents(self.keys, self.counts[chosen], self.hashes[chosen], self.vectors[chosen])

    def with_keys(self, wanted: np.ndarray) -> "Documents":
        """Keeps the columns that are `wanted`, and the vectors."""
        columns = np.flatnonzero(wanted | facets.within(self.keys, facets.MEANING))
        return self._replace(keys=self.keys.take(columns), counts=self.counts[:, columns].sorted_indices())

    def within(self, letters: str) -> "Documents":
        """Keeps the columns in use that belong to these facets, and the vectors."""
        used = np.bincount(self.counts.indices, minlength=len(self.keys)) > 0
        return self.with_keys(used & facets.within(self.keys, letters + facets.MEANING))

    def sample(self, share: float, seed: int, by_size: bool = False) -> "Documents":
        """Drops unused columns, so that samples stay small. `by_size` multiplies a document's chance by its terms."""
        chances = share * np.diff(self.counts.indptr) if by_size else share
        return self.take(self.draws(seed, 0) < chances).within("".join(FACETS))

    def over(self, vocabulary: pa.Array) -> "Documents":
        """The same documents with the vocabulary's rows as their columns, and without other terms."""
        return self._replace(keys=vocabulary, counts=renumber(self.counts, self.keys, vocabulary))

    def draws(self, seed: int, stream: int) -> np.ndarray:
        """A uniform number in [0, 1) for each document, which depends only on its hash, the seed and the stream."""
        salt = np.random.SeedSequence([seed, stream]).generate_state(1, np.uint64)
        return (_scramble(self.hashes ^ salt) >> np.uint64(11)) / 2.0**53  # a double holds 53 bits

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
    return masked(
        sparse.csr_array((counts.data, columns, counts.indptr), (counts.shape[0], len(vocabulary))), columns >= 0
    )


def gather(blocks: Sequence[Documents], vocabulary: pa.Array) -> Documents:
    """Joins blocks over one vocabulary. The order of the result does not depend on theirs."""
    whole = joined([block.over(vocabulary) for block in blocks])
    # Documents with the same words in another order share a hash, so their vectors break the tie.
    return whole.take(np.lexsort((whole.vectors @ np.arange(1.0, whole.vectors.shape[1] + 1), whole.hashes)))


def joined(blocks: Sequence[Documents]) -> Documents:
    """Stacks blocks that have the same keys."""
    keys, counts, hashes, vectors = zip(*blocks, strict=True)
    return Documents(keys[0], sparse.vstack(counts, "csr"), np.concatenate(hashes), np.vstack(vectors))


Pool = Callable[[Documents, np.ndarray, np.ndarray, ModelSettings], Documents]  # the signature of `pool`


def pooled(posts: pa.Table, owners: np.ndarray, settings: ModelSettings, own_pool: Pool | None = None) -> Documents:
    """What the model counts of each post, summed into its owner. A copy leaves its document empty."""
    is_head = flags(posts, "in_thread") & ~flags(posts, "is_reply")
    kept = flags(posts, "kept")
    has_words = kept & (is_head | ~flags(posts, "repeats_words"))
    has_pages = kept & (is_head | ~flags(posts, "repeats_pages"))
    return (own_pool or pool)(
        features(posts, settings, has_words, has_pages), owners, flags(posts, "is_reply"), settings
    )


def pack(posts: pa.Table, settings: ModelSettings, own_pool: Pool | None = None) -> Documents:
    """The documents to train on. Posts that share a `document` are pooled, and a post with null stays alone."""
    every = pooled(posts, groups(posts["document"]), settings, own_pool)
    keys, counts, _, vectors = every.take(every.counts @ facets.within(every.keys, facets.CONTENT) > 0)
    term_hashes = _scramble(np.fromiter(map(zlib.crc32, keys.cast(pa.binary()).to_pylist()), np.uint64))
    sums = np.append(np.uint64(0), np.cumsum(term_hashes[counts.indices] * counts.data.view(np.uint32)))
    return Documents(keys, counts, np.diff(sums[counts.indptr]), vectors)


def features(posts: pa.Table, settings: ModelSettings, has_words: np.ndarray, has_pages: np.ndarray) -> Documents:
    """Each post as a document, with keys in sorted order and no hash. The flags say whose words and pages count."""
    names: list[pa.Array] = []
    codes, rows, weights, vectors = [], [], [], np.zeros((len(posts), 0), np.float32)
    own = {facets.SOCIAL: has_words, facets.CHATTER: has_words, facets.AUXILIARY: has_pages}
    for letter, facet in FACETS.items():
        counted, extracted = own.get(letter, has_words | has_pages), facet.extract(posts, settings)
        if isinstance(extracted, np.ndarray):
            vectors = extracted * counted[:, None]
            continue
        for owners, values, weight in extracted:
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
    cells = np.concatenate(rows), facets.rows_of(every_name, keys)[every_code]
    counts = sparse.csr_array((np.concatenate(weights), cells), (len(posts), len(keys)))
    if settings.weigh_terms:
        counts.data[facets.marked(keys, "@")[counts.indices]] *= _MENTION_WEIGHT
    return Documents(keys, counts, np.zeros(len(posts), np.uint64), vectors)


def pool(posts: Documents, owners: np.ndarray, is_reply: np.ndarray, settings: ModelSettings) -> Documents:
    """Sums post i into document `owners[i]`. A document with one topic takes its root post's author and time."""
    keys, counts, size = posts.keys, posts.counts, owners.max(initial=-1) + 1

    def summing(weights: np.ndarray) -> sparse.csr_array:
        cells = owners.astype(np.int32), np.arange(len(owners), dtype=np.int32)
        return sparse.csr_array((weights.astype(np.float32), cells), (size, len(owners)))

    unweighted = summing(np.ones(len(owners)))
    if algorithm_of(settings).has_one_topic:
        is_content = facets.within(keys, facets.CONTENT + facets.CHATTER)[counts.indices]
        # A reply's weight is negligible beside a root post's, so it counts only if the thread has no root.
        votes = np.where(is_reply, 2.0**-30, 1)
        context = summing(votes / np.bincount(owners, votes)[owners]) @ masked(counts, ~is_content)
        counts = damped(unweighted @ masked(counts, is_content)) + masked(context, context.data > _LEAST_CONTEXT)
    else:
        counts = unweighted @ counts
    vectors = unit(summing(np.where(is_reply, _REPLY_MEANING, 1)) @ posts.vectors)
    return Documents(keys, counts.astype(np.float32).sorted_indices(), np.zeros(size, np.uint64), vectors)


def membership(clusters: np.ndarray, count: int, weights: np.ndarray | None = None) -> sparse.csr_array:
    """Documents x clusters, with 1 or the document's weight in its cluster. A cluster of -1 gives an empty row."""
    rows = np.flatnonzero(clusters >= 0)
    values = np.ones(len(rows), np.float32) if weights is None else weights[rows].astype(np.float32)
    return sparse.csr_array((values, (rows, clusters[rows])), (len(clusters), count))


def damped(counts: sparse.csr_array) -> sparse.csr_array:
    """A count c above 1 becomes 1 + ln c, since a repeated word tells less than its first use."""
    data = np.minimum(counts.data, 1 + np.log(np.maximum(counts.data, 1)))
    return sparse.csr_array((data, counts.indices, counts.indptr), counts.shape)


def masked(counts: sparse.csr_array, entries: np.ndarray) -> sparse.csr_array:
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
