"""Whether two groups of documents are one topic, judged from their summed counts."""

from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from microtopics.model import facets
from microtopics.model.documents import membership

# Neighbouring subjects, and like events of different years, have cosines of up to 0.7. The parts of one event have far
# less, but they also share their days, and then count as one from 0.27 on. Chosen on the labelled sets.
_ALIKE, _ALIKE_AT_ONE_TIME, _FOR_SHARED_DAYS = 0.72, 0.27, 0.7
_FOR_MEANING = 0.09  # what meaning usually adds to the likeness of one event's parts, which words alone would lack
_MEMORY_DAYS = 7  # documents this far apart are 1/e as near in time as those of one day
_ARRIVING_TOGETHER = 0.5  # stands for the shared days of two new stories, where days are unknown or have no weight
_FOR_SMALLNESS = 0.12  # of two stories at one time, a much smaller one is mostly a part of the other
_COMMON, _FEWEST_TOPICS = 0.02, 4  # uses per document, and topics, from which a word may be common to all topics
_LEADING = 0.2  # uses per document of a word that names a topic


def join_candidates(
    keys: pa.Array, counts: np.ndarray, sizes: np.ndarray, topics: int, weights: Mapping[str, float]
) -> np.ndarray:
    """The column that each column ends in. The first `topics` stay, and the others join whatever they repeat."""
    words = _words(keys, counts, sizes, topics)
    products = [_between_documents(words, words.sum(axis=0))]
    if weights.get(facets.MEANING) and (rows := facets.spans(keys).get(facets.MEANING)):
        mean = counts[rows].sum(axis=1) / max(sizes.sum(), 1)
        products.append(_between_documents(counts[rows] - np.outer(mean, sizes), sizes * (1 - mean @ mean)))
    is_candidate, trust = np.arange(len(sizes)) >= topics, min(weights.get(facets.DAY, 0), 1)
    together = np.outer(is_candidate, is_candidate)

    def needed(nearness: np.ndarray, dated: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        pairs = np.outer(dated, dated)
        near = _ARRIVING_TOGETHER + trust * (pairs > 0) * (nearness / pairs.clip(1) - _ARRIVING_TOGETHER)
        shared = np.where(together, near, _shared_days(nearness, dated))
        imbalance = 1 - np.minimum.outer(sizes, sizes) / np.maximum.outer(sizes, sizes).clip(1)
        for_smallness = _FOR_SMALLNESS * imbalance**2 * (shared / _ARRIVING_TOGETHER).clip(max=1)
        return _needed(shared) - for_smallness - _FOR_MEANING * (len(products) == 1)

    return _joined(products, [*_nearness(keys, counts), sizes.copy()], is_candidate, needed)


def join_topics(keys: pa.Array, counts: np.ndarray, sizes: np.ndarray, may_go: np.ndarray) -> np.ndarray:
    """The column that each topic ends in. Only the words that name them count, since ids are lost by it."""
    words = _words(keys, counts, sizes, len(sizes))
    words = np.where(words >= _LEADING * sizes, words, 0)
    products = [_between_documents(words, words.sum(axis=0))]
    return _joined(products, [*_nearness(keys, counts)], may_go, lambda *days: _needed(_shared_days(*days)))


def _joined(
    products: list[np.ndarray], sums: list[np.ndarray], may_go: np.ndarray, needed: Callable[..., np.ndarray]
) -> np.ndarray:
    """Joins the most alike pair while any has the likeness that is `needed`, given the `sums`.

    Of two that may go, the later does. A joined group's inner products, like its other figures, are sums.
    """
    ends, allowed = np.arange(len(may_go)), may_go[:, None] & ~np.eye(len(may_go), dtype=bool)
    while True:
        cosines = [_cosines(matrix) for matrix in products]
        # Meaning can only add, since it sets the parts of a corpus's only subject against each other.
        excess = np.where(allowed, np.maximum(cosines[0], np.mean(cosines, axis=0)) - needed(*sums), -1)
        if excess.max() < 0:
            return ends
        source, target = np.unravel_index(excess.argmax(), excess.shape)
        if may_go[target] and target > source:
            source, target = target, source
        ends[ends == source] = target
        for array in (*products, *sums, *(matrix.T for matrix in (*products, *sums) if matrix.ndim == 2)):
            array[target] += array[source]
            array[source] = 0
        allowed[source] = allowed[:, source] = False


def _words(keys: pa.Array, counts: np.ndarray, sizes: np.ndarray, topics: int) -> np.ndarray:
    """Counts of words, with hashtags among them, less the rate that a word has in three quarters of the corpus."""
    rows = facets.spans(keys).get(facets.SOCIAL, slice(0, 0))
    bare = pc.utf8_ltrim(facets.terms_of(keys[rows]), "#").dictionary_encode()
    words = membership(bare.indices.to_numpy(), len(bare.dictionary)).T @ counts[rows]
    filled = np.flatnonzero(sizes[:topics] >= 1)
    if len(filled) >= _FEWEST_TOPICS:
        common = np.flatnonzero(words[:, :topics].sum(axis=1) > _COMMON * sizes[:topics].sum())
        rates, weights = words[common][:, filled] / sizes[filled], sizes[filled]
        quartile = (weights[rates.argsort()].cumsum(axis=1) < weights.sum() / 4).sum(axis=1)
        words[common] = (words[common] - np.outer(np.sort(rates)[np.arange(len(common)), quartile], sizes)).clip(0)
    return words


def _between_documents(sums: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Inner products without the documents' `own` squares, which would make a small group unlike any other."""
    products = (sums.T @ sums).astype(np.float64)
    np.fill_diagonal(products, np.maximum(products.diagonal() - own, products.diagonal() / 2))
    return products


def _nearness(keys: pa.Array, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For two groups, the sum of exp(-days apart / memory) over their documents; and each one's dated documents."""
    rows = facets.spans(keys).get(facets.DAY, slice(0, 0))
    days = facets.terms_of(keys[rows]).cast(pa.int32()).to_numpy()
    by_day = counts[rows][days.argsort()].astype(np.float64)
    until = by_day.copy()
    for row, fading in enumerate(np.exp(-np.diff(np.sort(days)) / _MEMORY_DAYS)):
        until[row + 1] += fading * until[row]
    products = by_day.T @ until
    return products + products.T - by_day.T @ by_day, by_day.sum(axis=0)


def _cosines(products: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(products.diagonal().clip(1e-9))
    return products / np.outer(lengths, lengths)


def _needed(shared_days: np.ndarray) -> np.ndarray:
    return np.maximum(_ALIKE - _FOR_SHARED_DAYS * shared_days, _ALIKE_AT_ONE_TIME)


def _shared_days(nearness: np.ndarray, dated: np.ndarray) -> np.ndarray:
    """From 0 to 1: how much nearer in time two groups are to each other than to the rest of the corpus."""
    to_rest = (nearness.sum(axis=1) - nearness.diagonal())[:, None] - nearness
    to_rest /= np.maximum(dated[:, None] * (dated.sum() - dated[:, None] - dated), 1)
    return (nearness / np.outer(dated, dated).clip(1) - (to_rest + to_rest.T) / 2).clip(0)
