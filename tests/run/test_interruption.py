import json
import shutil
import subprocess
import sys

import pytest

import microtopics as mt
from microtopics.store import commit
from microtopics.store.delta import Tables
from microtopics.store.lease import Lease
from microtopics.store.runs import FORMAT_VERSION
from microtopics.tables.graph import SCHEMAS
from stores import rows, versions


def interrupted(spark, store, posts, monkeypatch):
    """Refreshes the store, and gives a copy of it after each commit: what a kill there would leave."""
    left = []

    def then_copy(write):
        def commit_and_copy(tables, name, *arguments):
            write(tables, name, *arguments)
            left.append(shutil.copytree(store, store.with_name(f"after {name}")))

        return commit_and_copy

    with monkeypatch.context() as patch:
        patch.setattr(commit, "at_once", lambda jobs: [job() for job in jobs])
        patch.setattr(Tables, "write", then_copy(Tables.write))
        patch.setattr(Tables, "exchange_rows", then_copy(Tables.exchange_rows))
        mt.Store(spark, store).refresh(posts)
    assert len(left) >= sum(versions(store).values()) > 5  # writing no rows over none makes no commit
    monkeypatch.setattr("microtopics.store.lease.is_running", lambda pid: False)  # the copies' locks name this process
    counts = [len(rows(store, name)) for name in SCHEMAS]
    for folder in (left[0], left[-2]):  # the API sees the whole run as soon as it sees any of it
        assert [mt.Store(spark, folder).table(name).count() for name in SCHEMAS] == counts
    return left


def assert_recovers(spark, left, undisturbed, posts):
    mt.Store(spark, left).refresh(posts)
    assert len(rows(left, "runs")) == 2
    for name in SCHEMAS:
        assert rows(left, name) == rows(undisturbed, name), (left.name, name)


def test_a_refresh_that_stops_after_any_commit_loses_and_doubles_nothing(spark, tmp_path, monkeypatch):
    store, first, second = tmp_path / "store", tmp_path / "1.csv", tmp_path / "2.csv"
    first.write_text("id,text\n1,river flood rain\n2,flood rain boats\n3,goal match fans\n4,match fans stadium\n")
    second.write_text("id,text\n5,river boats\n6,goal stadium\n")
    mt.Store(spark, store, topics=2).run(first)
    for left in interrupted(spark, store, second, monkeypatch):
        assert_recovers(spark, left, store, second)


def test_every_table_is_completed_after_the_first_commit_and_after_the_last(spark, copy, tmp_path, monkeypatch):
    posts = [
        {"id": "n1", "text": "flood river https://news.example/flood/1 #flood", "locations": ["Lowford"]},
        {"id": "n2", "text": "rain sandbags", "parent_id": "0-0"},
    ]
    lines = [json.dumps({**post, "created_at": "2025-03-09T10:00:00Z"}) for post in posts]
    (tmp_path / "new.jsonl").write_text("\n".join([*lines, "{broken"]))
    left = interrupted(spark, copy, tmp_path / "new.jsonl", monkeypatch)
    assert len(left) > 12
    for folder in (left[0], left[-2]):
        assert_recovers(spark, folder, copy, tmp_path / "new.jsonl")


def test_the_second_of_two_writers_is_refused(copy):
    with Lease(f"{copy}/_locks"), pytest.raises(mt.UserError, match="Another run is writing"):
        mt.Store(None, copy).refresh()


def test_the_lock_of_a_killed_run_needs_no_cleaning(copy):
    holder = f"from microtopics.store.lease import Lease; Lease({str(copy / '_locks')!r}).__enter__(); print(); input()"
    with subprocess.Popen([sys.executable, "-uc", holder], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        with pytest.raises(mt.UserError, match=f"process {writer.pid}"):
            mt.Store(None, copy).refresh()
        writer.kill()
    assert mt.Store(None, copy).refresh() is None


def test_a_newer_format_is_refused_by_name(copy):
    (copy / "microtopics.json").write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(mt.UserError, match=f"format version {FORMAT_VERSION + 1}"):
        mt.Store(None, copy).table("posts")
