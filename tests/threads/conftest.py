"""Synthetic threads on planted topics."""

import numpy as np
import pyarrow as pa
import pytest
from pyspark.sql.pandas.types import from_arrow_schema

from microtopics.threads.block import HOUR

FIELDS = pa.schema(
    {
        **dict.fromkeys(["id", "thread_id", "parent_id", "author"], pa.string()),
        "seconds": pa.int64(),
        "terms": pa.list_(pa.string()),
        "fingerprint": pa.int64(),
    }
)


@pytest.fixture(scope="session")
def planted():
    """Rows of threads named `TOPIC-NUMBER`. Half of the words are the topic's and half are anyone's."""

    def make(topics=4, threads=12, posts=8, seed=0):
        rng, rows = np.random.default_rng(seed), []
        for topic, number, post in np.ndindex(topics, threads, posts):
            thread = f"{topic}-{number}"
            words = [f"t{topic}w{word}" for word in rng.integers(0, 15, 3)]
            rows.append(
                {
                    "id": f"{thread}/{post}" if post else thread,
                    "thread_id": thread,
                    "parent_id": thread if post else None,
                    "author": f"author{rng.integers(1000)}",
                    "seconds": int(rng.integers(1000) * HOUR),
                    "terms": words + [f"common{word}" for word in rng.integers(0, 30, 3)],
                }
            )
        return rows

    return make


@pytest.fixture(scope="session")
def as_table():
    return lambda rows: pa.Table.from_pylist(rows, FIELDS)


@pytest.fixture(scope="session")
def as_posts(spark, as_table):
    def make(rows):
        posts = spark.createDataFrame(as_table(rows), from_arrow_schema(FIELDS))
        return posts.selectExpr("*", "timestamp_seconds(seconds) AS created_at")

    return make
