"""The columns of a model, as edits change them and as `train` keeps them."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse, special
from scipy.cluster.vq import kmeans, vq

from microtopics.errors import UserError
from microtopics.model import facets, weights
from microtopics.model.documents import Documents, gather, membership
from microtopics.model.edits import Piece, owners, seeds
from microtopics.model.global_step import blend, subtract
from microtopics.model.labelled import Labelled
from microtopics.model.local_step import LocalStep, Statistics
from microtopics.model.mixture import Mixture
from microtopics.model.start import as_words, with_one_topic
from microtopics.model.topic_ids import match_topics
from microtopics.model.topic_model import TopicModel
from microtopics.model.vocabulary import frequencies_in, narrowed, widened

_FEWEST_PER_PART = 2  # documents; one alone is no topic
_MOST_CLUSTERED = 10_000  # documents; they take a second, and more would not change the parts
_SURPLUSES = (0, 1, 3, 8)  # clusters per part at the start of each attempt; neither few nor many always do best
_SWEEPS = 12  # Gibbs sweeps before clusters merge, as in training
_ITERATIONS, _VECTOR_LENGTH = 20, 3  # the axes need only be rough; a vector then weighs as much as nine terms
_LEAST_PIECE = 0.1  # of a parent's documents; fewer would not make a column that draws its posts
_ALIKE, _LEAST_REST = 0.3, 0.15  # a cosine that only neighbouring subjects reach; a share that is more than strays
_PSEUDO_USES = 0.1  # they share out a term that the sample lacks


def split(
    model: TopicModel, topic: int, documents: Documents | None, parts: int, run: int
) -> tuple[TopicModel, list[Piece]]:
    """The model with the topic's counts shared out among new columns, as these of its documents cluster."""
    if documents is None or len(documents.hashes) < _FEWEST_PER_PART * parts:
        raise UserError(
            f"Topic {topic} has too few different posts for {parts} parts. Each part needs {_FEWEST_PER_PART}, and "
            "copies count once, as does a thread."
        )
    documents = gather([documents], model.vocabulary).take(slice(_MOST_CLUSTERED))  # by hash, so a random sample
    parents = np.flatnonzero(model.owners == topic)
    in_parent, in_part = _likeliest(model, documents, parents), _clusters(model, documents, parts)
    sizes = (membership(in_parent, len(parents)).T @ membership(in_part, in_part.max() + 1)).toarray()
    if sizes.shape[1] < 2:
        raise UserError(f"The posts of topic {topic} are too much alike to be split.")
    # A part's largest piece has the part's id.
    ids, count = np.full(sizes.shape, -1), sizes.shape[1]
    ids[sizes.argmax(axis=0), np.arange(count)] = model.next_id + np.arange(count)
    is_large = (sizes > _LEAST_PIECE * sizes.sum(axis=1, keepdims=True)) | np.eye(count, dtype=bool)[
        sizes.argmax(axis=1)
    ]
    is_further = is_large & (ids < 0)
    ids[is_further] = model.next_id + count + np.arange(is_further.sum())
    result, pieces = model.columns(model.owners != topic), []
    for row, parent in enumerate(parents.tolist()):
        own = np.flatnonzero(ids[row] >= 0)
        members = membership(np.where(in_parent == row, in_part, -1), count)[:, own]
        counts, shares = _shared_out(model, parent, Statistics.of(documents, members))
        result = result.with_topics(
            ids[row, own], run, counts, shares * model.sizes[parent], shares * model.borrowed[parent]
        )
        origin = int(model.topic_ids[parent]), int(model.first_run[parent])
        pieces += [Piece(int(ids[row, part]), model.next_id + int(part), *origin) for part in own]
    return result, pieces


