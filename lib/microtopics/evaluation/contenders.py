"""The models that a study can name. Most are settings of the one engine."""

from dataclasses import replace
from typing import Any

from pyspark.sql import DataFrame

from microtopics.distributed.corpus import SparkCorpus
from microtopics.engine.choice import is_embedded
from microtopics.engine.frames import Hold
from microtopics.errors import UserError
from microtopics.evaluation.dual_lda import prepare_dual_lda
from microtopics.evaluation.fitted import Fit, Fitted
from microtopics.evaluation.gibbs import prepare_gibbs
from microtopics.evaluation.settings import Model
from microtopics.meaning.space import Space
from microtopics.model.settings import ModelSettings
from microtopics.model.training import train

_PAPER = {
    "pooling": "author_day",
    "local_step": "mean_field",
    "start": "random",
    "encoder": "none",
    "earn_weights": False,
    "weigh_terms": False,
    "hashtag_weight": 1,
    "auxiliary": True,
    "entity_types": ("person", "organization", "location"),
    "author": False,
    "time": "beta",
    "alpha": "1/K",
    "eta": "1/K",
    "rate_delay": 4,
    "rate_power": 0.7,
    "batches": 8,
}
_LDA = {
    "local_step": "collapsed",
    "start": "random",
    "encoder": "none",
    "earn_weights": False,
    "weigh_terms": False,
    "hashtag_weight": 0,
    "auxiliary": False,
    "entity_types": (),
    "author": False,
    "time": "none",
}
_CHANGES: dict[str, dict[str, Any]] = {
    "paper": _PAPER,
    "gibbs": _PAPER,
    "lda": _LDA,
    "dual_lda": _LDA,
    "mllib": _LDA,
    "tot": {**_LDA, "time": "beta"},
    "twitter_lda": {**_LDA, "local_step": "single", "author": True},
}
_SHARED = {"pooling", "min_documents", "max_terms", "sample_size", "rounds"}


def settings_of(model: Model, configured: ModelSettings) -> ModelSettings:
    """`mftm` is whatever is configured. The others share only its documents and its limits."""
    if model == "mftm":
        return configured
    return ModelSettings(**{**configured.model_dump(include=_SHARED), **_CHANGES[model]})


def prepare(
    model: Model, enriched: DataFrame, space: Space | None, configured: ModelSettings, sweeps: int, hold: Hold
) -> Fit:
    """Pack the documents once, for any number of fits."""
    settings = settings_of(model, configured)
    if model == "dual_lda":
        return prepare_dual_lda(enriched, settings, hold)
    if model == "mllib":
        if is_embedded(enriched.sparkSession):
            raise UserError("The model mllib needs Apache Spark. Give --engine spark, or a session of get_spark().")
        from microtopics.evaluation.mllib import prepare_mllib  # pyspark.ml is slow to load

        return prepare_mllib(enriched, settings, hold)
    space = None if settings.encoder == "none" else space
    corpus = SparkCorpus(enriched, settings, hold, None, space)
    if model == "gibbs":
        return prepare_gibbs(corpus, settings, sweeps)

    def fit(topics: int, seed: int) -> Fitted:
        return Fitted.of(
            replace(train(corpus, settings.model_copy(update={"topics": topics, "seed": seed})), space=space)
        )

    return fit
