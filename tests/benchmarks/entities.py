"""Accuracy and speed of named entities, on the real data in FOLDER.

python tests/benchmarks/entities.py FOLDER [--model MODEL] [--only labelled|congress]
"""

import argparse
import json
import time
from pathlib import Path

import psutil
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.engine.frames import hold_in_memory
from microtopics.engine.spark import get_spark
from microtopics.enrichment.entities.checks import check_ner_session
from microtopics.enrichment.entities.finder import find_entities, passage_rows
from microtopics.enrichment.entities.settings import EntitySettings
from microtopics.progress import silent

HELD_OUT = 2000


def clock():
    """Wall seconds, and CPU seconds of this process with all those under it."""
    this = psutil.Process()
    return time.monotonic(), sum(sum(each.cpu_times()[:4]) for each in [this, *this.children(recursive=True)])


def since(start):
    return [now - then for now, then in zip(clock(), start, strict=True)]


def find(posts, settings, progress=silent):
    no_pages = schemas.empty(posts.sparkSession, schemas.PAGES)
    return find_entities(posts, no_pages, settings, hold_in_memory, progress=progress)


def scores(found, expected):
    found, expected = set(map(tuple, found)), set(map(tuple, expected))
    right = len(found & expected)
    return (
        f"F1 {2 * right / (len(found) + len(expected)):.3f}, "
        f"precision {right / len(found):.3f}, recall {right / len(expected):.3f}"
    )


def labelled(spark, folder, settings):
    rows = [json.loads(line) for line in (folder / "labelled" / "entities.jsonl").read_text().splitlines()]
    posts = spark.createDataFrame([(row["id"], row["text"]) for row in rows], "id string, text string")
    gold = [(row["id"], name["type"], name["text"]) for row in rows for name in row["gold"]]
    print(f"{len(rows):,} labelled posts: {scores(find(posts, settings).post_entities.collect(), gold)}")


def congress(spark, folder, settings):
    corpus = spark.read.parquet(str(folder / "congress")).select("id", "text")
    held_out = hold_in_memory(corpus.orderBy(F.xxhash64("id"), "id").limit(HELD_OUT))
    posts = hold_in_memory(corpus.join(held_out, "text", "left_anti").select("id", "text"))

    start = clock()
    found = find(posts, settings)
    rows = hold_in_memory(found.post_entities)
    sampled = since(start)
    print(f"{posts.count():,} posts, {rows.count():,} entities: {found.summary}")

    # Tagging everything is timed on the held-out posts, without its start, and scaled by distinct passages.
    marks = {}
    everything = find(held_out, settings, lambda activity, _: marks.setdefault(activity, clock()))
    tagging = since(marks["tagging names"])
    many, few = (passage_rows(some.select("text")).distinct().count() for some in (posts, held_out))
    for unit, ours, theirs in zip(("wall", "CPU"), sampled, tagging, strict=True):
        whole = theirs * many / few
        print(
            f"{unit} seconds: {ours:,.0f} with the sample; the model tags {few / theirs:.1f} passages a second, "
            f"so {whole:,.0f} for all {many:,}: {whole / ours:.0f} times as many"
        )
    no_pages, no_model = schemas.empty(spark, schemas.PAGES), settings.model_copy(update={"model": None})
    matched = find_entities(held_out, no_pages, no_model, hold_in_memory, found.names).post_entities.collect()
    print(f"{HELD_OUT:,} held-out posts, against the model: {scores(matched, everything.post_entities.collect())}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--only", choices=["labelled", "congress"])
    arguments = parser.parse_args()
    session, chosen = get_spark(), EntitySettings(model=arguments.model)
    check_ner_session(session, chosen)
    for measure in (labelled, congress):
        if arguments.only in (None, measure.__name__):
            measure(session, arguments.folder, chosen)
