from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from chispa import assert_df_equality

from microtopics.errors import UserError
from microtopics.ingest.inventory import list_sources
from microtopics.ingest.reader import frame_records, read_records
from microtopics.ingest.settings import InputSettings

NOON = datetime(2024, 1, 1, 12)
TYPED = pa.table(
    {
        "Tweet ID": [" 1 ", "2.0", "", "4", "5", "6", "1.2316E+18", "8", "9"],
        "text": ["rain", "", "no id", None, None, "x" * 21, "rounded", "secret", "long ago"],
        "user": [" ana", "", None, "NULL", "bo", "bo", "bo", "bo", "bo"],
        "created_at": [NOON] * 7 + [None, datetime(1, 1, 1)],
        "parent_id": [None, 2**53 + 1, -1, None, -1, None, None, None, None],
        "urls": [["http://a.org", " http://a.org", ""], None, [], [], ["http://b.org"], [], [], [], [None]],
        "persons": [["Ana Lima", " "]] + [None] * 8,
        "visibility": ["public"] * 7 + ["Direct", None],
        "likes": [1.5] * 9,
    }
)
POST_COLUMNS = ("id", "text", "author", "created_at", "parent_id", "urls", "entities", "time_note")


def records_of(spark, *paths, **options):
    settings = InputSettings(**options)
    return read_records(spark, list_sources(paths, settings), settings)


def uses_python(frame):
    return "MapInArrow" in frame._jdf.queryExecution().analyzed().toString()


@pytest.fixture
def far_from_utc(spark):
    spark.conf.set("spark.sql.session.timeZone", "America/Lima")
    yield
    spark.conf.set("spark.sql.session.timeZone", "UTC")


def test_the_jvm_and_python_read_parquet_alike(spark, tmp_path, far_from_utc):
    # Spark would take the brackets for a pattern, so that file goes through Python.
    paths = [tmp_path / "a b+é.parquet", tmp_path / "a [1].parquet"]
    for path in paths:
        pq.write_table(TYPED.slice(0, 6), path)
        pq.write_table(TYPED.slice(7), path.with_suffix(".more"))
    fast, slow = (
        records_of(spark, path, path.with_suffix(".more"), timezone="Asia/Tokyo", max_text_length=20) for path in paths
    )
    assert (uses_python(fast), uses_python(slow)) == (False, True)
    fast, slow = (frame.localCheckpoint() for frame in (fast, slow))
    assert_df_equality(
        *(frame.where("kind = 'post'").select(*POST_COLUMNS) for frame in (fast, slow)),
        ignore_row_order=True,
        ignore_nullable=True,
    )
    rows = fast.collect()
    for found in (rows, slow.collect()):
        assert sorted(row.reason[:7] for row in found if row.kind == "reject") == [
            "no id",
            "no text",
            "the tex",
        ]
        assert [row.kind for row in found].count("private") == 1
    posts = {row.id: row for row in rows if row.kind == "post"}
    assert {row.source for row in rows} == {str(paths[0]), str(paths[0].with_suffix(".more"))}
    assert (sorted(posts), posts["2"].parent_id) == (["1", "2", "5", "9"], str(2**53 + 1))
    assert posts["1"].created_at.astimezone(UTC) == datetime(2024, 1, 1, 3, tzinfo=UTC)


def test_parquet_rows_name_their_files_across_folders(spark, tmp_path):
    paths = [tmp_path / "jan #1" / "a.parquet", tmp_path / "féb+2" / "a.parquet"]
    for path in paths:
        path.parent.mkdir()
        pq.write_table(pa.table({"id": [1], "text": [str(path)]}), path)
    rows = records_of(spark, tmp_path).select("source", "text").collect()
    assert sorted(map(tuple, rows)) == sorted((str(path), str(path)) for path in paths)


def test_pandas_nanoseconds_and_times_as_text_are_read(spark, tmp_path):
    times = pa.array([NOON], pa.timestamp("ns", "UTC"))
    pq.write_table(pa.table({"id": [1.0], "text": ["a"], "created_at": times}), tmp_path / "pandas")
    frame = spark.sql("SELECT 2 AS `post.id`, 'b' AS Content, 'Mon Jan 01 12:00:00 +0000 2024' AS date")
    both = records_of(spark, tmp_path / "pandas").union(frame_records(frame, InputSettings()))
    found = both.selectExpr("id", "text", "unix_seconds(created_at)").collect()
    assert sorted(map(tuple, found)) == [("1", "a", 1704110400), ("2", "b", 1704110400)]


def test_made_ids_outlast_sorting_and_keep_equal_rows_apart(spark, save):
    paths = save("text\nrain\nwind\nrain\n", "a.csv"), save("text\nsun\nrain\nrain\nwind\n", "b.csv")
    rows = records_of(spark, *paths).collect()
    first, second = ({(row.id, row.text) for row in rows if row.source == path} for path in paths)
    assert len({id for id, _ in first}) == 3
    assert first < second


def test_prefixed_ids_keep_each_files_threads_apart(spark, save):
    paths = [save("id,text,parent_id\n1,rain,\n2,wind,1\n", name) for name in ("jan/posts.csv", "feb/posts.csv")]
    tweet = save([{"id": "9", "text": "sun", "edit_history_tweet_ids": ["9"]}])
    rows = records_of(spark, *paths, tweet, prefix_ids=True).collect()
    sources = {row.id: row.source for row in rows}
    assert len(sources) == 5
    assert sources["9"] == tweet
    assert [sources[row.parent_id] == row.source for row in rows if row.parent_id] == [True, True]


def test_a_missing_table_or_text_column_is_named(spark):
    with pytest.raises(UserError, match=r"default\.absent is neither a file nor a table"):
        records_of(spark, "default.absent")
    with pytest.raises(UserError, match="DataFrame has no text column"):
        frame_records(spark.range(1), InputSettings())
