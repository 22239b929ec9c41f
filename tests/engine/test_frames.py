from itertools import groupby

import pyarrow as pa

from microtopics.engine.frames import hold_in, side_by_side
from microtopics.store.delta import Tables


def test_a_python_function_gets_each_group_whole(spark, tmp_path):
    def runs(batches):
        keys = [key for batch in batches for key in batch["key"].to_pylist()]
        yield pa.record_batch({"size": pa.array([len(list(run)) for _, run in groupby(keys)], pa.int64())})

    rows = hold_in(str(tmp_path / "a [1] %20"), spark.range(100_000).selectExpr("id % 100 AS key"))
    assert [row.size for row in side_by_side(rows, "key").mapInArrow(runs, "size long").collect()] == [1000] * 100


def test_a_column_that_was_never_null_may_become_null(spark, tmp_path):
    tables = Tables(tmp_path, lambda: spark)
    tables.write("numbers", spark.sql("SELECT 1 AS id, array(1) AS more"), "append")
    tables.write("numbers", spark.sql("SELECT int(NULL) AS id, array(int(NULL)) AS more"), "append")
    assert all(field.nullable for field in tables.read("numbers").schema)
    assert tables.read("numbers").count() == 2
