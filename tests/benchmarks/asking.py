"""How good and how fast search and breakdowns are. Prints Markdown rows.

python tests/benchmarks/asking.py DATA [precision] [speed] [--keep FOLDER]

It builds the stores `subjects60` and `congress`, unless FOLDER has them already.
"""

import argparse
import statistics
import sys
import tempfile
import tomllib
from pathlib import Path

import pandas as pd
from measuring import MICROTOPICS, measure, row

import microtopics as mt

QUERIES = tomllib.loads(Path(__file__).with_name("subjects60_queries.toml").read_text())
START = "import sys, microtopics as mt; mt.Store(None, sys.argv[1]).spark"
QUESTIONS = [
    ["search", "people cannot afford a place to live"],
    ["search", "insulin", "--since", "2021-01-01"],
    ["search", "insulin", "--encoder", "none"],
    ["breakdown", "--by", "author"],
    ["breakdown", "--by", "author", "--format", "csv"],
    ["breakdown", "--by", "author", "--of", "themes", "--per", "year"],
    ["breakdown", "--by", "source", "--per", "month"],
]


def built(source, store, topics):
    if not store.exists():
        measure(*MICROTOPICS, "run", source, "--out", store, "--topics", topics)
    return store


def precision(data, work):
    store = built(data / "labelled" / "subjects60.parquet", work / "subjects60", 60)
    labels = pd.read_csv(data / "labelled" / "subjects60.labels.csv", dtype=str).set_index("id").label
    for way, options in {"meaning and words": {}, "words alone": {"encoder": "none"}}.items():
        search = mt.Store(None, store, **options).search
        found = {
            label: sum(labels[hit.id] == label for hit in search(text).collect()) for label, text in QUERIES.items()
        }
        worst = ", ".join(f"{label} {found[label]}" for label in sorted(found, key=found.get)[:3])
        row(way, f"{statistics.mean(found.values()) / 20:.1%} of the first 20 hits", f"fewest: {worst}")


def speed(data, work):
    store = built(data / "congress", work / "congress", 100)
    whole = mt.Store(None, store).lake.tables.collect("runs").sort_by("run")["seconds"][0]
    whole = dict(whole.as_py())["total"]

    def seconds(*command):
        return statistics.median(measure(*command).seconds for _ in range(3))

    row("the store's first run", whole)
    row("the start of Python and the engine", start := seconds(sys.executable, "-c", START, store))
    for question in QUESTIONS:
        beyond = seconds(*MICROTOPICS, *question, "--out", store) - start
        row(" ".join(question), beyond, f"{beyond / whole:.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["precision", "speed"])
    parser.add_argument("--keep", type=Path, help="a folder for the stores, in place of a temporary one")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for part in given.parts:
            {"precision": precision, "speed": speed}[part](given.data, (given.keep or Path(temporary)).resolve())
