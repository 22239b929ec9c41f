"""The studies. Each gives one row per variant, and notes what it scored and what it left out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics.engine.frames import Hold, at_once
from microtopics.enrichment.settings import EnrichmentSettings
from microtopics.errors import UserError
from microtopics.evaluation.ablations import ablations, facets_in
from microtopics.evaluation.contenders import prepare
from microtopics.evaluation.fitted import Fit
from microtopics.evaluation.samples import REFERENCE_POSTS, Bags, sample_texts, tokens
from microtopics.evaluation.settings import EvaluationSettings, Model
from microtopics.evaluation.testbed import Method, Placement, Testbed, Trial
from microtopics.meaning.space import Space
from microtopics.metrics.perplexity import perplexity
from microtopics.metrics.summary import summarise
from microtopics.model.settings import ModelSettings
from microtopics.progress import Progress

MOST_CLUSTERED = 8_000  # DBSCAN and the single pass need the distance of every pair
MOST_HELD_OUT = 5_000
_DEFAULT_MODELS: dict[str, tuple[Model, ...]] = {
    "models": ("mftm", "paper", "lda", "twitter_lda", "tot", "dual_lda", "tfidf"),
    "clusterers": ("mftm", "lda", "tfidf"),
    "sweep": ("mftm", "paper", "lda"),
    "perplexity": ("gibbs", "paper", "mftm", "lda"),
}


@dataclass(frozen=True)
class Studies:
    posts: DataFrame
    enrich: Callable[[DataFrame, EnrichmentSettings], DataFrame]  # POSTS to ENRICHED, held
    space: Space | None
    topics: int
    settings: EvaluationSettings
    model: ModelSettings
    enrichment: EnrichmentSettings
    hold: Hold
    progress: Progress
    notes: list[str] = field(default_factory=list)

    def models(self, labels: pd.DataFrame) -> pd.DataFrame:
        enriched, testbed = self._testbed(labels)
        threads = testbed.threads_in(enriched)

        def trials(model: Model) -> Iterator[Trial]:
            method = Method("kmeans" if model == "tfidf" else "direct")
            return testbed.score(self._place(model, enriched, testbed, threads, vectors=False), method)

        return summarise(self._for_each_model(trials), ["model"], [], ["nmi", "f"])

    def clusterers(self, labels: pd.DataFrame) -> pd.DataFrame:
        enriched, testbed = self._testbed(labels, MOST_CLUSTERED)
        threads = testbed.threads_in(enriched)

        def trials(model: Model) -> Iterator[Trial]:
            placed = self._place(model, enriched, testbed, threads, vectors=True)
            for clusterer in self.settings.clusterers:
                for distance in self.settings.distances[: 1 if clusterer == "direct" else None]:
                    if model != "tfidf" or (clusterer != "direct" and distance == "cosine"):
                        names = {
                            "clusterer": clusterer,
                            "distance": "" if clusterer == "direct" else distance,
                        }
                        method = Method(clusterer, distance, self.settings.radius)
                        yield from ({**names, **trial} for trial in testbed.score(placed, method))

        found = self._for_each_model(trials).drop(columns=["npmi", "diversity"], errors="ignore")
        return summarise(found, ["model"], ["clusterer", "distance"], ["nmi", "f"])

    def sweep(self, labels: pd.DataFrame) -> pd.DataFrame:
        enriched, testbed = self._testbed(labels)
        threads = testbed.threads_in(enriched)
        counts = self.settings.topic_counts or {-(-self.topics * halves // 2) for halves in (1, 2, 4, 8)}

        def trials(model: Model) -> Iterator[Trial]:
            fit = self._prepare(model, enriched, self.model)
            for topics in sorted(counts):
                with self._if_possible(f"{model} with {topics} topics", required=topics == min(counts)):
                    placed = testbed.place(fit, threads, topics, self.settings.seeds)
                    yield from ({"topics": topics, **trial} for trial in testbed.score(placed, Method()))

        return summarise(self._for_each_model(trials), ["model"], ["topics"], ["nmi", "f"])

    def ablations(self, labels: pd.DataFrame) -> pd.DataFrame:
        configured, testbed = self._testbed(labels)
        changes = list(
            ablations(
                facets_in(configured) | ({"meaning"} if self.space else set()),
                self.model,
                self.enrichment,
                self.settings.term_counts,
            )
        )
        trials = []
        for done, change in enumerate(changes):
            self.progress(change.name.capitalize(), done / len(changes))
            enriched = configured
            if change.enrichment:
                enriched = self.enrich(self.posts, self.enrichment.model_copy(update=change.enrichment))
            for name, sql in change.columns.items():
                enriched = enriched.withColumn(name, F.expr(sql))
            with self._if_possible(f'"{change.name}"', required=not done):
                fit = self._prepare("mftm", enriched, self.model.model_copy(update=change.model))
                placed = testbed.place(fit, testbed.threads_in(enriched), self.topics, self.settings.seeds)
                trials += [{"variant": change.name, **trial} for trial in testbed.score(placed, Method())]
        return summarise(pd.DataFrame(trials), ["variant"], [], ["nmi", "f"])

    def perplexity(self) -> pd.DataFrame:
        # Split before enrichment, and by the words: no copy of a held-out post and none of its terms trains.
        unseen = F.coalesce(F.col("fingerprint") % 10 == 0, F.lit(False))
        posts = self.hold(self.posts)
        enriched = self.enrich(posts.where(~unseen), self.enrichment)
        vocabulary, counts = Bags.of(sample_texts(enriched, REFERENCE_POSTS))
        held_out = tokens(sample_texts(posts.where(unseen), MOST_HELD_OUT), vocabulary)
        if len(np.unique(held_out.texts)) == len(held_out.texts):
            raise UserError("Too few posts have words for a tenth of them to be held out. Give more posts.")
        frequencies = counts.sum(axis=0)
        plain = perplexity(frequencies[:, None], np.ones(1), frequencies, held_out)
        self.notes.append(f"Word frequencies alone give {plain:.0f}, over {len(vocabulary):,} words.")

        def trials(model: Model) -> Iterator[Trial]:
            fit, seeds = self._prepare(model, enriched, self.model), self.settings.seeds
            fitted = at_once(partial(fit, self.topics, seed) for seed in seeds)
            for seed, (words, _) in zip(seeds, fitted, strict=True):
                value = perplexity(words.over(vocabulary), words.sizes, frequencies, held_out)
                yield {"seed": seed, "batch": "all", "perplexity": value}

        return summarise(self._for_each_model(trials), ["model"], [], ["perplexity"])

    def _for_each_model(self, trials: Callable[[Model], Iterator[Trial]]) -> pd.DataFrame:
        models: Sequence[Model] = self.settings.models or _DEFAULT_MODELS[self.settings.study]
        found = []
        for done, model in enumerate(models):
            self.progress(f"Evaluating {model}", done / len(models))
            with self._if_possible(model, required=bool(self.settings.models) or model == "mftm"):
                found += [{"model": model, **trial} for trial in trials(model)]
        return pd.DataFrame(found)

    @contextmanager
    def _if_possible(self, variant: str, required: bool) -> Iterator[None]:
        """A variant that does not suit the input is an error if it was asked for, and else a note."""
        try:
            yield
        except UserError as reason:
            if required:
                raise
            self.notes.append(f"Left out {variant}: {reason}")

    def _testbed(self, labels: pd.DataFrame, most: int | None = None) -> tuple[DataFrame, Testbed]:
        enriched = self.enrich(self.posts, self.enrichment)
        testbed = Testbed(enriched, labels, self.hold, most)
        scored = f"{len(testbed.labels):,}" + (" sampled" if testbed.sampled else "")
        self.notes.append(f"Scored on {scored} posts with {testbed.labels['label'].nunique()} labels.")
        if testbed.absent:
            self.notes.append(f"Labelled ids that no post has, and that are not scored: {testbed.absent:,}.")
        return enriched, testbed

    def _place(
        self, model: Model, enriched: DataFrame, testbed: Testbed, threads: DataFrame, vectors: bool
    ) -> list[Placement]:
        if model == "tfidf":
            return testbed.tfidf(self.settings.seeds, self.model.pooling != "post")
        fit = self._prepare(model, enriched, self.model)
        return testbed.place(fit, threads, self.topics, self.settings.seeds, vectors)

    def _prepare(self, model: Model, enriched: DataFrame, configured: ModelSettings) -> Fit:
        return prepare(model, enriched, self.space, configured, self.settings.gibbs_sweeps, self.hold)
