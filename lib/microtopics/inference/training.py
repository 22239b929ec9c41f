"""Stochastic variational inference: a start on a sample, then rounds over all documents."""

import time
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from microtopics.errors import UserError
from microtopics.inference import facets, start, weights
from microtopics.inference.documents import Documents, gather
from microtopics.inference.local_step import LocalStep, Statistics, hide_words
from microtopics.inference.model import History, Round, TopicModel
from microtopics.inference.settings import ModelSettings
from microtopics.progress import Progress, silent

MOST_CELLS = 100_000_000


class Survey(NamedTuple):
    documents: int
    entries: int
    keys: pa.Array  # the commonest first
    frequencies: np.ndarray  # documents per key


class Corpus(Protocol):
    """Documents that may be too many for one machine."""

    def survey(self, most_keys: int) -> Survey: ...
    def sample(self, share: float, seed: int) -> list[Documents]: ...
    def run(self, step: LocalStep) -> tuple[Statistics, int, int]:
        """The step's statistics over all documents, and the bytes sent and received."""


def train(corpus: Corpus, settings: ModelSettings, progress: Progress = silent) -> TopicModel:
    survey = corpus.survey(settings.max_terms)
    if not survey.documents:
        raise UserError("No post has a usable word. Check the text column and the stop words.")
    if settings.topics != "auto" and settings.topics > survey.documents:
        raise UserError(
            f"{settings.topics} topics are more than the {survey.documents} distinct documents. Lower --topics."
        )
    vocabulary = survey.keys.filter(
        survey.frequencies >= (settings.min_documents if survey.documents > 100 else 1)
    ).sort()
    progress("Finding the first topics", 0.2)
    sample = gather(corpus.sample(min(1, settings.sample_size / survey.documents), settings.seed), vocabulary)
    members = start.cluster(sample.counts, vocabulary, settings.topics, np.random.default_rng(settings.seed))
    topics = members.shape[1]
    model = TopicModel(
        settings,
        vocabulary,
        np.ascontiguousarray((sample.counts.T @ members).toarray()),
        members.sum(axis=0),
        np.zeros(topics),
        np.full(topics, 1 / topics),
        np.arange(topics, dtype=np.int32),
        np.ones(topics, np.int32),
        topics,
    )
    began = time.perf_counter()
    statistics, sent, received = corpus.run(LocalStep.of(model))
    done = Round(survey.documents, 0.0, time.perf_counter() - began, sent, received)
    return replace(
        model,
        counts=statistics.counts,
        sizes=statistics.sizes,
        history=History(survey.documents, 0, 0, (done,), True),
    )
