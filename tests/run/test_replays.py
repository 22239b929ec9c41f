"""The batches of a stream. tests/deployment restarts a real one."""

import pytest

import microtopics as mt
from stores import versions


def test_a_batch_that_comes_again_or_is_empty_changes_nothing(spark, copy):
    posts = [("rain at the bridge", None), ("rain at the bridge", None), ("secret", "direct"), (None, None)]
    store, batch = mt.Store(spark, copy), spark.createDataFrame(posts, "text string, visibility string")
    run = store.refresh(batch)
    assert (run.counts["posts"], run.counts["private"], run.counts["rejects"]) == (2, 1, 1)
    before = versions(copy)
    assert store.refresh(batch) is None
    assert store.refresh(batch.limit(0)) is None
    assert versions(copy) == before


def test_an_empty_first_batch_builds_no_store(spark, tmp_path):
    store, empty = mt.Store(spark, tmp_path), spark.createDataFrame([], "id string, text string")
    assert store.refresh(empty) is None
    assert not (tmp_path / "tables").exists()
    with pytest.raises(mt.UserError, match="no posts"):
        store.run(empty)
