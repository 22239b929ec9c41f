"""Themes and edits on real posts: how good they are, what they cost, and how well they last.

usage: python tests/benchmarks/editing.py DATA WORK [--sets subjects60 congress]

A store that WORK has under a set's name is reused, and one that it lacks is built there. Edits are made on a copy,
which stays in WORK to be read, with a sample of the housing topic in housing.csv.
"""

import argparse
import shutil
import sys
from pathlib import Path

import pandas as pd
from deltalake import DeltaTable
from measuring import MICROTOPICS, measure, row

import microtopics
from microtopics.metrics.clustering import nmi

SETS = {"subjects60": ("labelled/subjects60.parquet", 60), "congress": ("congress", 100)}
SAMPLE = 100


def table(store, name, *columns):
    found = DeltaTable(Path(store, "tables", name).as_uri())
    return found.to_pyarrow_table(columns=list(columns) or None, engine="datafusion").to_pandas()


def labels(store):
    """Each post's topic, or -1."""
    return table(store, "post_topics", "id", "topic").set_index("id")["topic"].fillna(-1).astype(int).sort_index()


def largest(store):
    return table(store, "topics").sort_values(["distinct_posts", "topic"], ascending=[False, True])["topic"].tolist()


def subjects60(data, folder):
    answers = pd.read_csv(data / "labelled" / "subjects60.labels.csv", dtype=str).set_index("id").sort_index()

    def theme_score():
        return nmi(answers["theme"], labels(folder).map(table(folder, "topics").set_index("topic")["theme"]).fillna(-1))

    store, before = microtopics.Store(None, folder, themes=10), labels(folder)
    store.refresh()
    row("NMI of 10 themes", f"{theme_score():.3f}")
    keeper, other, dropped, divided = largest(folder)[:4]
    store.merge(keeper, other)
    store.drop(dropped)
    store.split(divided, 3)
    store.seed("Pets", "my cat is ill and has to see the vet")
    edited, made = labels(folder), store.edits().collect()
    microtopics.Store(None, folder, seed=2).train()
    topics = {"merged": [keeper], "dropped": [-1], "split": made[2].new_topics, "seeded": made[3].new_topics}
    for kind, ids in topics.items():
        row(f"{kind} posts that stay so after train", f"{(labels(folder) == edited)[edited.isin(ids)].mean():.1%}")
    store.undo(made[0].edit)
    was_merged = before.isin([keeper, other])
    row("merged posts back in their topic after train and undo", f"{(labels(folder) == before)[was_merged].mean():.1%}")


def congress(data, folder):
    full_run = dict(table(folder, "runs").sort_values("run")["seconds"].iloc[0])["total"]
    start = measure(sys.executable, "-c", "import microtopics.api.store").seconds
    before, (keeper, other, dropped, divided) = labels(folder), largest(folder)[:4]

    def edit(*arguments):
        seconds = measure(*MICROTOPICS, *arguments, "--out", folder).seconds - start
        row(" ".join(map(str, arguments)), f"{seconds:.1f} s, {seconds / full_run:.0%} of a run of {full_run:.0f} s")

    edit("seed", "Housing", "housing, rent, eviction")
    after, texts = labels(folder), table(folder, "posts", "id", "text").set_index("id")["text"].sort_index()
    is_housing, says_it = after == after.max(), texts.str.contains("affordable housing", case=False)
    row("posts in the housing topic", f"{is_housing.sum():,}")
    row('posts that say "affordable housing" and are in it', f"{is_housing[says_it].mean():.1%}")
    row("other posts that keep their topic", f"{(after == before)[~says_it].mean():.1%}")
    texts[is_housing].sample(SAMPLE, random_state=0).to_csv(folder.parent / "housing.csv")
    edit("undo")
    row("posts back in their topic", f"{(labels(folder) == before).mean():.2%}")
    edit("seed", "Crypto", "how should digital currencies be regulated")
    edit("merge", keeper, other)
    edit("drop", dropped)
    edit("split", divided, "--into", 4)
    edit("move", keeper, "--to", "Mine")
    edit("name", keeper, "Mine")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds labelled/ and congress/")
    parser.add_argument("work", type=Path, help="a folder for the stores")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    asked = parser.parse_args()
    for name in asked.sets:
        (source, topics), built = SETS[name], asked.work / name
        if not built.exists():
            measure(*MICROTOPICS, "run", asked.data / source, "--topics", topics, "--seed", 1, "--out", built)
        print(f"\n| {name} | |\n|---|---|")
        shutil.rmtree(copy := (asked.work / f"{name}-edited").absolute(), ignore_errors=True)
        {"subjects60": subjects60, "congress": congress}[name](asked.data, shutil.copytree(built, copy))


if __name__ == "__main__":
    main()
