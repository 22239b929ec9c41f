"""Updating a topic model with new posts, on Spark."""

from pyspark.sql import DataFrame

from microtopics.inference.model import TopicModel
from microtopics.inference.settings import ModelSettings
from microtopics.inference.updating import update
from microtopics.models.corpus import SparkCorpus
from microtopics.progress import Progress, silent
from microtopics.session import Hold, hold_in_memory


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
