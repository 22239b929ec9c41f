"""`microtopics evaluate`: a study on any posts, against given labels or labels made from hashtags."""

from typing import Any

import pandas as pd
from pyspark.sql import DataFrame

from microtopics import files, schemas
from microtopics.config import ConfigSource, load_config
from microtopics.enrichment.settings import EnrichmentSettings
from microtopics.evaluation.hashtag_labels import hashtag_labels, hide_hashtags
from microtopics.evaluation.labels import MOST_LABELS, checked_labels, read_labels
from microtopics.evaluation.markdown import as_markdown
from microtopics.evaluation.studies import Studies
from microtopics.evaluation.testbed import id_frame
from microtopics.pipeline.api import enrich, read_posts
from microtopics.progress import Progress, silent
from microtopics.session import hold_in_memory

__all__ = ["as_markdown", "check_labels", "evaluate"]

Labels = files.Location | DataFrame | pd.DataFrame

_TOPICS_WITHOUT_LABELS = 50  # as in the paper's test of perplexity


def check_labels(labels: Labels) -> pd.DataFrame:
    """The labels as `id`, `label` and `batch`, or a UserError. A file needs no JVM."""
    if isinstance(labels, DataFrame):
        labels = labels.limit(MOST_LABELS + 1).toArrow().to_pandas(integer_object_nulls=True)
    return checked_labels(labels) if isinstance(labels, pd.DataFrame) else read_labels(labels)


def evaluate(
    posts: DataFrame,
    labels: Labels | None = None,
    config: ConfigSource = None,
    pages: DataFrame | files.Location | None = None,
    progress: Progress = silent,
    **options: Any,
) -> pd.DataFrame:
    """Run the study that `config.evaluation` names: one row per variant, with notes in `attrs["notes"]`.

    `posts` come from `read_posts`, or are any DataFrame in the plain form.
    """
    settings = load_config(config, options)
    study, spark = settings.evaluation.study, posts.sparkSession
    answers = None if labels is None else check_labels(labels)
    if not set(schemas.POSTS.names) <= set(posts.columns):
        posts = read_posts(spark, posts, config=settings)
    notes = []
    if answers is None and study != "perplexity":
        progress("Making labels from hashtags", 0.0)
        answers = hashtag_labels(posts)
        hidden = hide_hashtags(posts, id_frame(spark, answers), settings.text, settings.input.timezone)
        posts = hold_in_memory(hidden)
        notes.append("The labels are hashtags, which the scored posts have lost.")
    topics = settings.model.topics
    if topics == "auto":
        topics = _TOPICS_WITHOUT_LABELS if answers is None else answers["label"].nunique()

    def enriched(rows: DataFrame, enrichment: EnrichmentSettings) -> DataFrame:
        progress("Enriching posts", 0.0)
        found = enrich(rows, pages, settings.model_copy(update={"enrichment": enrichment}))
        return hold_in_memory(schemas.conform(found, schemas.ENRICHED))

    studies = Studies(
        posts,
        enriched,
        topics,
        settings.evaluation,
        settings.model,
        settings.enrichment,
        hold_in_memory,
        progress,
        notes,
    )
    result = studies.perplexity() if study == "perplexity" else getattr(studies, study)(answers)
    seeds = ", ".join(map(str, settings.evaluation.seeds))
    result.attrs["notes"] = [
        f"Seeds: {seeds}." if study == "sweep" else f"Topics: {topics}. Seeds: {seeds}.",
        *notes,
    ]
    return result
