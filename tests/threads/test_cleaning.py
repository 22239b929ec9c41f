import numpy as np
import pandas as pd
import pyarrow as pa
from chispa import assert_df_equality

import microtopics as mt
from microtopics import schemas
from microtopics.engine.frames import hold_in_memory
from microtopics.evaluation.pollution import apply_moves, choose_moves
from microtopics.groups import whole_groups
from microtopics.meaning.download import prepare_encoder
from microtopics.meaning.encoder import Encoder
from microtopics.meaning.languages import ENGLISH_ENCODER
from microtopics.meaning.space import fit_space, packed
from microtopics.meaning.texts import plain
from microtopics.threads.batches import sample_posts
from microtopics.threads.cleaning import clean_threads
from microtopics.threads.forest import with_threads
from microtopics.threads.settings import ThreadSettings


def test_one_thread_is_cleaned_against_the_corpus_as_it_is_with_the_rest(planted, as_posts):
    foreign = {"id": "foreign", "thread_id": "0-0", "parent_id": "0-0", "terms": ["t1w1", "t1w2", "t1w3"]}
    rows = [*planted(posts=20), foreign]
    posts = as_posts(rows)
    cleaned = hold_in_memory(clean_threads(posts.repartition(3), ThreadSettings(), hold_in_memory))
    assert cleaned.schema == schemas.THREAD_POSTS
    assert cleaned.count() == len(rows)
    assert [row.id for row in cleaned.where("NOT kept").collect()] == ["foreign"]

    alone = clean_threads(posts.where("thread_id = '0-0'"), ThreadSettings(), hold_in_memory, posts)
    assert_df_equality(alone, cleaned.where("thread_id = '0-0'"), ignore_row_order=True)


def with_meaning(spark, posts, ids, vectors):
    embeddings = spark.createDataFrame(pa.table({"id": ids, "embedding": packed(vectors)}))
    return posts.join(embeddings, "id", "left"), fit_space("", "", vectors)


def test_a_refresh_embeds_a_sample_and_judges_as_the_first_run(spark, planted, as_posts):
    rows, settings = planted(), ThreadSettings()
    vectors = np.eye(8)[[int(row["id"][0]) for row in rows]] + np.random.default_rng(0).normal(0, 0.3, (len(rows), 8))
    corpus = as_posts(rows)
    posts, space = with_meaning(spark, corpus, [row["id"] for row in rows], vectors)
    first = clean_threads(posts, settings, hold_in_memory, space=space).where("thread_id = '0-0'")
    given = posts.where("thread_id = '0-0'"), settings, hold_in_memory, corpus, space
    later = clean_threads(*given, lambda some: some.join(posts.select("id", "embedding"), "id"))
    pd.testing.assert_frame_equal(later.orderBy("id").toPandas(), first.orderBy("id").toPandas())


def test_replies_moved_between_real_stories_are_found(spark, shared_data):
    posts = hold_in_memory(mt.read_posts(spark, shared_data / "labelled" / "stories137.parquet"))
    written = posts.selectExpr("id", "parent_id", "text", "unix_seconds(created_at) AS seconds").orderBy("id").toArrow()
    known = written.to_pandas().merge(pd.read_csv(shared_data / "labelled" / "stories137.labels.csv", dtype=str))
    moves = choose_moves(known.assign(is_answered=known["id"].isin(known["parent_id"])), 1)
    _, members = with_threads(hold_in_memory(apply_moves(posts, moves, True)), hold_in_memory)
    vectors = Encoder(prepare_encoder(ENGLISH_ENCODER)).encode(plain(written["text"].combine_chunks()).to_pylist())
    members, space = with_meaning(spark, members, written["id"], vectors)
    found = clean_threads(members, ThreadSettings(), hold_in_memory, space=space).toPandas()
    replies = found.merge(known.dropna(subset="parent_id"), on="id")
    kept = replies.groupby(replies["id"].isin(moves["id"]))["kept"].mean()
    assert 1 - kept[True] >= 0.4
    assert 1 - kept[False] <= 0.03


def test_no_members_give_no_rows(as_posts):
    assert clean_threads(as_posts([]), ThreadSettings(), hold_in_memory).collect() == []


def test_no_thread_fills_the_sample(planted, as_posts):
    sample = sample_posts(as_posts(planted(posts=20)), 50, 5)
    assert sample["thread_id"].value_counts().field("counts").to_pylist() == [5] * 10


def test_batches_are_cut_between_threads_only():
    batches = [
        pa.record_batch([pa.array(list(part), pa.string())], ["thread_id"])
        for part in ("aab", "", "bb", "bcd", "e", "f", "f")
    ]
    tables = ["".join(table["thread_id"].to_pylist()) for table in whole_groups(batches, "thread_id")]
    assert tables == ["aa", "bbbbc", "d", "e", "ff"]
