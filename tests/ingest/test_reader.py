import json
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import deltalake
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from microtopics.engine.frames import hold_in_memory
from microtopics.errors import UserError
from microtopics.ingest.inventory import list_sources
from microtopics.ingest.reader import frame_records, read_records
from microtopics.ingest.reconciliation import settle
from microtopics.ingest.settings import InputSettings

NOON = datetime(2024, 1, 1, 12)
AWKWARD = pa.table(
    {
        "Tweet ID": [" 1 ", "12.0", '="3"', "'4", "null", "6", "7", "8"],
        "text": ["rain", "", "null", " 12.0 ", "no id", "x" * 21, "secret", "long ago"],
        "user": ["\xa0ana", "", "NULL", "7.00", "bo", "bo", "bo", "nan"],
        "created_at": ["2024-01-01 21:00", "1704110400", "NaT", None, None, None, None, "0001-01-01"],
        "parent_id": ["-1.0", "1.0", "-1", " 12 ", None, None, None, "<NA>"],
        "lang": [" en", "", None, "fr", None, None, None, None],
        "urls": ["['http://a.org', ' http://a.org']", "NA", "[]", "http://b.org|http://c.org", None, None, None, ""],
        "people": ["Ana; ;Bo;Ana", None, "", None, None, None, None, None],
        "visibility": ["public", None, "", "unlisted", None, None, " Direct", None],
    }
)
SHOWN = "id, text, author, unix_seconds(created_at), time_note, parent_id, language, urls, entities.entity"
AWKWARD_POSTS = [
    ("1", "rain", "ana", 1704110400, "zoneless", None, "en", ["http://a.org"], ["Ana", "Bo"]),
    ("12", "", None, 1704110400, None, "1", None, [], []),
    ("3", "null", None, None, None, None, None, [], []),
    ("4", " 12.0 ", "7", None, None, "12", "fr", ["http://b.org", "http://c.org"], []),
    ("8", "long ago", None, None, "unreadable", None, None, [], []),
]


def records_of(spark, *paths, **options):
    settings = InputSettings(**options)
    return read_records(spark, list_sources(paths, settings), settings)


def as_parquet(table):
    file = pa.BufferOutputStream()
    pq.write_table(table, file)
    return file.getvalue().to_pybytes()


@pytest.fixture
def far_from_utc(spark):
    spark.conf.set("spark.sql.session.timeZone", "America/Lima")
    yield
    spark.conf.set("spark.sql.session.timeZone", "UTC")


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet", "delta", "DataFrame"])
def test_an_awkward_table_gives_the_same_posts_in_every_form(spark, tmp_path, far_from_utc, form):
    path, options = tmp_path / "my pösts", {"timezone": "Asia/Tokyo", "max_text_length": 20}
    match form:
        case "csv":
            pyarrow.csv.write_csv(AWKWARD, path)
        case "jsonl":
            path.write_text("\n".join(map(json.dumps, AWKWARD.to_pylist())))
        case "parquet":
            pq.write_table(AWKWARD, path)
        case "delta":
            deltalake.write_deltalake(path, AWKWARD.rename_columns({"Tweet ID": "tweet_id"}))
    if form == "DataFrame":
        read = frame_records(spark.createDataFrame(AWKWARD), InputSettings(**options))
    else:
        read = records_of(spark, path, **options)
    rows = read.where("kind != 'snapshot'").selectExpr("kind", "left(reason, 11)", *SHOWN.split(", ")).collect()
    assert sorted(row[2:] for row in rows if row.kind == "post") == AWKWARD_POSTS
    others = sorted((*row[:2], row.text) for row in rows if row.kind != "post")
    assert others == [("private", None, None), ("reject", "no id", None), ("reject", "the text is", None)]


