from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from chispa import assert_df_equality
from pyspark.sql import functions as F
from pyspark.sql.types import BinaryType

from microtopics import schemas
from microtopics.engine.frames import hold_in_memory
from microtopics.errors import UserError
from microtopics.meaning.space import fit_space, packed
from microtopics.metrics.clustering import f_measure
from microtopics.model import facets
from microtopics.threads.block import HOUR
from microtopics.threads.detection import Threads
from microtopics.threads.settings import ThreadSettings


def detect(posts, topics=4, dropped=(), model=None, **settings):
    marked = posts.withColumns({"in_thread": F.lit(True), "kept": ~F.col("id").isin(*dropped, "")})
    enriched = schemas.conform(marked, schemas.struct(schemas.ENRICHED, embedding=BinaryType()))
    return Threads.of(enriched, hold_in_memory, model).topics(topics, 0, ThreadSettings(**settings))


def score(found):
    rows = found.collect()
    return f_measure([row.thread_id.split("-")[0] for row in rows], [row.topic for row in rows])


def test_every_thread_gets_a_topic_from_its_kept_posts(planted, as_posts):
    rows = planted() + planted(topics=1, threads=20)[12 * 8 :]
    stray = {**rows[0], "id": "stray", "thread_id": "mixed", "parent_id": "mixed", "terms": ["t2w1", "t2w2"]}
    rows += [
        stray,
        {"id": "mixed", "thread_id": "mixed", "terms": ["t1w1"]},
        {"id": "wordless", "thread_id": "wordless", "terms": []},
        *({"id": name, "thread_id": name, "terms": ["t3w1", "t3w2"]} for name in ("lone", "copy")),
    ]
    found = detect(as_posts(rows), dropped=["stray"], author_weight=0, time_weight=0)
    assert found.schema == schemas.THREAD_TOPICS
    topic = dict(pairs := found.collect())
    assert len(pairs) == len(topic) == 56 + 4
    assert topic["0-0"] == topic["wordless"] == 0
    assert topic["mixed"] == topic["1-0"]
    assert topic["lone"] == topic["copy"] == topic["3-0"]
    assert len({topic[f"{planted_topic}-0"] for planted_topic in range(4)}) == 4


@pytest.mark.parametrize("clusterer", ["kmeans", "agglomerative"])
def test_more_threads_than_the_driver_holds_are_clustered_in_rounds(planted, as_posts, clusterer):
    posts = as_posts(planted(threads=50, posts=4))
    assert score(detect(posts, sample_threads=60, max_centroids=15, clusterer=clusterer)) == 1


def test_topics_do_not_depend_on_partitions_or_order(planted, as_posts):
    rows = planted(posts=2)
    one, other = as_posts(rows).coalesce(1), as_posts(rows[::-1]).repartition(5)
    assert_df_equality(detect(one, 7), detect(other, 7), ignore_row_order=True)


def test_hours_of_one_day_part_threads(planted, as_posts):
    rows = [row | {"terms": ["same", "words"], "seconds": int(row["id"][0]) * 8 * HOUR} for row in planted(topics=3)]
    assert score(detect(as_posts(rows), 3)) == 1


def test_meaning_counts_where_the_model_gives_it_a_weight(spark, planted, as_posts):
    rows = [row | {"terms": ["same", "words"]} for row in planted(topics=3)]
    embeddings = np.eye(8)[[int(row["id"][0]) for row in rows]]
    embedded = spark.createDataFrame(pa.table({"id": [row["id"] for row in rows], "embedding": packed(embeddings)}))
    posts, space = as_posts(rows).join(embedded, "id"), fit_space("", "", embeddings)
    assert score(detect(posts, 3, model=SimpleNamespace(space=space, weights={facets.MEANING: 1}))) == 1
    assert score(detect(posts, 3, model=SimpleNamespace(space=space, weights={facets.MEANING: 0}))) < 0.8


def test_posts_without_words_are_refused(as_posts):
    with pytest.raises(UserError, match="usable word"):
        detect(as_posts([{"id": "a", "thread_id": "a", "terms": []}]))
