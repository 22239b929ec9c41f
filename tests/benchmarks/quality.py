"""NMI of `microtopics run` on the labelled sets, with default settings, as a Markdown table.

usage: python tests/benchmarks/quality.py DATA [--sets NAME...] [--seeds N...] [--no-peer]

Each figure comes from a real store. Only the number of topics is given, and newsdesk's pages. No stage before
training uses the seed, so a set's first seed is a `run` and its others are a `train`. BERTopic has the first seed.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow.parquet as pq
from peer_bertopic import bertopic_topics

import microtopics
from microtopics.engine.choice import start_session
from microtopics.evaluation.labels import read_labels
from microtopics.evaluation.markdown import as_markdown
from microtopics.metrics.clustering import f_measure, nmi
from microtopics.metrics.summary import summarise


class Target(NamedTuple):
    source: str
    topics: int
    reach: float
    timed: bool = True
    background: str | None = None
    pages: str | None = None
    has_peer: bool = True  # BERTopic reads no pages, and cannot cluster congress in reasonable time


TARGETS = {
    "subjects60": Target("subjects60", 60, 0.65),
    "languages4": Target("languages4", 12, 0.27),
    "tweet89": Target("tweet89", 89, 0.96),
    "crisis26": Target("crisis26", 26, 0.965),
    "crisis26_untimed": Target("crisis26", 26, 0.90, timed=False),
    "pheme5_untimed": Target("pheme5", 5, 0.92, timed=False),
    "stories137": Target("stories137", 137, 0.86),
    "weibo_may": Target("weibo_may", 50, 0.68),
    "newsdesk": Target("newsdesk", 9, 0.30, pages="pages/newsdesk.parquet", has_peer=False),
    "hashtags100": Target("hashtags100", 100, 0.53, background="congress", has_peer=False),
}


def inputs_of(target, data, scratch):
    posts = data / "labelled" / f"{target.source}.parquet"
    if not target.timed:
        pq.write_table(pq.read_table(posts).drop_columns("created_at"), posts := scratch / posts.name)
    return [str(posts), *([str(data / target.background)] if target.background else [])]


def scores(topics, labels):
    """Per batch. Posts without a topic form one cluster together."""
    for name, batch in labels.merge(topics, on="id", how="left", validate="one_to_one").groupby("batch"):
        yield {"batch": name, "nmi": nmi(batch.label, batch.topic), "f": f_measure(batch.label, batch.topic)}


def peer_nmi(store, labels, seed):
    posts = store.table("posts").select("id", "thread_id", "text").toArrow().to_pandas()
    found = bertopic_topics(posts, store.model().arrays.space.encoder, seed)
    return pd.DataFrame(scores(posts.assign(topic=posts["thread_id"].map(found)), labels))["nmi"].mean()


def measure(spark, data, name, seeds, with_peer):
    target, trials = TARGETS[name], []
    labels = read_labels(data / "labelled" / f"{target.source}.labels.csv")
    with tempfile.TemporaryDirectory() as folder:
        location, pages = Path(folder, "store"), target.pages and data / target.pages
        for seed in seeds:
            if trials:
                (store := microtopics.Store(spark, location, seed=seed)).train()
            else:
                store = microtopics.Store(spark, location, topics=target.topics, seed=seed, pages=pages)
                store.run(*inputs_of(target, data, Path(folder)))
            topics = store.table("post_topics").select("id", "topic").toArrow().to_pandas()
            trials += [{"set": name, "topics": target.topics, "seed": seed, **row} for row in scores(topics, labels)]
        peer = peer_nmi(store, labels, seeds[0]) if with_peer and target.has_peer else float("nan")
    row = summarise(pd.DataFrame(trials), ["set", "topics"], [], ["nmi", "f"]).drop(columns="p")
    by_seed = pd.DataFrame(trials).groupby("seed")["nmi"].mean().round(3).to_dict()
    print(f"{name}: NMI by seed {by_seed}, BERTopic {peer:.3f}", file=sys.stderr, flush=True)
    return row.assign(BERTopic=peer, reach=target.reach)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds labelled/, pages/ and congress/")
    parser.add_argument("--sets", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--no-peer", action="store_true", help="leave out BERTopic")
    asked = parser.parse_args()
    if not (asked.data / "labelled").is_dir():
        parser.error(f"{asked.data} has no folder labelled/")
    spark = start_session("auto", {}, is_local=True, size=0)
    print(
        as_markdown(pd.concat(measure(spark, asked.data, name, asked.seeds, not asked.no_peer) for name in asked.sets))
    )


if __name__ == "__main__":
    main()
