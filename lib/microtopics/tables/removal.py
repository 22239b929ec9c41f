"""Taking removed posts out of the model: their counts, and every term that only they had."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.distributed.embeddings import pack_vectors
from microtopics.distributed.meaning import Meaning, read_meaning
from microtopics.distributed.update import count_posts
from microtopics.engine.lookups import having
from microtopics.enrichment.repeats import mark_repeats
from microtopics.enrichment.surroundings import Surroundings
from microtopics.model.global_step import blend, subtract
from microtopics.model.local_step import Statistics
from microtopics.model.topic_model import TopicModel
from microtopics.tables.batch import Batch
from microtopics.tables.table import Context, Revision


def without_counts(
    context: Context,
    model: TopicModel,
    batch: Batch,
    posts: Revision,
    first_copies: DataFrame,
    before: Surroundings,
    topics: DataFrame,
    waiting: DataFrame | None,
) -> TopicModel:
    """`before` surrounded the posts before this run, and `topics` is the table of that time.

    The posts that were `waiting` have never been counted.
    """
    batch = replace(batch, removed=counted(batch.removed, waiting))
    before = replace(before, first_copies=_counted_copies(batch, posts.rows, first_copies))
    if "threads" not in batch.kinds:
        gone = _counts(context, model, before.enrich(batch.removed))
    else:  # A thread is one document, so it loses the difference between itself with and without the removed posts.
        touched = context.hold(counted(having(posts.before, "thread_id", batch.removed), waiting))
        whole = _counts(context, model, before.enrich(touched))
        left = _counts(context, model, before.enrich(touched.join(batch.removed, "id", "left_anti")))
        gone = Statistics(whole.counts - left.counts, whole.sizes - left.sizes)
    if model.settings.decay:  # How far a post has faded is unknown, so it is taken to be its topic's average.
        stored = {row.topic: row.distinct_posts for row in topics.collect()}
        weight = (model.sizes / np.array([stored.get(topic) or 1 for topic in model.topic_ids.tolist()])).clip(max=1)
        gone = Statistics(gone.counts * weight.astype(np.float32), gone.sizes * weight)
    return subtract(model, gone)


def counted(posts: DataFrame, waiting: DataFrame | None) -> DataFrame:
    return posts if waiting is None else posts.join(waiting, "id", "left_anti")


def recounted(context: Context, model: TopicModel, enriched: DataFrame) -> TopicModel:
    """The same topics with the counts of these posts alone, for when the removed posts cannot be read any more."""
    return blend(model, _counts(context, model, enriched), 0, 1)


def without_lost_terms(model: TopicModel, posts: DataFrame, url_terms: DataFrame, entities: DataFrame) -> TopicModel:
    """The model with only those words, names and authors that these tables still have."""
    known = schemas.from_arrow(posts.sparkSession, pa.table({"term": model.every_term()}))
    used = posts.select(F.explode(F.array_append("terms", F.col("author"))))
    used = used.union(url_terms.select("term")).union(entities.select("entity"))
    return model.without_terms(known.subtract(used).toArrow().column(0).to_pylist())


def _counts(context: Context, model: TopicModel, enriched: DataFrame) -> Statistics:
    if model.space and not model.space.encoder:  # Here a post may lack its own vector, and still has to go.
        meaning = Meaning(model.space, pack_vectors(enriched))
    else:
        meaning = read_meaning(model.space, enriched, context.hold)
    return count_posts(model, meaning.added_to(enriched), context.hold, context.exchange)


def _counted_copies(batch: Batch, posts: DataFrame, first_copies: DataFrame) -> DataFrame:
    """The model counts a text once. For each removed text: an old copy that keeps that count, or else a removed one."""
    copies = mark_repeats(posts.join(batch.removed, "fingerprint", "left_semi"), first_copies)
    keepers = (
        copies.where("NOT repeats_words").join(batch.new, "id", "left_anti").selectExpr("fingerprint", "id AS kept")
    )
    removed = batch.removed.groupBy("fingerprint").agg(F.min("id").alias("id"))
    return removed.join(keepers, "fingerprint", "left").selectExpr("fingerprint", "coalesce(kept, id) AS first_id")
