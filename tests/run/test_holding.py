import pyarrow.parquet as pq

from microtopics.engine.frames import hold_in


def test_rows_of_megabytes_are_held_a_few_at_a_time(spark, tmp_path):
    noise = "array_join(transform(sequence(1, 15000), n -> sha2(concat(id, ' ', n), 512)), '')"
    held = hold_in(str(tmp_path), spark.range(0, 40, 1, 1).selectExpr(f"CAST({noise} AS BINARY) AS content"))
    assert held.count() == 40
    assert pq.read_metadata(next(tmp_path.glob("*/*.parquet"))).num_row_groups > 1


def test_a_small_first_row_does_not_let_large_ones_pile_up(spark, tmp_path):
    noise = "array_join(transform(sequence(1, IF(id = 0, 1, 15000)), n -> sha2(concat(id, ' ', n), 512)), '')"
    hold_in(str(tmp_path), spark.range(0, 40, 1, 1).selectExpr(f"CAST({noise} AS BINARY) AS content"))
    assert pq.read_metadata(next(tmp_path.glob("*/*.parquet"))).num_row_groups > 1
