import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F

import microtopics as mt
from microtopics.ingest.reader import frame_records
from microtopics.ingest.settings import InputSettings
from microtopics.ingest.vectors import BAD_VECTOR
from stores import rows

GOOD, NAN, INF = [0.5, -2.0], float("nan"), float("inf")


def outcomes(records):
    return [record.reason if record.kind == "reject" else record.vector or None for record in records]


def as_json(*values, name="vector"):
    return [{"id": number, "text": "rain", name: value} for number, value in enumerate(values)]


def as_csv(*cells):
    return "id,text,Embedding\n" + "".join(f'{number},rain,"{cell}"\n' for number, cell in enumerate(cells))


def test_a_cell_may_print_a_vector_as_python_or_numpy_does(read):
    long = np.arange(60) / 4
    cells = "[0.5, -2]", "[ 0.5 -2. ]", "(5e-1,-2E0)", str(long), "", "[]", "NA"
    assert outcomes(read(as_csv(*cells))) == [GOOD, GOOD, GOOD, list(long), None, None, None]


@pytest.mark.parametrize(
    "bad", ["oops", "[0.1 ... 0.9]", [0.1, None], [NAN], [-INF], [1e300], [10**400], [True], ["1"], [[1]], {"a": 1}, 3]
)
def test_among_vectors_anything_else_is_a_reject(read, bad):
    assert outcomes(read(as_json(bad, GOOD, None))) == [BAD_VECTOR, GOOD, None]


def test_vectors_that_numpy_shortened_are_not_passed_over_in_silence(read):
    assert outcomes(read(as_csv(np.zeros(2000)))) == [BAD_VECTOR]


@pytest.mark.parametrize("other", ["email", "[draft]", "[1st wave]", ["email", "sms"], {"kind": "video"}, 3, True])
def test_a_column_of_something_else_is_ignored_unless_it_is_named(read, other):
    assert outcomes(read(as_json(*[None] * 100, other, other))) == [None] * 102
    assert outcomes(read(as_json(other, name="e5"), columns={"vector": "e5"})) == [BAD_VECTOR]


@pytest.mark.parametrize(
    ("vectors", "expected"),
    [
        ([GOOD, None, []], [GOOD, None, None]),
        ([[1.0, NAN], [INF], [-INF], [1e300], [1.0, None], [None]], [BAD_VECTOR] * 6),
        (pa.array([GOOD], pa.list_(pa.float32(), 2)), [GOOD]),
        (pa.array([np.array(GOOD, np.float16), None]), [GOOD, None]),
        (pa.array([[1, 2]], pa.list_(pa.int8())), [[1, 2]]),
        (["[0.5, -2]", "oops"], [GOOD, BAD_VECTOR]),
        (["email"], [None]),
        ([["email"]], [None]),
        ([3], [None]),
    ],
)
def test_parquet_columns_of_every_type(read, vectors, expected):
    file = pa.BufferOutputStream()
    pq.write_table(pa.table({"id": range(len(vectors)), "text": ["rain"] * len(vectors), "vector": vectors}), file)
    assert outcomes(read(file.getvalue().to_pybytes())) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [("array(0.5D, -2D)", GOOD), ("array(0.5, -2)", GOOD), ("'[0.5 -2]'", GOOD), ("'email'", None), ("3", None)],
)
def test_a_dataframe_gives_vectors(spark, value, expected):
    posts = spark.sql(f"SELECT id, 'rain' AS text, IF(id = 0, {value}, NULL) AS embedding FROM range(2)")
    assert outcomes(frame_records(posts, InputSettings()).sort("id").collect()) == [expected, None]


def test_a_store_keeps_vectors_and_a_post_without_one_keeps_its_digest(spark, tmp_path):
    posts = [*as_json(GOOD, None, "oops"), {"id": 3, "text": "rain"}]
    (tmp_path / "posts.jsonl").write_text("\n".join(map(json.dumps, posts)))
    store = mt.Store(spark, tmp_path / "store", topics=1)
    run = store.run(tmp_path / "posts.jsonl")
    assert [row["vector"] for row in rows(tmp_path / "store", "posts")] == [GOOD, None, None]
    assert [row["reason"] for row in rows(tmp_path / "store", "rejects")] == [BAD_VECTOR]
    assert ("vectors" in run.state["holds"], run.counts["with_vectors"]) == (True, 1)
    format_1 = F.expr(
        "xxhash64(text, author, created_at, edited_at, language, 'parent', parent_id, 'thread', conversation_id, "
        "'repost', repost_of, urls, short_urls, cards, entities)"
    )
    assert [row.id for row in store.table("posts").where(F.col("digest") != format_1).collect()] == ["0"]
    assert {row.id: row.vector for row in mt.enrich(store.table("posts")).collect()} == {
        "0": GOOD,
        "1": None,
        "3": None,
    }