def test_typed_columns_follow_the_same_rules_as_text(read):
    table = pa.table(
        {
            "id": [1.0, 2.0, float("nan"), 4.0],
            "text": pa.array(["rain", None, "no id", None]).dictionary_encode(),
            "author": [{"username": " ana"}, None, None, None],
            "created_at": [date(2024, 1, 1), date(1, 1, 1), None, None],
            "parent_id": [2**53 + 1, -1, None, None],
            "urls": [["http://a.org", " http://a.org", "", None], ["http://b.org"], None, []],
            "persons": pa.array([["Ana", " "], None, None, None], pa.large_list(pa.large_string())),
            "locations": [["Ana"], ["Oslo"], None, None],
        }
    )
    typed, written = read(as_parquet(table)), read(json.dumps(table.to_pylist(), default=str))
    for found in (typed, written):
        assert [record.reason for record in found] == [None, "'0001-01-01'", "no id", "no text"]
    assert typed[:2] == written[:2]
    assert [(post.id, post.author, post.parent_id, post.urls, post.entities) for post in typed[:2]] == [
        ("1", "ana", str(2**53 + 1), ["http://a.org"], [("person", "Ana"), ("location", "Ana")]),
        ("2", None, None, ["http://b.org"], [("location", "Oslo")]),
    ]


@pytest.mark.parametrize("zone", ["America/New_York", "America/Sao_Paulo", "Australia/Lord_Howe"])
def test_times_without_a_zone_follow_the_changes_of_the_clocks(read, zone):
    times = [datetime(2017, 1, 1) + timedelta(minutes=50 * step) for step in range(11_000)]
    found = read(as_parquet(pa.table({"text": ["a"] * len(times), "time": times})), timezone=zone)
    assert [post.created_at / 1e6 for post in found] == [
        time.replace(tzinfo=ZoneInfo(zone)).timestamp() for time in times
    ]


def test_parquet_that_is_not_utf8_is_refused(read):
    (found,) = read(as_parquet(pa.table({"text": pa.array([b"caf\xe9"]).view(pa.string())})))
    assert (found.kind, found.reason[:23]) == ("refusal", "a column cannot be read")


def test_made_ids_and_digests_stay_as_stores_hold_them(spark, save):
    posts = [
        {"text": 'é 🌧 "/\\u001f \x1f\x0b\x7f\n\u2028', "author": "ana", "date": NOON.replace(tzinfo=UTC).isoformat()},
        {"text": "", "parent": 1, "urls": ["http://a.org"], "people": ["Ana"], "lang": "en", "vector": [0.5, -0.0]},
    ]
    settled = settle(records_of(spark, save(posts)), InputSettings(), hold_in_memory)
    assert sorted(map(tuple, settled.posts.select("id", "digest").collect())) == [
        ("39c2db8f44d33920c558", 8267026450458643239),
        ("d8276e82079618821b41", -8924065926525284301),
    ]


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


@pytest.mark.parametrize("is_saved", [False, True])
def test_the_engines_own_types_are_read(spark, tmp_path, far_from_utc, is_saved):
    frame = spark.sql(
        "SELECT CAST(7 AS decimal(20, 0)) AS id, CAST('rain' AS binary) AS text, named_struct('name', 'ana') AS user, "
        "TIMESTAMP_NTZ'2024-01-01 21:00:00' AS time, timestamp_seconds(1704110400) AS edited_at, -1.0D AS parent, "
        "CAST(NULL AS array<string>) AS urls, map('kind', 1) AS embedding"
    )
    if is_saved:
        frame.write.parquet(str(tmp_path / "saved"))
        read = records_of(spark, tmp_path / "saved", timezone="Asia/Tokyo")
    else:
        read = frame_records(
            frame.selectExpr("*", "NULL AS lang", "array() AS people"), InputSettings(timezone="Asia/Tokyo")
        )
    (row,) = read.selectExpr(*SHOWN.split(", "), "unix_seconds(edited_at)", "vector").collect()
    assert tuple(row) == ("7", "rain", "ana", 1704110400, "zoneless", None, None, [], [], 1704110400, None)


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
