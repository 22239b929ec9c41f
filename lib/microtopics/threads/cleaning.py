"""Local topic detection: which replies belong to their thread."""

import pyarrow as pa
from pyspark.sql import DataFrame

from microtopics import schemas
from microtopics.session import Hold
from microtopics.threads.background import survey
from microtopics.threads.block import read_block
from microtopics.threads.grouping import READ_COLUMNS, map_threads, sample_posts
from microtopics.threads.relevance import calibrate, judge
from microtopics.threads.settings import ThreadSettings

SAMPLE_POSTS, SAMPLE_POSTS_PER_THREAD = 100_000, 1_000


def clean_threads(
    members: DataFrame, settings: ThreadSettings, hold: Hold, corpus: DataFrame | None = None
) -> DataFrame:
    """THREAD_POSTS for `members`, which are whole threads. Term statistics come from a sample of `corpus`."""
    if corpus is None:
        members = corpus = hold(members.select(*READ_COLUMNS))
    if members.isEmpty():
        return schemas.empty(members.sparkSession, schemas.THREAD_POSTS)
    sampled = read_block(sample_posts(corpus, SAMPLE_POSTS, SAMPLE_POSTS_PER_THREAD))
    background = survey(sampled)
    settings = calibrate(sampled, background, settings)

    def clean(posts: pa.Table) -> pa.Table:
        block = read_block(posts)
        columns = [block.ids, block.thread_ids.take(block.thread), *judge(block, background, settings)]
        return pa.table([*columns, pa.nulls(len(block.ids), pa.string())], schemas.THREAD_POSTS.names)

    return map_threads(members, clean, schemas.THREAD_POSTS)
