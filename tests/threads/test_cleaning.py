import pyarrow as pa
from chispa import assert_df_equality

from microtopics import schemas
from microtopics.groups import whole_groups
from microtopics.session import hold_in_memory
from microtopics.threads.cleaning import clean_threads
from microtopics.threads.grouping import sample_posts
from microtopics.threads.settings import ThreadSettings


def test_one_thread_is_cleaned_against_the_corpus_as_it_is_with_the_rest(planted, as_posts):
    foreign = {"id": "foreign", "thread_id": "0-0", "parent_id": "0-0", "terms": ["t1w1", "t1w2", "t1w3"]}
    rows = [*planted(posts=20), foreign]
    posts = as_posts(rows)
    cleaned = clean_threads(posts.repartition(3), ThreadSettings(), hold_in_memory).localCheckpoint()
    assert cleaned.schema == schemas.THREAD_POSTS
    assert cleaned.count() == len(rows)
    assert [row.id for row in cleaned.where("NOT kept").collect()] == ["foreign"]

    alone = clean_threads(posts.where("thread_id = '0-0'"), ThreadSettings(), hold_in_memory, posts)
    assert_df_equality(alone, cleaned.where("thread_id = '0-0'"), ignore_row_order=True)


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
