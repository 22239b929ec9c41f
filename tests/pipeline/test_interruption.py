import json
import shutil
import subprocess
import sys

import pytest

import microtopics as mt
from microtopics.lake import publishing
from microtopics.lake.draft import SCHEMAS
from microtopics.lake.lease import Lease
from microtopics.lake.tables import Tables
from stores import rows, versions


def test_a_refresh_that_stops_after_any_commit_loses_and_doubles_nothing(
    spark, built, copy, tmp_path, monkeypatch
):
    posts = [
        {"id": "n1", "text": "flood river https://news.example/flood/1 #flood", "locations": ["Lowford"]},
        {"id": "n2", "text": "rain sandbags", "parent_id": "0-0"},
    ]
    lines = [json.dumps({**post, "created_at": "2025-03-09T10:00:00Z"}) for post in posts]
    (tmp_path / "new.jsonl").write_text("\n".join([*lines, "{broken"]))
    undisturbed = shutil.copytree(copy, tmp_path / "undisturbed")
    snapshots = []

    def after_each(commit):
        def snapshotting(tables, name, *arguments):
            commit(tables, name, *arguments)
            snapshots.append(shutil.copytree(undisturbed, tmp_path / f"after {name}"))

        return snapshotting

    with monkeypatch.context() as patch:
        # A copy of the store between two commits is what a kill there would leave, lock and scratch files too.
        patch.setattr(publishing, "at_once", lambda jobs: [job() for job in jobs])
        patch.setattr(Tables, "write", after_each(Tables.write))
        patch.setattr(Tables, "exchange_rows", after_each(Tables.exchange_rows))
        mt.Store(spark, undisturbed).refresh(tmp_path / "new.jsonl")
    assert len(snapshots) == sum(versions(undisturbed).values()) > 10

    monkeypatch.setattr("psutil.pid_exists", lambda pid: False)
    for left in snapshots[:-1]:
        lake = mt.Store(spark, left).lake
        last = lake.finished_run()
        assert [lake.version(name, last) for name in SCHEMAS] == [0] * len(SCHEMAS)
    for left in snapshots:
        mt.Store(spark, left).refresh(tmp_path / "new.jsonl")
        assert len(rows(left, "runs")) == 2
        for name in SCHEMAS:
            assert rows(left, name) == rows(undisturbed, name), (left.name, name)


def test_the_second_of_two_writers_is_refused(copy):
    with Lease(f"{copy}/_locks"), pytest.raises(mt.UserError, match="Another run is writing"):
        mt.Store(None, copy).refresh()


def test_the_lock_of_a_killed_run_needs_no_cleaning(copy):
    holder = f"from microtopics.lake.lease import Lease; Lease({str(copy / '_locks')!r}).__enter__(); print(); input()"
    with subprocess.Popen(
        [sys.executable, "-uc", holder], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer:
        writer.stdout.readline()
        with pytest.raises(mt.UserError, match=f"process {writer.pid}"):
            mt.Store(None, copy).refresh()
        writer.kill()
    assert mt.Store(None, copy).refresh() is None


def test_a_newer_format_is_refused_by_name(copy):
    (copy / "microtopics.json").write_text('{"format_version": 2}')
    with pytest.raises(mt.UserError, match="format version 2"):
        mt.Store(None, copy).table("posts")
