"""Stochastic variational inference: a start on a sample, then a few rounds over all documents."""

import time
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse

from microtopics.errors import UserError
from microtopics.inference import facets
from microtopics.inference.corpus import Corpus
from microtopics.inference.documents import Documents, gather
from microtopics.inference.global_step import blend
from microtopics.inference.held_out import HeldOut
from microtopics.inference.local_step import LocalStep, Statistics
from microtopics.inference.model import History, Round, TopicModel
from microtopics.inference.settings import ModelSettings
from microtopics.inference.start import first_members
from microtopics.inference.vocabulary import Survey, check_size, choose_vocabulary
from microtopics.progress import Progress, silent

_ENTRIES_PER_DOCUMENT = 40  # a sample of longer documents has fewer
_LARGEST_SMALL_BATCH, _PASSES_OVER_SAMPLE = 4000, 6
_FEWEST_SMALL_STEPS = {"merged": 20, "random": 50}
_LEAST_GAIN = 0.005


def train(corpus: Corpus, settings: ModelSettings, progress: Progress = silent) -> TopicModel:
    began = time.perf_counter()
    survey = corpus.survey(settings.max_terms)
    _check_documents(survey.documents, settings)
    vocabulary = choose_vocabulary(survey, settings)
    check_size(int((~facets.within(vocabulary, facets.TIME)).sum()), settings)
    progress("Finding the first topics", 0.25)
    held_out, sample = HeldOut.of(draw_sample(corpus, survey, vocabulary, settings))
    model = _start(sample, vocabulary, survey.documents, settings)
    history = History(survey.documents, time.perf_counter() - began, held_out.perplexity(model))
    while len(history.rounds) < settings.rounds and not history.converged:
        progress(f"Training, round {len(history.rounds) + 1}", 0.6 + 0.4 * len(history.rounds) / settings.rounds)
        began = time.perf_counter()
        statistics, sent, received = corpus.run(LocalStep.of(model, held_out.share))
        # The batch is the whole corpus, so its gradient has no noise and rho is 1.
        model = blend(model, statistics, 0, 1)
        done = Round(survey.documents, held_out.perplexity(model), time.perf_counter() - began, sent, received)
        converged = done.perplexity >= (1 - _LEAST_GAIN) * history.held_out[-1]
        history = history._replace(rounds=(*history.rounds, done), converged=converged)
    return replace(model, history=history)


def draw_sample(corpus: Corpus, survey: Survey, vocabulary: pa.Array, settings: ModelSettings) -> Documents:
    share = settings.sample_size / max(survey.documents, survey.entries / _ENTRIES_PER_DOCUMENT)
    fewest = 50 + 2 * (0 if settings.topics == "auto" else settings.topics)
    return gather(corpus.sample(min(1, max(share, fewest / survey.documents)), settings.seed), vocabulary)


def _check_documents(documents: int, settings: ModelSettings) -> None:
    if not documents:
        raise UserError(
            "No post has a usable term: all are empty, bare links or stop words. "
            "Check the text column, or give the linked pages with --pages."
        )
    if settings.topics != "auto" and settings.topics > documents:
        raise UserError(
            f"There are more topics ({settings.topics:,}) than documents ({documents:,}); copies count once, and so "
            f"does a thread. Give --topics {documents} or fewer, or --topics auto."
        )


def _start(sample: sparse.csr_array, vocabulary: pa.Array, documents: int, settings: ModelSettings) -> TopicModel:
    members = first_members(sample, vocabulary, settings)
    topics = members.shape[1]
    blank = TopicModel(
        settings=settings,
        vocabulary=vocabulary,
        counts=np.zeros((len(vocabulary), topics), np.float32),
        sizes=np.zeros(topics),
        borrowed=np.zeros(topics),
        alpha=np.full(topics, 1 / topics if settings.alpha == "1/K" else settings.alpha),
        topic_ids=np.arange(topics, dtype=np.int32),
        first_run=np.ones(topics, np.int32),
        next_id=topics,
    )
    placed = Statistics.of(sample, members)
    if settings.local_step == "single":
        return blend(blank, placed, 0, 1)
    if (settings.start, settings.local_step) == ("random", "mean_field"):
        noise = np.random.default_rng(settings.seed).gamma(100, 0.01, blank.counts.shape).astype(np.float32)
        return _small_steps(replace(blank, counts=noise), sample, documents)
    placed.counts[:] += 0.3 * placed.counts.mean(axis=1, keepdims=True)  # lets words change their topic
    return _small_steps(blend(blank, placed, 0, documents / members.nnz), sample, documents)


def _small_steps(model: TopicModel, sample: sparse.csr_array, documents: int) -> TopicModel:
    """Many steps of SVI on batches of the sample, each too small to be worth a Spark job."""
    settings, size = model.settings, sample.shape[0]
    batch_size = min(size, _LARGEST_SMALL_BATCH)
    order = np.random.default_rng(settings.seed).permutation(size)
    for number in range(max(_FEWEST_SMALL_STEPS[settings.start], _PASSES_OVER_SAMPLE * size // batch_size)):
        batch = sample[order[(number * batch_size + np.arange(batch_size)) % size]]
        rho = (number + settings.rate_delay) ** -settings.rate_power
        model = blend(model, LocalStep.of(model).tally([batch]), 1 - rho, rho * documents / batch_size)
    return model
