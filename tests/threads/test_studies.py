import numpy as np
import pandas as pd
import pytest

from microtopics import schemas
from microtopics.distributed.meaning import Meaning
from microtopics.engine.frames import hold_in_memory
from microtopics.errors import UserError
from microtopics.evaluation.pollution import choose_moves, pollution
from microtopics.evaluation.thread_table import thread_table
from microtopics.model.settings import ModelSettings
from microtopics.progress import silent
from microtopics.threads.forest import with_threads
from microtopics.threads.settings import ThreadSettings


@pytest.fixture(scope="module")
def rows(planted):
    return planted(topics=3, threads=6, posts=12)


@pytest.fixture(scope="module")
def labels(rows):
    return pd.DataFrame([{"id": row["id"], "label": row["id"][0], "batch": "all"} for row in rows])


@pytest.fixture(scope="module")
def posts(rows, as_posts):
    return hold_in_memory(schemas.conform(as_posts(rows), schemas.POSTS).coalesce(1))


@pytest.fixture
def known(rows, labels):
    found = pd.DataFrame(rows).merge(labels, on="id")
    return found.assign(is_answered=found["id"].isin(found["parent_id"]))


def test_a_tenth_of_the_replies_move_to_other_topics_and_keep_their_delay(known):
    moves, post = choose_moves(known, 0), known.set_index("id")
    moved, hosts = post.loc[moves["id"]], post.loc[moves["host"]]
    assert moves["id"].nunique() == 20
    assert not moved["is_answered"].any()
    assert not moves["host"].isin(moves["id"]).any()
    assert (moved["label"].to_numpy() != hosts["label"].to_numpy()).all()
    np.testing.assert_array_equal(
        moves["seconds"] - hosts["seconds"].to_numpy(),
        moved["seconds"] - post.loc[moved["parent_id"], "seconds"].to_numpy(),
    )


def test_posts_without_replies_are_refused(known):
    with pytest.raises(UserError, match="labelled threads"):
        choose_moves(known.assign(parent_id=None, is_answered=False), 0)


def test_the_table_has_the_papers_rows_and_columns(posts, labels):
    table = thread_table(posts, labels, 3, [1], ThreadSettings(), hold_in_memory).set_index("approach")
    scores = table.drop(columns=table.filter(like="_sd").columns)
    assert scores.shape == (4, 4)
    assert scores.loc["cleaned threads", "k-means, TF-IDF"] == 1
    assert scores.loc["cleaned threads"].mean() >= scores.loc["B1: text"].mean() > 0.5


def test_cleaning_finds_the_moved_replies(posts, labels, monkeypatch):
    monkeypatch.setattr("microtopics.evaluation.pollution.TREATMENTS", ["moved and retimed"])

    def enrich(rows):
        linked = with_threads(rows, hold_in_memory)[0].selectExpr("*", "true AS in_thread")
        return schemas.conform(linked, schemas.ENRICHED)

    found = pollution(
        posts, labels, 3, [1], ThreadSettings(), hold_in_memory, silent, ModelSettings(), enrich, Meaning()
    )
    cleaned = found[found["cleaning"] == "on"].set_index("replies")
    assert len(found) == 2
    assert cleaned.loc["moved and retimed", "AUC"] > 0.9
    assert cleaned.loc["moved and retimed", "dropped"] < 0.02
