"""Updating a topic model with posts that come and go."""

import numpy as np
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from microtopics.distributed.batches import DOCUMENT, PACKING_COLUMNS, own_columns, received
from microtopics.distributed.corpus import SparkCorpus
from microtopics.engine.frames import Hold, hold_in_memory
from microtopics.model.documents import pack
from microtopics.model.labelled import Labelled
from microtopics.model.local_step import LocalStep, Statistics
from microtopics.model.settings import ModelSettings
from microtopics.model.topic_model import TopicModel
from microtopics.model.update import update
from microtopics.progress import Progress, silent

_LABELLED_POSTS = 100_000  # the driver packs them in seconds


def update_model(
    model: TopicModel,
    new_enriched: DataFrame,
    settings: ModelSettings,
    run: int,
    hold: Hold = hold_in_memory,
    progress: Progress = silent,
    exchange: str | None = None,
    returning: Labelled | None = None,
) -> TopicModel:
    """The model with the new posts' counts added, and a new topic for each burst that no topic explains."""
    progress("Packing documents", 0.0)
    corpus = SparkCorpus(new_enriched, settings, hold, exchange, model.space)
    return update(model, corpus, settings, run, progress, returning)


def count_posts(model: TopicModel, enriched: DataFrame, hold: Hold, exchange: str | None) -> Statistics:
    """What these posts add to the model's counts, in the topics that it gives them."""
    corpus = SparkCorpus(enriched, model.settings, hold, exchange, model.space)
    if not corpus.survey(0).documents:
        return Statistics(np.zeros_like(model.counts), np.zeros(model.topic_count))
    return corpus.run(LocalStep.of(model))[0]


def sample_labelled(model: TopicModel, enriched: DataFrame, labels: DataFrame) -> Labelled | None:
    """Documents of the enriched posts that have a `topic` in `labels`."""
    posts = enriched.join(labels.select("id", "topic").dropna(), "id", "inner")
    if not (count := posts.count()):
        return None
    step, settings = -(-count // _LABELLED_POSTS), model.settings.model_copy(update={"hashtag_weight": 0})
    columns = (*own_columns(model.space), *PACKING_COLUMNS, f"{DOCUMENT[settings.pooling]} AS document", "topic")
    sample = posts.where(f"pmod(xxhash64(thread_id), {step}) = 0").selectExpr(*columns).toArrow()
    parts = {topic: sample.filter(pc.field("topic") == topic) for topic in sample["topic"].unique().to_pylist()}
    return Labelled({topic: pack(received(part, model.space), settings) for topic, part in parts.items()}, 1 / step)
