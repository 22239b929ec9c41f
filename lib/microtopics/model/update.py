"""Adding new posts to a fitted model. Those that fit no topic wait, until enough of them agree to make one."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from microtopics.model import facets
from microtopics.model.algorithms import algorithm_of
from microtopics.model.corpus import Corpus
from microtopics.model.documents import Documents, membership, pooled
from microtopics.model.global_step import blend, subtract
from microtopics.model.labelled import Labelled
from microtopics.model.labels import Labeller
from microtopics.model.local_step import LocalStep, Statistics
from microtopics.model.outgrown import FOUND, is_outgrown, with_time_earned, without_repeats
from microtopics.model.recent import Recent, labelled
from microtopics.model.stories import Standing, place
from microtopics.model.topic_model import TopicModel
from microtopics.model.vocabulary import frequencies_in, narrowed, widened


class Update(NamedTuple):
    model: TopicModel
    recent: pa.Table
    """The posts to give to the next update."""
    labels: pa.Table
    """Of the new posts."""
    relabelled: pa.Table
    """New labels of recent posts."""
    merged: dict[int, int]
    """The id that each lost topic has joined."""


def update(
    model: TopicModel,
    arrived: pa.Table,
    earlier: pa.Table | None,
    run: int,
    returning: Labelled | None = None,
    pinned: Callable[[], Collection[int]] = tuple,
) -> Update:
    """`arrived` has the posts that are marked `is_new`, with the rest of their threads, and `earlier` the recent ones.

    `returning` are new documents that had a topic before. They lead the others back to it, even if it is empty.
    `pinned` gives the topics that must not be merged into others.
    """
    new = arrived.filter(arrived["is_new"]).drop_columns("is_new")
    recent, is_old = Recent.of(model, new, earlier, run), ~pc.field("id").isin(new["id"].combine_chunks())
    documents = pooled(recent.posts, recent.owners, model.settings)
    has_words = documents.counts @ facets.within(documents.keys, facets.CONTENT) > 0  # a copy has none
    wide = widened(model, frequencies_in(documents)[0])
    guide = blend(wide, returning.statistics(wide.vocabulary, wide.topic_ids), 1, 1) if returning else wide
    documents, before = documents.over(wide.vocabulary), recent.columns(model, recent.posts["topic"])

    judge, waiting = Labeller.of(guide if returning else model), recent.of_documents(before < 0).filter(is_old)
    nearest, fits = recent.judged(model, pa.concat_tables([labelled(judge, arrived), labelled(judge, waiting)]))
    counted, is_new = before >= 0, recent.since == run
    best, agree, burst = place(guide, documents, Standing(np.where(counted, before, nearest), counted, is_new, fits))
    # A post that waits goes only to a topic that came after it, lest a story seep into an old one.
    may_teach = fits & ~burst & (is_new | (model.first_run[nearest] >= recent.since))
    founds = best >= model.topic_count
    joins = founds | (~counted & (may_teach | agree))
    adds = joins | (~counted & ~recent.have_room)

    updated = _with_topics(wide, best.max(initial=0) + 1, run)
    if (counted & founds).any():
        updated = subtract(updated, _sums(updated, documents, counted & founds, before))
    updated = _added(updated, documents, adds & has_words, best)
    updated = narrowed(updated, model.vocabulary, *frequencies_in(documents.take(adds & has_words & ~counted)))
    topics, merged = np.append(updated.topic_ids, -1)[np.where(adds, best, before)], dict[int, int]()
    if is_outgrown(updated):
        updated, merged = without_repeats(with_time_earned(updated), pinned())
        topics = np.array([merged.get(topic, topic) for topic in topics.tolist()], int)

    labeller = Labeller.of(updated)
    if (is_born := updated.topic_ids >= model.next_id).any():  # a copy goes where its words lead
        nearest, fits = recent.judged(updated, labelled(labeller, recent.of_documents(~has_words)))
        founds |= fits & is_born[nearest]
    return Update(
        updated,
        recent.restated(topics, np.where(adds, run, recent.since)).of_documents(recent.have_room & ~founds),
        labelled(labeller, arrived).filter(~is_old),
        labelled(labeller, recent.of_documents(joins | founds)).filter(is_old),
        {lost: heir for lost, heir in merged.items() if lost < model.next_id},
    )


def add_corpus(model: TopicModel, corpus: Corpus) -> TopicModel:
    """The model with each of these documents counted in its nearest topic."""
    survey = corpus.survey(model.settings.max_terms)
    if not survey.documents:
        return model
    wide = widened(model, survey.keys)
    statistics, _, _ = corpus.run(LocalStep.of(wide))
    return narrowed(blend(wide, statistics, 1, 1), model.vocabulary, survey.keys, survey.frequencies)


def _sums(model: TopicModel, documents: Documents, chosen: np.ndarray, columns: np.ndarray) -> Statistics:
    return Statistics.of(documents.take(chosen), membership(columns[chosen], model.topic_count))


def _added(model: TopicModel, documents: Documents, chosen: np.ndarray, columns: np.ndarray) -> TopicModel:
    statistics = _sums(model, documents, chosen, columns)
    if not algorithm_of(model.settings).has_one_topic:
        statistics = LocalStep.of(blend(model, statistics, 1, 1)).accumulate([documents.take(chosen)])
    # A topic without new documents does not decay, or it would fade away.
    return blend(model, statistics, 1 - model.settings.decay * np.minimum(statistics.sizes, 1), 1)


def _with_topics(model: TopicModel, count: int, run: int) -> TopicModel:
    if (added := int(count) - model.topic_count) <= 0:
        return model
    ids = list(range(model.next_id, model.next_id + added))
    return replace(
        model.with_topics(ids, run), metadata=model.metadata | {FOUND: [*model.metadata.get(FOUND, []), *ids]}
    )
