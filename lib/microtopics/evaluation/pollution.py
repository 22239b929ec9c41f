"""Moves replies under threads on other topics, and measures whether cleaning finds them."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from sklearn.metrics import roc_auc_score

from microtopics.distributed.labels import label_posts
from microtopics.distributed.meaning import Meaning
from microtopics.distributed.training import fit_model
from microtopics.engine.frames import Hold
from microtopics.errors import UserError
from microtopics.evaluation.thread_table import labelled_posts, scores_of, thread_score
from microtopics.model.settings import ModelSettings
from microtopics.progress import Progress
from microtopics.threads.cleaning import clean_threads
from microtopics.threads.detection import Threads
from microtopics.threads.forest import with_threads
from microtopics.threads.settings import ThreadSettings

MOVED_SHARE = 0.1
AS_WRITTEN, MOVED, RETIMED = "as written", "moved", "moved and retimed"
TREATMENTS = (AS_WRITTEN, MOVED, RETIMED)
_FINDING = ("AUC", "precision", "recall", "dropped")


def pollution(
    posts: DataFrame,
    labels: pd.DataFrame,
    topics: int,
    seeds: Sequence[int],
    settings: ThreadSettings,
    hold: Hold,
    progress: Progress,
    model: ModelSettings,
    enrich: Callable[[DataFrame], DataFrame],
    meaning: Meaning,
) -> pd.DataFrame:
    """A row for each treatment of the replies, without and with cleaning. `enrich` is from POSTS to ENRICHED.

    `AUC`, `precision` and `recall` are of finding the moved replies, and `dropped` is the share of the others
    that is not kept. `nmi` and `f` score MfTM, and `threads F` the topics of the threads.
    """
    settings = settings.model_copy(update={"clean": True})
    known = _describe(with_threads(posts, hold)[0], labels)
    runs, trials = list(product(TREATMENTS, seeds)), []
    for done, (replies, seed) in enumerate(runs):
        progress(f"Evaluating replies {replies}", done / len(runs))
        moves = choose_moves(known, seed)[: 0 if replies == AS_WRITTEN else None]
        given = posts if replies == AS_WRITTEN else hold(apply_moves(posts, moves, replies == RETIMED))
        seeded = model.model_copy(update={"topics": topics, "seed": seed})
        found = _trials(given, enrich(given), labels, moves["id"], seeded, settings, meaning, hold)
        trials += [{"replies": replies, **trial} for trial in found]
    grouped = pd.DataFrame(trials).groupby(["replies", "cleaning"], sort=False)
    return grouped.mean().join(grouped.std().add_suffix("_sd")).reset_index()


def choose_moves(known: pd.DataFrame, seed: int) -> pd.DataFrame:
    """A tenth of the replies, each with the `host` that it now answers, under another label.

    Only replies that nobody answered move, so that no other post changes its thread.
    """
    rng, is_reply = np.random.default_rng(seed), known["parent_id"].notna()
    leaves = known[is_reply & ~known["is_answered"]]
    moved = leaves.sample(min(len(leaves), round(MOVED_SHARE * is_reply.sum())), random_state=rng)
    hosts = known[is_reply | known["is_answered"]].drop(moved.index)
    if moved.empty or hosts["label"].nunique() < 2:
        raise UserError("The study moves replies between topics. Give labelled threads on two topics or more.")
    host_labels = hosts["label"].to_numpy()
    others = (rng.choice(np.flatnonzero(host_labels != label), len(same)) for label, same in moved.groupby("label"))
    moved, hosts = moved.sort_values("label", kind="stable"), hosts.iloc[np.concatenate(list(others))]
    delay = moved["seconds"] - moved["parent_id"].map(known.set_index("id")["seconds"])
    seconds = hosts["seconds"].to_numpy(float) + delay.fillna(0).to_numpy(float)
    return pd.DataFrame({"id": moved["id"].to_numpy(), "host": hosts["id"].to_numpy(), "seconds": seconds})


def apply_moves(posts: DataFrame, moves: pd.DataFrame, retime: bool) -> DataFrame:
    """The posts with these moves, and all without mentions. Retimed, a reply keeps its delay after its parent."""
    hosts = posts.selectExpr("id AS host", "conversation_id AS host_conversation", "day AS host_day")
    changes = posts.sparkSession.createDataFrame(pa.Table.from_pandas(moves)).join(hosts, "host", "inner")
    moved = {"parent_id": "host", "conversation_id": "host_conversation"}
    if retime:
        moved |= {"created_at": "timestamp_seconds(seconds)", "day": "host_day"}
    columns = {name: F.expr(f"IF(host IS NULL, {name}, {value})") for name, value in moved.items()}
    columns["terms"] = F.filter("terms", lambda term: ~term.startswith("@"))
    return posts.join(changes, "id", "left").withColumns(columns).select(*posts.columns)


def _describe(posts: DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    answered = posts.selectExpr("parent_id AS id", "true AS is_answered").distinct()
    columns = ("parent_id", "unix_seconds(created_at) AS seconds", "is_answered IS NOT NULL AS is_answered")
    return labelled_posts(posts.join(answered, "id", "left"), labels, *columns)


def _trials(
    posts: DataFrame,
    enriched: DataFrame,
    labels: pd.DataFrame,
    moved: pd.Series,
    model: ModelSettings,
    settings: ThreadSettings,
    meaning: Meaning,
    hold: Hold,
) -> Iterator[dict[str, Any]]:
    linked, members = with_threads(posts, hold)
    cleaned = hold(clean_threads(meaning.added_to(members), settings, hold, space=meaning.space))
    judged = linked.drop("kept").join(cleaned.drop("thread_id"), "id", "left")
    answers = labelled_posts(judged, labels, "thread_id", "parent_id", "relevance", "NOT kept AS dropped")
    for cleaning, marks in (("off", cleaned.withColumn("kept", F.lit(True))), ("on", cleaned)):
        rows = enriched.drop("kept").join(marks.select("id", "kept"), "id", "left").fillna({"kept": True})
        rows = hold(rows)
        fitted = fit_model(rows, model, hold, space=meaning.space)
        yield {
            "cleaning": cleaning,
            **(_finding(answers, moved) if cleaning == "on" else dict.fromkeys(_FINDING, np.nan)),
            **scores_of(label_posts(fitted, rows), answers, "id"),
            "threads F": thread_score(Threads.of(rows, hold, fitted), answers, int(model.topics), model.seed, settings),
        }


def _finding(answers: pd.DataFrame, moved: pd.Series) -> dict[str, float]:
    replies = answers.dropna(subset=["parent_id", "relevance"])
    is_moved, dropped = replies["id"].isin(moved), replies["dropped"].astype(bool)
    found = {"dropped": dropped[~is_moved].mean()}
    if is_moved.any():
        auc = roc_auc_score(is_moved, -replies["relevance"])
        found |= {"AUC": auc, "precision": is_moved[dropped].mean(), "recall": dropped[is_moved].mean()}
    return found
