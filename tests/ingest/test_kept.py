"""The user's own columns: stored with `keep`, and handed back by `infer`."""

import csv
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import microtopics as mt
from microtopics.cli import main
from microtopics.errors import UserError
from microtopics.run.summary import summary
from stores import table, versions, write_posts

TYPED = pa.table(
    {
        "id": ["a", "b"],
        "text": ["fresh sourdough loaf", ""],
        "likes": pa.array([2**60 + 1, None]),
        "score": [0.1, -1e300],
        "price": [Decimal("1.50"), None],
        "Name": [" padded ", "=1+1"],
        "seen.at": pa.array([datetime(2024, 1, 1, 12, 0, 0, 7, UTC), None]),
        "local": [datetime(2024, 1, 1, 12), None],
        "born": [date(1980, 2, 29), None],
        "pinned": [True, False],
        "tags": [["x", "y z"], []],
        "place": [{"city": "Oslo", "since": date(2020, 1, 1)}, None],
    }
)


def kept_of(folder):
    return {row["id"]: dict(row["kept"]) for row in table(folder, "posts").to_pylist() if row["kept"]}


@pytest.mark.parametrize(
    "content",
    [
        "id,text,Likes,user\n1,a,12,\"{'name': 'ana', 'fans': 7}\"\n2,b, ,\n",
        [{"id": 1, "text": "a", "Likes": 12.0, "user": {"name": "ana", "fans": 7}}, {"id": 2, "text": "b"}],
    ],
)
def test_kept_values_are_text_under_the_names_given(read, content):
    assert [post.kept for post in read(content, keep="user.fans, likes")] == [[("likes", "12"), ("user.fans", "7")], []]


def test_a_private_post_keeps_nothing(read):
    assert [post.kept for post in read("id,text,visibility\n1,a,direct\n", keep="text")] == [[]]


def test_a_folders_column_is_kept(spark, save):
    posts = mt.read_posts(spark, save("id,text\n1,rain\n", "party=D/posts.csv"), keep="party")
    assert posts.first().kept == {"party": "D"}


def test_kept_columns_follow_later_exports_without_an_edit(spark, copy, tmp_path):
    posts = [{"id": f"k{n}", "text": f"sourdough loaf {n}", "likes": n, "party": "D"} for n in range(3)]
    first = write_posts(tmp_path / "first.jsonl", posts)
    assert "'likes', 'party'" in "\n".join(summary(mt.Store(spark, copy).refresh(first)))
    with pytest.raises(UserError, match=r"no column 'stars' to keep.*'likes', 'party'"):
        mt.Store(spark, copy, keep="stars").refresh(first)

    labels = versions(copy)["post_topics"]
    filled = mt.Store(spark, copy, keep="likes,party").refresh(first)
    assert kept_of(copy) == {f"k{n}": {"likes": str(n), "party": "D"} for n in range(3)}
    assert (filled.counts["duplicates"], versions(copy)["post_topics"]) == (3, labels)

    later = [{"id": "k0", "text": "sourdough loaf 0", "likes": n} for n in (9, 10)]
    later.append({"id": "k1", "text": "an edited loaf", "edited_at": "2024-01-01T12:00:00Z"})
    run = mt.Store(spark, copy).refresh(write_posts(tmp_path / "later.jsonl", later))
    assert kept_of(copy) == {f"k{n}": {"likes": likes, "party": "D"} for n, likes in enumerate(["10", "1", "2"])}
    assert (run.counts["duplicates"], run.counts["updated"], run.counts["stored_posts"]) == (2, 1, 1203)


@pytest.mark.parametrize("is_file", [True, False])
def test_infer_hands_every_column_back_in_its_type(spark, built, tmp_path, is_file):
    pq.write_table(TYPED, tmp_path / "posts.parquet")
    frame = spark.createDataFrame(TYPED)
    labels = built.infer(tmp_path / "posts.parquet" if is_file else frame).toArrow()
    given = TYPED if is_file else frame.toArrow()
    names = ["input_Name" if name == "Name" else name for name in TYPED.column_names]
    assert labels.column_names[:3] == ["id", "topic", "name"]
    assert labels.sort_by("id").select(names).to_pydict() == given.rename_columns(names).to_pydict()


def test_infer_types_json_by_all_its_values_and_writes_safe_cells(built, tmp_path):
    posts = [{"text": f"loaf {n}", "likes": n, "score": n, "=tags": ["x"]} for n in range(101)]
    posts.append({"text": "last", "score": 0.5, "late": "007"})
    path = write_posts(tmp_path / "posts.jsonl", posts)
    last = built.infer(path).where("text = 'last' OR likes = 7").select("likes", "score", "late").orderBy("score")
    assert [tuple(row) for row in last.collect()] == [(None, 0.5, "007"), (7, 7.0, None)]

    pq.write_table(TYPED.rename_columns({"tags": "=tags"}), tmp_path / "posts.parquet")
    main(["infer", str(tmp_path / "posts.parquet"), "--out", built.lake.folder, "--to", str(tmp_path / "out.csv")])
    with (tmp_path / "out.csv").open() as file:
        a, b = sorted(csv.DictReader(file), key=lambda row: row["id"])
    assert (a["'=tags"], b["input_Name"]) == ('["x","y z"]', "'=1+1")
