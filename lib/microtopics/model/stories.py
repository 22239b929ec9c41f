"""Finding new topics among the recent documents."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from microtopics.model import facets
from microtopics.model.catalogue import FACETS
from microtopics.model.documents import Documents, membership
from microtopics.model.likeness import join_candidates
from microtopics.model.local_step import Statistics
from microtopics.model.mixture import Known, Mixture
from microtopics.model.start import one_row_per_word, with_one_topic
from microtopics.model.topic_model import TopicModel
from microtopics.model.vocabulary import MOST_CELLS

# A story needs 15 documents that fit nothing. Where they fit some topic, it needs 5% of the recent documents or a
# quarter of a median topic, or each day's minor news would become one.
_SMALLEST_STORY, _SHARE_OF_RECENT, _SHARE_OF_TOPIC = 15, 0.05, 0.25
_LEAST_NOVELTY = 0.5  # nats per term over the best old topic; with less, old topics would be split
# A term bursts if five documents have it, and its log likelihood ratio is more than chance gives any of 100,000 terms.
_FEWEST_USES, _LEAST_SURPRISE, _LEAST_LIFT = 5, 12, 4
_LEAST_BURSTING = 0.25  # of a story's documents have such a term; misfits of the usual kinds also form clusters
_MOST_SEEDS = 40  # of each of two kinds; a story that gets none is found by the next refresh
_CONTENT = facets.CONTENT + facets.MEANING  # stories are found by these alone, since all new posts differ in their date
_JOININGS = 2  # sweeps follow each, after which more clusters may be alike
_TELLING = 0.005  # uses per document of a topic; rarer terms cost time, and hardly change its likeness to another
_PRIOR_DOCUMENTS = 2  # for each old topic; the rest of its prior is its share of the recent documents
_TIME_IN_PLACING = 0.3  # at its full weight, a young topic would draw in all other posts of its few days


class Standing(NamedTuple):
    columns: np.ndarray
    """Each document's topic so far, or -1."""
    counted: np.ndarray
    """Whether the model holds it in that topic."""
    is_new: np.ndarray
    fits: np.ndarray


class Placed(NamedTuple):
    columns: np.ndarray
    """Each document's best topic. Those past the model's are new."""
    agree: np.ndarray
    """The documents of a story, which is a new topic or else continues an old one."""
    burst: np.ndarray
    """The documents with a term that the old topics do not explain."""


