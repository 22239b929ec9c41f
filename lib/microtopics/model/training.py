"""Stochastic variational inference: initialisation on a sample, then rounds over minibatches or all documents."""

import time
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse

from microtopics.errors import UserError
from microtopics.model import facets
from microtopics.model.algorithms import algorithm_of
from microtopics.model.corpus import Corpus
from microtopics.model.documents import Documents, gather
from microtopics.model.global_step import blend
from microtopics.model.held_out import HeldOut
from microtopics.model.local_step import LocalStep, Statistics, hide_words
from microtopics.model.settings import ModelSettings
from microtopics.model.start import first_members
from microtopics.model.topic_model import History, Round, TopicModel
from microtopics.model.vocabulary import Survey, check_size, choose_vocabulary
from microtopics.progress import Progress, silent

_ENTRIES_PER_DOCUMENT = 40  # if documents have more terms, fewer are sampled, which bounds the driver's memory
_DRIVER_BATCH, _DRIVER_PASSES = 4000, 6  # SVI on the sample; a step costs V x K, so tiny minibatches would be slow
_FEWEST_DRIVER_STEPS = {"merged": 20, "random": 50}  # a random start has further to go
_LEAST_GAIN = 0.005  # in held-out perplexity; a smaller share is not worth another Spark job
_ROUNDS_COMPARED = 3  # one minibatch's gain may be noise


def train(corpus: Corpus, settings: ModelSettings, progress: Progress = silent) -> TopicModel:
    began = time.perf_counter()
    survey = corpus.survey(settings.max_terms)
    _check_documents(survey.documents, settings)
    vocabulary = choose_vocabulary(survey, settings)
    check_size(int((~facets.within(vocabulary, facets.AXES)).sum()), settings)
    progress("Finding the first topics", 0.25)
    # Hashtag terms serve only initialisation. In the model they would make a post's label depend on other posts.
    by_tags = facets.keyed(facets.CHATTER, facets.terms_of(vocabulary.filter(facets.within(vocabulary, facets.SOCIAL))))
    sample = draw_sample(corpus, survey, pa.concat_arrays([vocabulary, by_tags]).sort(), settings)
    held_out, seen = HeldOut.of(sample.over(vocabulary))
    members, weights = first_members(hide_words(sample, held_out.share)[0], settings)
    model, driver_steps = _start(seen, members, weights, survey.documents, settings)
    step = LocalStep.of(model, held_out.share)
    history = History(survey.documents, time.perf_counter() - began, held_out.perplexity(model, step))
    if members.nnz == survey.documents and corpus.batches == 1 and not driver_steps:
        # Every document is assigned already, by leave-one-out scores. In a round its own counts would bias its topic.
        model = blend(model, Statistics.of(sample.over(vocabulary), members), 0, 1)
        return replace(model, history=history._replace(converged=True))
    order = np.random.default_rng(settings.seed).permutation(corpus.batches).tolist() * settings.rounds
    for number, batch in enumerate(order):
        progress(f"Training, round {number + 1}", 0.6 + 0.4 * number / len(order))
        began = time.perf_counter()
        statistics, sent, received = corpus.run(step, batch)
        if not (documents := round(statistics.sizes.sum())):  # a tiny corpus leaves some minibatches empty
            continue
        rho = _rho(len(history.rounds), driver_steps, corpus.batches, settings)
        model = blend(model, statistics, 1 - rho, rho * (survey.documents / documents if corpus.batches > 1 else 1))
        step = LocalStep.of(model, held_out.share)
        done = Round(documents, held_out.perplexity(model, step), time.perf_counter() - began, sent, received, rho)
        history = history._replace(rounds=(*history.rounds, done))
        if _has_converged(history.held_out, min(corpus.batches, _ROUNDS_COMPARED)):
            return replace(model, history=history._replace(converged=True))
    return replace(model, history=history)


def _rho(number: int, driver_steps: int, batches: int, settings: ModelSettings) -> float:
    """How far round `number`, counted from 0, moves the model towards its batch."""
    if batches == 1:  # the gradient of the whole corpus has no noise
        return 1.0
    # This rate weights a batch in proportion to its number, so later batches, seen by a better model, count more.
    rho = 2 / (number + 2)
    return min(rho, _svi_rho(driver_steps + number, settings)) if driver_steps else rho


def _svi_rho(number: int, settings: ModelSettings) -> float:
    return float((number + settings.rate_delay) ** -settings.rate_power)


def _has_converged(perplexities: list[float], rounds: int) -> bool:
    return len(perplexities) > rounds and perplexities[-1] >= (1 - _LEAST_GAIN) * perplexities[-1 - rounds]


def draw_sample(corpus: Corpus, survey: Survey, vocabulary: pa.Array, settings: ModelSettings) -> Documents:
    share = settings.sample_size / max(survey.documents, survey.entries / _ENTRIES_PER_DOCUMENT)
    fewest = 50 + 2 * (0 if settings.topics == "auto" else settings.topics)  # enough to seed every topic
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


def _start(
    sample: Documents, members: sparse.csr_array, weights: dict[str, float], documents: int, settings: ModelSettings
) -> tuple[TopicModel, int]:
    """The first model, and the number of SVI steps that it took on the driver."""
    topics, algorithm = members.shape[1], algorithm_of(settings)
    blank = TopicModel(
        settings=settings,
        vocabulary=sample.keys,
        counts=np.zeros((len(sample.keys), topics), np.float32),
        sizes=np.zeros(topics),
        borrowed=np.zeros(topics),
        alpha=np.full(topics, 1 / topics if settings.alpha == "1/K" else settings.alpha),
        topic_ids=np.arange(topics, dtype=np.int32),
        first_run=np.ones(topics, np.int32),
        next_id=topics,
        weights=weights,
    )
    initial = Statistics.of(sample, members)
    if algorithm.has_one_topic:
        return blend(blank, initial, 0, 1), 0
    if settings.start == "random" and algorithm.is_mean_field:  # lambda starts as in Hoffman's online LDA
        noise = np.random.default_rng(settings.seed).gamma(100, 0.01, blank.counts.shape).astype(np.float32)
        noise[blank.rows(facets.MEANING)] = 0
        return _svi_on_driver(replace(blank, counts=noise), sample, documents)
    initial.counts[:] += 0.3 * initial.counts.mean(
        axis=1, keepdims=True
    )  # smoothed, so that a word can change its topic
    return _svi_on_driver(blend(blank, initial, 0, documents / members.nnz), sample, documents)


def _svi_on_driver(model: TopicModel, sample: Documents, documents: int) -> tuple[TopicModel, int]:
    """SVI on minibatches of the sample, each too small to be worth a Spark job."""
    settings, size = model.settings, len(sample.hashes)
    batch_size = min(size, _DRIVER_BATCH)
    order = np.random.default_rng(settings.seed).permutation(size)
    steps = max(_FEWEST_DRIVER_STEPS[settings.start], _DRIVER_PASSES * size // batch_size)
    for number in range(steps):
        batch = sample.take(order[(number * batch_size + np.arange(batch_size)) % size])
        rho = _svi_rho(number, settings)
        model = blend(model, LocalStep.of(model).accumulate([batch]), 1 - rho, rho * documents / batch_size)
    return model, steps
