from itertools import groupby

import pyarrow as pa
import pytest

import microtopics as mt
from microtopics.engine.frames import hold_in, side_by_side
from microtopics.store.delta import Tables
from stores import write_posts


def test_a_python_function_gets_each_group_whole(spark, tmp_path):
    def runs(batches):
        keys = [key for batch in batches for key in batch["key"].to_pylist()]
        yield pa.record_batch({"size": pa.array([len(list(run)) for _, run in groupby(keys)], pa.int64())})

    rows = hold_in(str(tmp_path / "a [1] %20"), spark.range(100_000).selectExpr("id % 100 AS key"))
    assert [row.size for row in side_by_side(rows, "key").mapInArrow(runs, "size long").collect()] == [1000] * 100


def test_a_column_that_was_never_null_may_become_null(spark, tmp_path):
    tables = Tables(tmp_path, lambda: spark)
    tables.write("numbers", spark.sql("SELECT 1 AS id, array(1) AS more"), "append", "mark")
    tables.write("numbers", spark.sql("SELECT int(NULL) AS id, array(int(NULL)) AS more"), "append", "mark")
    assert all(field.nullable for field in tables.read("numbers").schema)
    assert tables.read("numbers").count() == 2


@pytest.mark.parametrize("same", ["text", "thread"])
def test_a_column_with_one_value_is_hashed_like_any_other(spark, tmp_path, same):
    """Sail takes such a column of a file for a constant."""

    def posts(name):
        texts = [f"river flood {'rain' if same == 'text' else n} #flood https://a.example/x" for n in range(30)]
        more = {"author": "ann", "created_at": "2025-03-09T10:00:00Z", "thread_id": "t" if same == "thread" else None}
        return write_posts(tmp_path / name, [{"id": f"{name}{n}", "text": text} | more for n, text in enumerate(texts)])

    store = mt.Store(spark, tmp_path / "store", topics=1)
    store.run(posts("a"))
    store.refresh(posts("b"))
    store.threads()
    store.forget(["a1", "a2"])
    assert store.table("post_topics").count() == 58
    assert store.infer(posts("c")).count() == 30