def place(model: TopicModel, documents: Documents, standing: Standing) -> Placed:
    """The model has a row for every key of the documents."""
    old, (columns, counted, is_new, fits) = model.topic_count, standing
    weights = model.weights | {letter: _TIME_IN_PLACING * model.weights.get(letter, 1) for letter in facets.TIME}
    # Days tell whether two stories are one, even where they have no weight in placing a document.
    to_words = one_row_per_word(documents, weights | {facets.DAY: 1})
    documents = documents._replace(counts=with_one_topic(documents, model.settings).counts @ to_words)
    has_words = documents.counts @ facets.within(documents.keys, facets.CONTENT) > 0
    counted, fits = counted & has_words, (counted | fits) & has_words
    known = _without(Known(to_words.T @ model.counts, model.sizes), documents.take(counted), columns[counted])
    bursting = _bursting(documents.take(has_words), columns[has_words], is_new[has_words], known)
    uses = documents.counts[:, bursting].tocsc()
    seeds = _seeds(uses, room=max(0, MOST_CELLS // len(model.vocabulary) - old))
    burst, agree = uses.sum(axis=1) > 0, np.zeros(len(columns), bool)

    def mixture(chosen: np.ndarray, letters: str, clusters: np.ndarray) -> Mixture:
        random, prior = np.random.default_rng(0), Known(known.counts, np.full(old, _PRIOR_DOCUMENTS))
        mixture = Mixture(documents.take(chosen), random, model.settings.weigh_terms, weights, prior, letters)
        mixture.assign(clusters[chosen])
        return mixture

    # The other documents would only drift to the largest cluster, and blur it.
    placed, columns = fits | burst, np.where(seeds >= 0, old + seeds, columns)
    if (seeds >= 0).any():
        seeded = mixture(has_words, _CONTENT, np.where(placed, columns, -1))
        placed[has_words] |= seeded.scores(seeded.documents, seeded.clusters)[:, old:].max(axis=1) > 0
        search = mixture(placed, _CONTENT, columns)
        search.refine()
        agree[placed] = _join_repeats(search, documents.take(placed), known, model.weights)
        enough = max(_SMALLEST_STORY, min(_SHARE_OF_RECENT * len(columns), _SHARE_OF_TOPIC * np.median(model.sizes)))
        while not (stays := _old_or_story(search, burst[placed], fits[placed], enough)).all():
            search.keep(stays)
        columns[placed] = search.clusters
    if placed.any():
        final = mixture(placed, "".join(FACETS), columns)
        final.refine()
        columns[placed] = final.clusters
    return Placed(np.where(columns < 0, model.sizes.argmax(), columns), agree | (columns >= old), burst)


def _join_repeats(search: Mixture, documents: Documents, known: Known, weights: Mapping[str, float]) -> np.ndarray:
    """Joins each new cluster to what it repeats. Gives the documents of a story that only continues an old topic."""
    old, agree = len(known.sizes), np.zeros(len(search.clusters), bool)
    rows = (known.counts >= (_TELLING * known.sizes.clip(1)).astype(np.float32)).max(axis=1)
    rows[documents.counts.indices] = True
    rows |= facets.within(documents.keys, facets.AXES)
    documents, known = documents.with_keys(rows), known._replace(counts=known.counts[rows])
    for _ in range(_JOININGS):
        counts, sizes = Statistics.of(documents, membership(search.clusters, len(search.sizes)))
        counts[:, :old] += known.counts
        sizes[:old] += known.sizes
        ends = join_candidates(documents.keys, counts, sizes, old, weights)[search.clusters]
        if (ends == search.clusters).all():
            break
        continues = (search.clusters >= old) & (ends < old)
        agree |= continues & (np.bincount(ends, continues)[ends] >= _SMALLEST_STORY)
        search.assign(np.union1d(np.arange(old), ends).searchsorted(ends))
        search.refine()
    return agree


def _without(model: Known, documents: Documents, columns: np.ndarray) -> Known:
    """The model's counts and sizes without these documents, which would otherwise speak for their own topics."""
    known, members = model.counts, membership(columns, len(model.sizes))
    cells = (documents.counts.T @ members).tocoo()
    known[cells.coords] = (known[cells.coords] - cells.data).clip(0)
    known[documents.meaning] -= (members.T @ documents.vectors).T
    return Known(known, (model.sizes - members.sum(axis=0)).clip(0))


def _bursting(documents: Documents, columns: np.ndarray, new: np.ndarray, old: Known) -> np.ndarray:
    """The terms of new documents that are far commoner than the old topics predict, the most surprising first."""
    counts, total, (known, sizes) = documents.counts, max(len(columns), 1), old
    uses = np.bincount(counts.indices, minlength=len(documents.keys))
    is_current = np.bincount(counts[new].indices, minlength=len(uses)) > 0
    terms = np.flatnonzero((uses >= _FEWEST_USES) & is_current & facets.within(documents.keys, facets.CONTENT))
    # A topic that grows explains its own words.
    by_topic = known[terms] @ (np.bincount(columns[columns >= 0], minlength=len(sizes)) / sizes.clip(1))
    expected = np.maximum(by_topic, known[terms].sum(axis=1) * total / max(sizes.sum(), 1))
    # The G-test of two rates. A model smaller than the batch counts as its equal, or nothing could surprise it.
    ratio = max(sizes.sum() / total, 1)
    now, before = counts[:, terms].sum(axis=0), expected * ratio
    pooled = (now + before) / (1 + ratio)
    surprise = special.rel_entr(now, pooled) + special.rel_entr(before, pooled * ratio)
    chosen = (surprise >= _LEAST_SURPRISE) & (now >= _LEAST_LIFT * expected)
    return terms[chosen][np.argsort(-surprise[chosen].round(2), kind="stable")]


def _seeds(uses: sparse.csc_array, room: int) -> np.ndarray:
    """A first cluster, or -1, for each document. Each cluster has the users of one bursting term."""
    seeds, count, passed = np.full(uses.shape[0], -1), 0, []
    for users in np.split(uses.indices, uses.indptr[1:-1]):
        if count < min(_MOST_SEEDS, room) and len(fresh := users[seeds[users] < 0]) >= _FEWEST_USES:
            seeds[fresh], count = count, count + 1
        elif len(users) >= 2 * _SMALLEST_STORY:
            passed.append(users)
    # Two stories may share their leading term, so further terms cut the clusters up. The parts of one join again.
    for number, users in enumerate(passed[: min(_MOST_SEEDS, room - count)]):
        seeds[users] = count + number
    return seeds


def _old_or_story(mixture: Mixture, burst: np.ndarray, fits: np.ndarray, enough: float) -> np.ndarray:
    """True for the old topics, and for the large clusters that no old topic explains."""
    clusters, old, count = mixture.clusters, mixture.old_topics, len(mixture.sizes)
    if count == old:
        return np.ones(old, bool)
    scores, summed = mixture.scores(mixture.documents, clusters), partial(np.bincount, clusters, minlength=count)
    is_rival = (np.arange(count) < old) | (mixture.sizes > mixture.sizes[clusters, None])
    has_a_place = fits | (np.where(is_rival, scores, -np.inf).argmax(axis=1) >= old)
    is_large = summed(np.where(has_a_place, _SMALLEST_STORY / enough, 1)).round(3) >= _SMALLEST_STORY
    gains = scores[np.arange(len(scores)), clusters] - scores[:, :old].max(axis=1)
    # A story that outnumbers the old documents is the background itself, and gains little. But it fits nothing.
    is_novel = (summed(gains - _LEAST_NOVELTY * mixture.lengths(mixture.documents)) > 0) | (summed(0.5 - fits) > 0)
    return (np.arange(count) < old) | (is_large & is_novel & (summed(burst - _LEAST_BURSTING) >= 0))
