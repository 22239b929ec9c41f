"""Whole commands, side by side with their peers. Prints Markdown rows.

python tests/benchmarks/whole_run.py DATA [small] [large] [mllib] [refresh]
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
from measuring import MICROTOPICS, ROOT, SPARK_SUBMIT, first, measure, row, stage_seconds

PEER = [sys.executable, Path(__file__).with_name("peer_pipelines.py")]
API = "import sys, microtopics as mt; mt.Store(None, sys.argv[2]).run(sys.argv[1])"


def small(data, work):
    posts = first(1000, data / "labelled" / "pheme5.parquet", work)
    measure(*MICROTOPICS, "demo", "--out", work / "warm")  # once per install, kernels are compiled
    measure(*PEER, "bare", work / "jars")  # and jars are fetched
    bare = measure(*PEER, "bare", work / "bare").seconds
    row("Spark's start and one Delta write", bare, "")
    ways = {
        "the command": [*MICROTOPICS, "run", posts, "--out", work / "small"],
        "the command, on Spark": [*MICROTOPICS, "run", posts, "--out", work / "on spark", "--engine", "spark"],
        "spark-submit": [*SPARK_SUBMIT, ROOT / "jobs" / "run.py", posts, "--out", work / "submitted"],
        "the API": [sys.executable, "-c", API, posts, work / "api"],
    }
    for name, command in ways.items():
        seconds = measure(*command).seconds
        row(f"1,000 posts, by {name}", seconds, f"{seconds / bare:.2f} times that")
    row("stages", stage_seconds(work / "small"))
    row("--help", measure(*MICROTOPICS, "--help").seconds)
    row("topics", measure(*MICROTOPICS, "topics", "--out", work / "small").seconds)


def large(data, work):
    ours = measure(*MICROTOPICS, "run", data / "congress", "--out", work / "congress", "--topics", 100)
    row("microtopics run", ours.seconds, f"driver {ours.python_megabytes:.0f} MB, JVM {ours.jvm_megabytes:.0f} MB")
    row("stages", stage_seconds(work / "congress"))


def mllib(data, work):
    row("MLlib pipeline", measure(*PEER, "mllib", data / "congress", work / "mllib").seconds)


def refresh(data, work):
    """Adds a day to the store of `large`: the corpus's last whole day, moved to the day after its end."""
    posts = pq.read_table(data / "congress" / "2022.parquet").to_pandas()
    days = posts.created_at.dt.floor("D")
    added = posts[days == sorted(set(days))[-2]].copy()
    added["created_at"] += days.max() - added.created_at.min().floor("D") + (days.max() - sorted(set(days))[-2])
    added["id"], added["text"] = "new" + added.id, added.text + " anew"
    added.to_parquet(work / "day.parquet", index=False)
    store = shutil.copytree(work / "congress", work / "refreshed")
    row(
        f"refresh with {len(added)} posts",
        measure(*MICROTOPICS, "refresh", work / "day.parquet", "--out", store).seconds,
    )
    row("stages", stage_seconds(store))
    row("refresh with nothing new", measure(*MICROTOPICS, "refresh", "--out", store).seconds)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (small, large, mllib, refresh)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with congress/ and labelled/")
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--keep", type=Path, help="a folder for the stores, in place of a temporary one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        (folder := options.keep or Path(temporary)).mkdir(exist_ok=True)
        for name in options.parts:
            parts[name](options.data.resolve(), folder)
