"""Adding new documents to a fitted model."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse

from microtopics.model import facets
from microtopics.model.corpus import Corpus
from microtopics.model.documents import Documents, membership
from microtopics.model.global_step import blend
from microtopics.model.labelled import Labelled
from microtopics.model.local_step import LocalStep, Statistics
from microtopics.model.mixture import ALIKE, Mixture
from microtopics.model.settings import ModelSettings
from microtopics.model.start import as_words, one_row_per_word, surplus_for, with_one_topic
from microtopics.model.topic_model import TopicModel
from microtopics.model.training import draw_sample
from microtopics.model.vocabulary import MOST_CELLS, choose_vocabulary
from microtopics.progress import Progress, silent

# Topics are never merged later, so a new one needs 15 documents, and 5% of the new ones or a quarter of a median topic.
_SMALLEST_BURST, _SHARE_OF_NEW, _SHARE_OF_TOPIC = 15, 0.05, 0.25
_LEAST_NOVELTY = 0.5  # nats per term over the best old topic; with less, old topics would be split
_PROBES, _MOST_EXAMINED = 4000, 30_000  # synthetic and new documents; they bound the time that the search takes


def update(
    model: TopicModel,
    corpus: Corpus,
    settings: ModelSettings,
    run: int,
    progress: Progress = silent,
    returning: Labelled | None = None,
) -> TopicModel:
    """`returning` are new documents that had a topic before. They lead the others back to it, even if it is empty."""
    survey = corpus.survey(settings.max_terms)
    if not survey.documents:
        return model
    model = replace(model, settings=settings)
    arrived = choose_vocabulary(survey, settings, keep_rare=False)
    model = _over(model, pa.concat_arrays([model.vocabulary, arrived]).unique().sort())
    progress("Looking for new topics", 0.3)
    sample = draw_sample(corpus, survey, model.vocabulary, settings)
    guide = blend(model, returning.statistics(model.vocabulary, model.topic_ids), 1, 1) if returning else model
    members = _assign(guide, sample, survey.documents, np.random.default_rng([settings.seed, run]))
    model, guide = (_with_topics(each, members.shape[1], run) for each in (model, guide))
    progress("Adding the new posts", 0.7)
    provisional = blend(guide, Statistics.of(sample, members), 1, survey.documents / max(members.nnz, 1))
    statistics, _, _ = corpus.run(LocalStep.of(provisional))
    # A topic without new documents does not decay, or it would fade away.
    keep = 1 - settings.decay * np.minimum(statistics.sizes, 1)
    return _pruned(blend(model, statistics, keep, 1))


def _assign(model: TopicModel, sample: Documents, arrived: int, random: np.random.Generator) -> sparse.csr_array:
    """Documents x topics, with a further topic for each burst."""
    order = random.permutation(len(sample.hashes))[:_MOST_EXAMINED]
    documents = as_words(with_one_topic(sample.take(order), model.settings), model.weights)
    known = one_row_per_word(sample, model.weights).T @ model.counts

    def over(rows: np.ndarray) -> Mixture:
        chosen = documents.with_keys(rows)
        return Mixture(chosen, random, model.settings.weigh_terms, model.weights, (known[rows], model.sizes))

    # Bursts are found by content alone, since every new post differs from the old ones in its date.
    content = facets.within(model.vocabulary, facets.CONTENT + facets.MEANING)
    clusters = np.full(len(sample.hashes), -1)
    if not content[documents.counts.indices].any():
        return membership(clusters, model.topic_count)
    mixture, room = over(content), max(0, MOST_CELLS // len(model.vocabulary) - model.topic_count)
    # Fewer seeds and sweeps than in training, since most documents join an old topic.
    mixture.initialise(min(room, len(order) // _SMALLEST_BURST, surplus_for(len(order)) // 4), sweeps=9)
    mixture.merge(model.topic_count, ALIKE, _probes(known[content], model.sizes, mixture.documents, random))
    share = min(_SHARE_OF_NEW, _SHARE_OF_TOPIC * np.median(model.sizes) / arrived)
    while not (stays := _old_or_burst(mixture, max(_SMALLEST_BURST, share * len(order)))).all():
        mixture.keep(stays)
    final = over(np.ones(len(model.vocabulary), bool))
    final.assign(mixture.clusters)
    final.refine()
    clusters[order] = final.clusters
    return membership(clusters, len(final.sizes))


def _old_or_burst(mixture: Mixture, smallest: float) -> np.ndarray:
    """True for the old topics, and for the large clusters that no old topic explains."""
    scores = mixture.scores(mixture.documents, mixture.clusters)
    gains = scores[np.arange(len(scores)), mixture.clusters] - scores[:, : mixture.old_topics].max(axis=1)
    needed = _LEAST_NOVELTY * mixture.lengths(mixture.documents)
    stays = (mixture.sizes >= smallest) & (np.bincount(mixture.clusters, gains - needed, len(mixture.sizes)) > 0)
    stays[: mixture.old_topics] = True
    return stays


def _probes(counts: np.ndarray, sizes: np.ndarray, like: Documents, random: np.random.Generator) -> Documents:
    """Synthetic documents sampled from the old topics, whose real documents are not at hand."""
    length = max(1, like.counts.nnz // len(like.hashes))
    wanted = np.ceil(min(_PROBES, sizes.sum()) * sizes / max(sizes.sum(), 1e-9)).astype(int)
    vectors = np.repeat((counts[like.meaning] / sizes.clip(1)).T, wanted, axis=0).astype(np.float32)
    cdfs = np.cumsum(counts.T * facets.within(like.keys, facets.CONTENT), axis=1, dtype=np.float64)
    drawn = [cdf.searchsorted(cdf[-1] * random.random(n * length)) for cdf, n in zip(cdfs, wanted, strict=True)]
    terms = np.concatenate(drawn)
    starts = np.arange(0, len(terms) + 1, length)
    probes = sparse.csr_array((np.ones(len(terms), np.float32), terms, starts), (len(vectors), len(counts)))
    return Documents(like.keys, probes, np.zeros(len(vectors), np.uint64), vectors)


def _over(model: TopicModel, vocabulary: pa.Array) -> TopicModel:
    counts = np.zeros((len(vocabulary), model.topic_count), np.float32)
    counts[facets.rows_of(model.vocabulary, vocabulary)] = model.counts
    return replace(model, vocabulary=vocabulary, counts=counts)


def _with_topics(model: TopicModel, count: int, run: int) -> TopicModel:
    added = count - model.topic_count
    return replace(
        model,
        counts=np.pad(model.counts, ((0, 0), (0, added))),
        sizes=np.pad(model.sizes, (0, added)),
        borrowed=np.pad(model.borrowed, (0, added)),
        alpha=np.pad(model.alpha, (0, added), "median"),
        topic_ids=np.append(model.topic_ids, model.next_id + np.arange(added)).astype(np.int32),
        first_run=np.pad(model.first_run, (0, added), constant_values=run),
        next_id=model.next_id + added,
    )


def _pruned(model: TopicModel) -> TopicModel:
    """Drops the rarest terms beyond `max_terms`."""
    stays = facets.within(model.vocabulary, facets.AXES)
    terms = np.flatnonzero(~stays)
    commonest = np.argsort(-model.counts.sum(axis=1)[terms].round(2), kind="stable")  # rounded, so ties go by term
    stays[terms[commonest[: model.settings.max_terms]]] = True
    return replace(model, vocabulary=model.vocabulary.filter(stays), counts=model.counts[stays])
