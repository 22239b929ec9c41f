"""A topic for every thread, on Spark. Threads are packed, sampled and run through as the model's documents are."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics.distributed.batches import own_columns, received
from microtopics.distributed.corpus import POSTS_PER_BLOCK, SparkCorpus
from microtopics.engine.frames import Hold, side_by_side
from microtopics.engine.shipping import ship
from microtopics.groups import whole_groups
from microtopics.meaning.space import Space
from microtopics.model import facets
from microtopics.model.documents import features, flags, groups
from microtopics.model.topic_model import TopicModel
from microtopics.progress import Progress, silent
from microtopics.threads.bags import HOUR, READING, merge_posts
from microtopics.threads.settings import ThreadSettings
from microtopics.threads.topics import find_topics


def meaning_weight(model: TopicModel | None) -> float:
    """Threads use meaning only where the model has found that it tells."""
    return model.weights.get(facets.MEANING, 0) if model and model.space else 0


class Threads(NamedTuple):
    """Packed once, so that a study can cluster them many times."""

    posts: DataFrame
    corpus: SparkCorpus
    space: Space | None
    meaning: float
    hold: Hold
    exchange: str | None

    @staticmethod
    def of(enriched: DataFrame, hold: Hold, model: TopicModel | None = None, exchange: str | None = None) -> "Threads":
        """From ENRICHED posts. They have `embedding` if `model` gives meaning a weight and its space needs it."""
        posts, meaning = enriched.withColumn("day", F.expr(HOUR)), meaning_weight(model)
        space = model.space if model and meaning else None
        corpus = SparkCorpus(posts, READING, hold, exchange, space, own_pool=merge_posts)
        return Threads(posts, corpus, space, meaning, hold, exchange)

    def topics(self, count: int, seed: int, settings: ThreadSettings, progress: Progress = silent) -> DataFrame:
        """THREAD_TOPICS for every thread, from its kept posts. Topic 0 has the most posts."""
        centroids, topic_of = find_topics(self.corpus, count, seed, settings, self.meaning, progress)
        parcel, bare = ship(centroids.table, self.exchange), centroids._replace(table=centroids.table[:0])
        space, topic_of = self.space, np.append(topic_of, -1).astype(np.int32)  # the last is for the cluster -1

        def assign(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            opened = bare._replace(table=parcel.open())
            for table in whole_groups(batches, "document", POSTS_PER_BLOCK):
                posts = received(table, space)
                kept, owners = flags(posts, "kept"), groups(posts["document"])
                each = features(posts, READING, kept, kept)
                clusters = opened.place(merge_posts(each, owners, flags(posts, "is_reply"), READING))
                columns = [posts["document"].unique(), topic_of[clusters], np.bincount(owners)]
                yield pa.record_batch(columns, ["thread_id", "topic", "posts"])

        posts = side_by_side(self.posts.selectExpr(*own_columns(space), "thread_id AS document"), "document")
        try:
            return _numbered_by_size(self.hold(posts.mapInArrow(assign, "thread_id string, topic int, posts long")))
        finally:
            parcel.discard()


def _numbered_by_size(found: DataFrame) -> DataFrame:
    """A thread that resembles no other has the topic -1, and joins the largest."""
    sizes = found.where("topic >= 0").groupBy("topic").agg(F.sum("posts").alias("posts"))
    order = [row.topic for row in sizes.orderBy(F.desc("posts"), "topic").collect()]
    place = F.array_position(F.lit(order).cast("array<int>"), F.col("topic"))  # from 1, and 0 if it is not there
    return found.select("thread_id", F.when(place > 0, place - 1).otherwise(0).cast("int").alias("topic"))
