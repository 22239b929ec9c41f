import random

import pytest
from chispa import assert_df_equality

from microtopics.engine.frames import hold_in_memory
from microtopics.threads import forest

# id, parent_id, conversation_id, and the thread that the post should get
CASES = [
    *[("root", None, None, "root"), ("a", "root", None, "root"), ("b", "a", None, "root")],
    ("b", "a", None, "root"),
    *[("alone", None, None, None), ("blank", "", "", None), ("blank too", "", "", None)],
    ("own reply", "own reply", None, None),
    ("own conversation", None, "own conversation", None),
    *[("c", "gone", None, "gone"), ("d", "gone", None, "gone"), ("e", "d", None, "gone")],
    *[("x2", "x3", None, "x1"), ("x3", "x1", None, "x1"), ("x1", "x2", None, "x1"), ("x0", "x2", None, "x1")],
    *[("f", None, "f", "f"), ("g", "deleted", "f", "f"), ("h", "deleted", None, "f")],
    *[("i", None, "talk", "talk"), ("j", None, "talk", "talk")],
    *[("k", None, None, "chat"), ("l", "k", "chat", "chat")],
    # Conversations and posts that are numbered alike stay apart.
    *[("1", None, "2", "2"), ("3", "1", "2", "2"), ("2", None, "1", "1"), ("4", "2", "1", "1")],
]


def posts_of(spark, rows):
    return spark.createDataFrame([row[:3] for row in rows], "id string, parent_id string, conversation_id string")


def assert_threads(spark, linked, rows):
    expected = spark.createDataFrame(list({(row[0], row[3]) for row in rows if row[3]}), linked.schema)
    assert_df_equality(linked, expected, ignore_row_order=True)


@pytest.fixture
def rounds():
    return []


@pytest.fixture
def counting_hold(rounds):
    def hold(frame):
        rounds.append(frame)
        return hold_in_memory(frame)

    return hold


def test_broken_and_odd_links_end_well_and_one_task_settles_them(spark, counting_hold, rounds):
    assert_threads(spark, forest.link_threads(posts_of(spark, CASES), counting_hold), CASES)
    assert len(rounds) <= 2


def test_rounds_grow_with_the_logarithm_of_depth(spark, counting_hold, rounds, monkeypatch):
    chain = [(f"n{n}", f"n{n - 1}" if n else None, None, "n0") for n in range(64)]
    ring = [(f"r{n}", f"r{(n + 1) % 30}", None, "r0") for n in range(30)]
    rows = random.Random(0).sample(chain + ring + CASES, len(chain + ring + CASES))
    monkeypatch.setattr(forest, "NODES_PER_TASK", 50)
    spark.conf.set("spark.sql.adaptive.coalescePartitions.enabled", "false")
    try:
        linked = forest.link_threads(posts_of(spark, rows), counting_hold)
    finally:
        spark.conf.unset("spark.sql.adaptive.coalescePartitions.enabled")
    assert_threads(spark, linked, rows)
    assert 1 < len(rounds) <= 7


def test_no_posts_give_no_threads(spark):
    assert forest.link_threads(posts_of(spark, []), hold_in_memory).collect() == []
