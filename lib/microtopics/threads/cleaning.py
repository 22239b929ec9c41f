"""Local topic detection: how much each post belongs to its thread."""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from microtopics import schemas
from microtopics.session import Hold
from microtopics.threads.block import read_block
from microtopics.threads.grouping import map_threads
from microtopics.threads.settings import ThreadSettings


def clean_threads(
    members: DataFrame, settings: ThreadSettings, hold: Hold, corpus: DataFrame | None = None
) -> DataFrame:
    """THREAD_POSTS for `members`, which are whole threads. Term statistics come from `corpus`."""

    def clean(posts: pa.Table) -> pa.Table:
        block = read_block(posts)
        post, term = block.uses.nonzero()
        _, pair, count = np.unique((block.thread[post] << 32) + term, return_inverse=True, return_counts=True)
        shared = np.bincount(post, count[pair] > 1, len(block.ids))
        relevance = shared / np.maximum(block.uses.sum(axis=1), 1)
        columns = [block.ids, block.thread_ids.take(block.thread), relevance, relevance >= 0]
        return pa.table(columns, schemas.THREAD_POSTS.names)

    return map_threads(members, clean, schemas.THREAD_POSTS)
