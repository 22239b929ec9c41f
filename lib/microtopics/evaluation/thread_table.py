"""Table 1 of the thread paper: what authors, time and threads add, by features and clusterer."""

from collections.abc import Sequence
from functools import partial
from itertools import product

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics.engine.frames import Hold, at_once
from microtopics.enrichment.repeats import first_copies
from microtopics.enrichment.surroundings import Surroundings
from microtopics.errors import UserError
from microtopics.evaluation.labels import check_variety
from microtopics.evaluation.testbed import id_frame
from microtopics.metrics.clustering import f_measure, nmi
from microtopics.progress import Progress, silent
from microtopics.threads.cleaning import clean_threads
from microtopics.threads.detection import Threads
from microtopics.threads.forest import with_threads
from microtopics.threads.settings import ThreadSettings

_FEATURES = {"tfidf": "TF-IDF", "lda": "LDA"}
_CLUSTERERS = {"kmeans": "k-means", "agglomerative": "agglomerative"}


def thread_table(
    posts: DataFrame,
    labels: pd.DataFrame,
    topics: int,
    seeds: Sequence[int],
    settings: ThreadSettings,
    hold: Hold,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Steinbach's F, with a row per approach and a column per method. `posts` are POSTS, not yet linked.

    As in the paper, no approach uses meaning.
    """
    linked, members = with_threads(posts, hold)
    answers = labelled_posts(linked, labels, "thread_id")
    copies, cleaned = hold(first_copies(posts)), hold(clean_threads(members, settings, hold))
    alone = Threads.of(hold(Surroundings(copies).enrich(posts.withColumn("thread_id", F.col("id")))), hold)
    merged = Threads.of(hold(Surroundings(copies, cleaned).enrich(linked)), hold)
    each_alone = answers.assign(thread_id=answers["id"])
    approaches = {
        "B1: text": (alone, each_alone, {"author_weight": 0, "time_weight": 0}),
        "B2: and author": (alone, each_alone, {"time_weight": 0}),
        "B3: and time": (alone, each_alone, {}),
        "cleaned threads": (merged, answers, {}),
    }
    rows = []
    for done, (approach, (threads, scored, changes)) in enumerate(approaches.items()):
        progress(f"Evaluating {approach}", done / len(approaches))
        row: dict[str, str | float] = {"approach": approach}
        for clusterer, features in product(_CLUSTERERS, _FEATURES):
            method = settings.model_copy(update={**changes, "clusterer": clusterer, "features": features})
            scores = at_once(partial(thread_score, threads, scored, topics, seed, method) for seed in seeds)
            name = f"{_CLUSTERERS[clusterer]}, {_FEATURES[features]}"
            row |= {name: pd.Series(scores).mean(), f"{name}_sd": pd.Series(scores).std()}
        rows.append(row)
    return pd.DataFrame(rows)


def labelled_posts(posts: DataFrame, labels: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """The labels that have a post, in order of id, with these SQL expressions of it."""
    found = posts.join(id_frame(posts.sparkSession, labels), "id", "left_semi").selectExpr("id", *columns)
    answers = found.toArrow().sort_by("id").to_pandas().merge(labels, on="id")
    if answers.empty:
        raise UserError(f"No labelled id, such as {labels['id'].iloc[0]!r}, is a post's. Use the posts' ids.")
    check_variety(answers, "The part of the labels that is scored")
    return answers


def thread_score(threads: Threads, answers: pd.DataFrame, topics: int, seed: int, settings: ThreadSettings) -> float:
    """F when every labelled post takes the topic of its `thread_id`."""
    return scores_of(threads.topics(topics, seed, settings), answers, "thread_id")["f"]


def scores_of(topics: DataFrame, answers: pd.DataFrame, key: str) -> dict[str, float]:
    """NMI and F, averaged over the batches, of a topic for each value of `key`."""
    wanted = id_frame(topics.sparkSession, answers.assign(id=answers[key])).toDF(key)
    found = topics.join(wanted, key, "left_semi").select(key, "topic").toArrow().to_pandas()
    batches = [batch for _, batch in answers.merge(found, on=key).groupby("batch")]
    return {
        name: sum(measure(batch["label"], batch["topic"]) for batch in batches) / len(batches)
        for name, measure in (("nmi", nmi), ("f", f_measure))
    }