def _clusters(model: TopicModel, documents: Documents, parts: int) -> np.ndarray:
    """Each document's part, of which 0 is the largest, from the attempt that best predicts left-out documents."""
    words = as_words(with_one_topic(documents, model.settings), model.weights)
    words = words.with_keys(np.bincount(words.counts.indices, minlength=len(words.keys)) > 0)
    random = np.random.default_rng(model.settings.seed)
    judge = Mixture(words, random, weigh_terms=False, weights=model.weights)

    def attempt(surplus: int) -> np.ndarray:
        order = random.permutation(len(words.hashes))
        mixture = Mixture(words.take(order), random, model.settings.weigh_terms, model.weights)
        if surplus:
            mixture.initialise(min(surplus * parts, len(order) // _FEWEST_PER_PART), _SWEEPS)
        else:  # Sweeps alone let one cluster take nearly all, where the parts have most words in common.
            mixture.assign(_by_principal_axes(mixture.documents, parts, random))
            mixture.refine()
        mixture.merge(parts)
        return mixture.clusters[np.argsort(order)]

    def merit(clusters: np.ndarray) -> tuple[int, float]:
        judge.assign(clusters)
        likelihood = special.logsumexp(judge.scores(words, clusters), axis=1, b=judge.sizes).sum(dtype=np.float64)
        return int((judge.sizes >= _FEWEST_PER_PART).sum()), float(likelihood)

    best = max(map(attempt, _SURPLUSES), key=merit)
    _, clusters, sizes = np.unique(best, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(-sizes, kind="stable"))[clusters]


def _by_principal_axes(documents: Documents, parts: int, random: np.random.Generator) -> np.ndarray:
    """k-means on the leading components of the documents' terms and vectors, which subspace iteration finds."""
    points = sparse.hstack([documents.within(facets.CONTENT).counts, documents.vectors * _VECTOR_LENGTH], "csr")
    places = random.normal(size=(points.shape[0], parts - 1))
    for _ in range(_ITERATIONS):
        places = points @ (points.T @ places)
        places = np.linalg.qr(places - places.mean(axis=0))[0]
    return vq(places, kmeans(places, parts, iter=3, seed=random)[0])[0]


def _shared_out(model: TopicModel, parent: int, sample: Statistics) -> tuple[np.ndarray, np.ndarray]:
    """The pieces' counts, which add up to the parent's, and their shares of its documents."""
    whole, meaning = model.counts[:, [parent]], model.rows(facets.MEANING)
    shares = (sample.sizes + 1e-6) / (sample.sizes + 1e-6).sum()
    uses = sample.counts.clip(0) + _PSEUDO_USES * shares
    counts = whole * uses / uses.sum(axis=1, keepdims=True)
    sums = sample.counts[meaning] * model.sizes[parent] / max(sample.sizes.sum(), 1)
    counts[meaning] = sums + (whole[meaning] - sums.sum(axis=1, keepdims=True)) * shares
    return counts, shares


def rejoined(model: TopicModel, pieces: Sequence[Piece]) -> TopicModel:
    """The model as it was before the split that made these pieces, with what they have learned since."""
    first_runs = {piece.parent: piece.parents_first_run for piece in pieces}
    parent_of = {piece.column: piece.parent for piece in pieces}
    members = np.array([[parent_of.get(id_) == parent for parent in first_runs] for id_ in model.topic_ids.tolist()])
    sums = (each @ members for each in (model.counts, model.sizes, model.borrowed))
    return model.columns(members.sum(axis=1) == 0).with_topics(list(first_runs), list(first_runs.values()), *sums)


def with_own_topics(model: TopicModel, labelled: Labelled, step: LocalStep) -> TopicModel:
    """The model with these documents moved to the columns that their labels name. `step` tells where they were."""
    counts, sizes = step.run(labelled.by_topic.values())
    missing = 0, model.topic_count - len(sizes)
    left = subtract(
        model,
        Statistics(
            np.pad(counts, ((0, 0), missing)) / np.float32(labelled.share), np.pad(sizes, missing) / labelled.share
        ),
    )
    return blend(left, labelled.statistics(model.vocabulary, model.topic_ids), 1, 1)


def with_first_counts(model: TopicModel, topic: int, documents: Documents, share: float) -> TopicModel:
    """The model with documents that it has never counted, and so with their new terms."""
    keys, frequencies = frequencies_in(documents)
    wide = widened(model, keys)
    wide = blend(wide, Labelled({topic: documents}, share).statistics(wide.vocabulary, wide.topic_ids), 1, 1)
    return narrowed(wide, model.vocabulary, keys, frequencies / share)


def without_emptied_terms(model: TopicModel, before: TopicModel) -> TopicModel:
    """A post that has only such terms must not seem to be known. Both models have the same rows."""
    stays = model.counts.any(axis=1) | ~before.counts.any(axis=1)
    return narrowed(model, model.vocabulary.filter(stays), model.vocabulary[:0], np.zeros(0))


def carried_over(
    new: TopicModel, old: TopicModel, labelled: Labelled | None, run: int, kept: Sequence[int]
) -> TopicModel:
    """The new model with the old one's ids and edits, and its `kept` columns, whose documents are `labelled`.

    A new fit need not find those topics again, so they are counted from their posts, which leave the new topics.
    """
    new = match_topics(new, old, run, kept)
    if not kept:
        return new
    first_runs = dict(zip(old.topic_ids.tolist(), old.first_run.tolist(), strict=True))
    model = new.with_topics(kept, [first_runs.get(column, 1) for column in kept])
    if labelled is None:
        return model
    model = with_own_topics(model, _without_fringes(old, _by_column(old, labelled)), LocalStep.of(new))
    # A new topic that was mostly a kept one again must go, unless the rest of it is about something else.
    count = new.topic_count
    left, is_alike = model.sizes[:count], model.similarity()[:count, count:].max(axis=1) >= _ALIKE
    stays = left >= new.sizes * np.where(is_alike, 0.5, _LEAST_REST)
    return model.columns(np.append(stays, np.ones(len(kept), bool)))


def _by_column(model: TopicModel, labelled: Labelled) -> Labelled:
    by_column = dict(labelled.by_topic)
    for topic in labelled.by_topic.keys() & owners(model.edits).values():
        if len(columns := np.flatnonzero(model.owners == topic)):  # a lost model lacks those of a dropped topic
            documents = by_column.pop(topic)
            found = model.topic_ids[columns[_likeliest(model, documents.over(model.vocabulary), columns)]]
            by_column |= {column: documents.take(found == column) for column in np.unique(found).tolist()}
    return labelled._replace(by_topic=by_column)


def _without_fringes(model: TopicModel, labelled: Labelled) -> Labelled:
    """A seed keeps only as many documents as it had, the most typical, or else each `train` would widen it."""
    seeded = np.isin(model.topic_ids, [column for _, columns in seeds(model.edits) for column in columns])
    if not seeded.any():
        return labelled
    by_column, evidence = dict(labelled.by_topic), weights.evidence(model)
    for place in np.flatnonzero(seeded):
        if documents := by_column.get(column := int(model.topic_ids[place])):
            scores = (documents.over(model.vocabulary).counts @ evidence[:, place]).round(3)
            ranked = np.lexsort((documents.hashes, -scores))
            by_column[column] = documents.take(ranked[: int(np.ceil(model.sizes[place] * labelled.share))])
    return labelled._replace(by_topic=by_column)


def _likeliest(model: TopicModel, documents: Documents, columns: np.ndarray) -> np.ndarray:
    """Each document's place in `columns`. By terms alone, since its vector may be in another model's space."""
    if len(columns) == 1:
        return np.zeros(len(documents.hashes), int)
    few = model.columns(columns)
    return (documents.counts @ weights.evidence(few) + np.log(weights.shares(few))).argmax(axis=1)
