"""A stored source keeps its first reading, and the summary and `inspect` say what that is."""

import subprocess
import sys
from pathlib import Path

import deltalake
import pyarrow as pa
import pytest

import microtopics as mt
from microtopics.cli import main
from microtopics.ingest.inventory import list_sources
from microtopics.ingest.settings import InputSettings
from microtopics.run.readings import as_state, readings_of, remembered
from microtopics.run.summary import summary

WILD = Path(__file__).parent / "wild"
SETTINGS = InputSettings()
COMMENTS = "cid,text,sent,by\nabc1,late\\nagain,2024-01-01T12:00:00Z,ana\nabc2,[removed],2024-01-01T13:00:00Z,bo\n"


@pytest.fixture
def reread(records):
    """A file's posts for a store with this state, and the state afterwards."""

    def reread(path, state):
        earlier = remembered(state)
        (source,) = list_sources([path], SETTINGS, None, earlier)
        posts = [(post.id or post.content_id, post.text, post.author) for post in records(source, SETTINGS)]
        return posts, {"readings": as_state(earlier | readings_of([source]))}

    return reread


def test_a_grown_file_and_its_like_keep_the_first_reading(save, reread):
    start = "text,content,review_id\nNA,rain,r1\n"
    first, state = reread(save(start), {})
    longer = start + "".join(f"wind {n},sun {n},r{n}\n" for n in range(2, 9))
    assert reread(save(longer), state)[0][0] == reread(save(longer, "next"), state)[0][0] == first[0]
    assert reread(save(longer), {})[0][0] == ("r1", "NA", None)


def test_a_file_without_a_header_keeps_its_columns_as_it_grows(save, reread):
    first, state = reread(save("the ferry is late again\n"), {})
    assert reread(save("the ferry is late again\n" + "7,the bus is late too\n" * 9), state)[0][0] == first[0]


def test_a_new_column_changes_no_made_id_but_may_hide_a_post(save, reread):
    first, state = reread(save("text\nrain\n"), {})
    posts, _ = reread(save("text,id,user,visibility\nrain,1,ana,\nwind,2,bo,direct\n"), state)
    assert (posts[0], posts[1][1]) == (first[0], None)


def test_what_format_1_has_read_is_read_as_then(save, reread):
    path = save(COMMENTS)
    state = {"sources": {path: {"version": "0", "settings": {}, "prefix_ids": False}}}
    then = [("1696e6de431d6dc8e85b", "late\\nagain", None), ("fd7be1119b9bdf79ff34", "[removed]", None)]
    assert reread(save(COMMENTS, "next"), state)[0] == then
    posts, state = reread(path, state)
    assert posts == reread(path, state)[0] == then
    assert reread(save(COMMENTS.replace("sent", "date"), "other"), state)[0][0] == ("abc1", "late\nagain", "ana")


def test_the_summary_says_how_the_input_was_read_and_the_store_remembers(spark, copy):
    store = mt.Store(spark, copy)
    run = store.refresh(WILD / "kaggle_support.csv")
    said = "\n".join(summary(run))
    assert "parent_id from 'in_response_to_tweet_id'" in said
    assert "Left out (--keep stores them): 'inbound', 'response_tweet_id'." in said
    assert "12 have a time, 12 an author, 4 a parent (4 of those among the posts), and 0 links" in said
    (found,) = store.inspect(WILD / "kaggle_support.csv")
    assert remembered(run.state)[found.note["source"]].columns["id"] == ("tweet_id",)


def test_inspect_reads_tables_too(spark, tmp_path):
    rows = pa.table({"pk": ["a1", "a2"], "caption": ["rain", "wind"], "owner": [{"username": "ana"}, None]})
    deltalake.write_deltalake(tmp_path / "lake", rows)
    found = mt.Store(spark, tmp_path / "store").inspect(tmp_path / "lake", spark.createDataFrame(rows))
    assert [(each.posts[0]["id"], each.posts[0]["author"], each.counts["with_author"]) for each in found] == [
        ("a1", "ana", 1)
    ] * 2
    assert not (tmp_path / "store").exists()


def test_inspect_groups_like_files_and_shows_only_inert_public_text(save, tmp_path, capsys):
    for name in "ab":
        save("id,text,visibility,likes\n1,rain \x1b[2J,public,3\n2,secret,direct,0\n3,,,,,,\n", name)
    main(["inspect", str(tmp_path)])
    said = capsys.readouterr().out
    assert all(part in said for part in ("a and 1 more (csv)", "'likes'", "1 posts, 1 private, 1 rejected", "rain"))
    assert "secret" not in said
    assert "\x1b" not in said


def test_inspecting_files_needs_no_engine():
    check = "import sys; from microtopics.cli import main; main(); sys.exit('pyspark' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check, "inspect", WILD / "workbook.xlsx"]).returncode == 0
