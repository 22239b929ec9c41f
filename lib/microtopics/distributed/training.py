"""Fitting a topic model on Spark."""

from dataclasses import replace

from pyspark.sql import DataFrame

from microtopics.distributed.corpus import SparkCorpus
from microtopics.engine.frames import Hold, hold_in_memory
from microtopics.meaning.space import Space
from microtopics.model.settings import ModelSettings
from microtopics.model.topic_model import TopicModel
from microtopics.model.training import train
from microtopics.progress import Progress, silent


def fit_model(
    enriched: DataFrame,
    settings: ModelSettings,
    hold: Hold = hold_in_memory,
    progress: Progress = silent,
    exchange: str | None = None,
    space: Space | None = None,
    posts: int = 0,
) -> TopicModel:
    """Fit on a `SparkCorpus` of the posts, read once. `exchange` is a folder that driver and executors share."""
    progress("Packing documents", 0.0)
    return replace(
        train(SparkCorpus(enriched, settings, hold, exchange, space, posts), settings, progress), space=space
    )
