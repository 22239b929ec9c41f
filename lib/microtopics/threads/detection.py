"""Global topic detection: a start on a sample, rounds of k-means over all threads, and a topic for each."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from microtopics import schemas
from microtopics.errors import UserError
from microtopics.progress import Progress, silent
from microtopics.session import Hold
from microtopics.threads import kmeans
from microtopics.threads.bags import TERM, read_bags
from microtopics.threads.grouping import merged_threads, sample_threads
from microtopics.threads.matrices import one_hot, row_lengths
from microtopics.threads.settings import ThreadSettings
from microtopics.threads.topics import Clusters, find_clusters

MOST_TOPICS = 5_000
_MOST_ROUNDS, _LEAST_GAIN = 5, 0.002


def detect_thread_topics(
    posts: DataFrame,
    thread_posts: DataFrame,
    topics: int,
    seed: int,
    settings: ThreadSettings,
    hold: Hold,
    progress: Progress = silent,
) -> DataFrame:
    """THREAD_TOPICS for every thread of `posts`, from the posts that `thread_posts` does not drop.

    Topic 0 is the largest. There are fewer than `topics` only if there are fewer distinct threads.
    """
    progress("Merging threads", 0.0)
    return cluster_threads(hold(merge_kept_posts(posts, thread_posts)), topics, seed, settings, progress)


def merge_kept_posts(posts: DataFrame, thread_posts: DataFrame | None) -> DataFrame:
    """A bag for each thread. Of the threads with the same words, one `trains`; one without words never does."""
    if thread_posts is not None:
        posts = posts.join(thread_posts.where("NOT kept").select("id"), "id", "left_anti")
    threads = merged_threads(posts)
    words = threads.withColumn("words", F.filter("keys", lambda key: key.startswith(TERM)))
    same_words = "CASE WHEN size(words) > 0 THEN xxhash64(words) ELSE xxhash64(thread_id) END"
    first = f"row_number() OVER (PARTITION BY {same_words} ORDER BY posts DESC, thread_id) = 1"
    return words.selectExpr(*threads.columns, f"size(words) > 0 AND {first} AS trains")


def cluster_threads(
    threads: DataFrame, topics: int, seed: int, settings: ThreadSettings, progress: Progress = silent
) -> DataFrame:
    """THREAD_TOPICS for the held result of `merge_kept_posts`."""
    if not 1 <= topics <= MOST_TOPICS:
        raise UserError(f"Threads can have from 1 to {MOST_TOPICS} topics, not {topics}. Change --topics.")
    distinct = threads.where("trains")
    sample, is_all = sample_threads(distinct, settings.sample_threads, seed)
    if not len(sample.posts):
        raise UserError("No post has a usable word. Check the text column and the stop words.")

    progress("Finding the first topics", 0.3)
    clusters = find_clusters(sample, topics, seed, settings)
    quality = 0.0
    for done in range(0 if is_all else _MOST_ROUNDS):
        progress("Clustering all threads", 0.5 + 0.4 * done / _MOST_ROUNDS)
        clusters = _lloyd_round(distinct, clusters)
        before, quality = quality, row_lengths(clusters.sums).sum()
        if quality <= before * (1 + _LEAST_GAIN):
            break
    return _assign(threads, clusters, topics)


def _lloyd_round(threads: DataFrame, clusters: Clusters) -> Clusters:
    space, centroids, shape = clusters.space, clusters.centroids(), clusters.sums.shape

    def add_up(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        total = sparse.csr_array((shape[0], shape[1] + 1))
        for batch in batches:
            bags = read_bags(pa.table(batch))
            vectors, weights = space.vectors(bags)
            labels = kmeans.nearest(vectors, centroids)
            sizes = sparse.csr_array((bags.posts @ one_hot(labels, shape[0]))[:, None])
            total += sparse.hstack([kmeans.cluster_sums(vectors, weights, labels, shape[0]), sizes])
        cells = total.tocoo()
        columns = [cells.row.astype(np.int32), cells.col.astype(np.int32), cells.data]
        yield pa.record_batch(columns, ["cluster", "key", "value"])

    partial = threads.mapInArrow(add_up, "cluster int, key int, value double")
    cluster, key, value = map(np.array, partial.groupBy("cluster", "key").sum("value").toArrow().columns)
    # The last column holds the sizes.
    total = sparse.csr_array((value, (cluster, key)), (shape[0], shape[1] + 1), np.float32)
    return Clusters(space, total[:, :-1], total[:, [-1]].toarray().ravel())


def _assign(threads: DataFrame, clusters: Clusters, topics: int) -> DataFrame:
    space, centroids, topic_of = clusters.space, clusters.centroids(), clusters.topic_numbers(topics)

    def assign(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            vectors, _ = space.vectors(read_bags(pa.table(batch)))
            columns = [batch["thread_id"], topic_of[kmeans.nearest(vectors, centroids)]]
            yield pa.record_batch(columns, schemas.THREAD_TOPICS.names)

    return threads.mapInArrow(assign, schemas.THREAD_TOPICS)
