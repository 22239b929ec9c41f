"""Updating a topic model with new posts, on Spark."""

from pyspark.sql import DataFrame

from microtopics.distributed.corpus import SparkCorpus
from microtopics.engine.frames import Hold, hold_in_memory
from microtopics.model.settings import ModelSettings
from microtopics.model.topic_model import TopicModel
from microtopics.model.update import update
from microtopics.progress import Progress, silent


def update_model(
    model: TopicModel,
    new_enriched: DataFrame,
    settings: ModelSettings,
    run: int,
    hold: Hold = hold_in_memory,
    progress: Progress = silent,
    exchange: str | None = None,
) -> TopicModel:
    """The model with the new posts' counts added, and a new topic for each burst that no topic explains."""
    progress("Packing documents", 0.0)
    return update(model, SparkCorpus(new_enriched, settings, hold, exchange, model.space), settings, run, progress)
