"""How well refreshes follow new stories: `python refreshing.py DATA [TRIAL...] [--vectors FOLDER]`.

`story`, `month` and `untimed` use real stores, and `day`, `subjects` and `events` the model alone. The folder caches
the embeddings. The stores then get them as the input's own vectors, which is not the default path.
"""

import argparse
import copy
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import row
from nights import Nights, embeddings

import microtopics as mt
from microtopics.metrics.clustering import nmi

NIGHTS, EACH_NIGHT, ORDINARY, LEADING = 6, 10, 200, 5
HELD_OUT = {
    "crisis26": ["Singapore_haze", "Glasgow_helicopter_crash", "Savar_building_collapse", "Manila_floods"],
    "subjects60": ["Coffee", "nba", "Bitcoin", "diabetes", "Jazz", "Python", "gardening", "Parenting"],
}


def read(options, name, needs_vectors=False):
    stem = options.data / "labelled" / name
    posts = pd.read_parquet(stem.with_suffix(".parquet"))
    if options.vectors:
        if not (file := options.vectors / f"{name}.npy").exists():
            np.save(file, embeddings(posts.text))
        posts["vector"] = list(np.load(file).astype(np.float32))
    elif needs_vectors:
        posts["vector"] = list(embeddings(posts.text))
    labels = pd.read_csv(stem.with_suffix(".labels.csv"), dtype=str)
    labels["label"] = labels.label.str.replace(r"^\d+_", "", regex=True)
    return posts.merge(labels[["id", "label"]], on="id").sort_values("created_at", ignore_index=True)


def saved(posts, path):
    posts.drop(columns="label").to_parquet(path, index=False)
    return path


def table(store, name):
    return store.lake.collect(name, store.last_run()).to_pandas()


def score(store, posts):
    return nmi(posts.label, posts.id.map(table(store, "post_topics").set_index("id").topic).fillna(-1))


def leading(terms):
    return terms.query("facet == 'social' and rank <= @LEADING").groupby("topic").term.agg(frozenset)


def nightly(after, *samples, nights=NIGHTS):
    """An equal part of each sample for each night, dated on the days that follow these posts."""
    for night in range(nights):
        posts = pd.concat(sample[night::nights] for sample in samples)
        yield posts.assign(created_at=after.created_at.max() + pd.Timedelta(days=night + 1))


def drawn(posts, label):
    return posts[posts.label == label].drop_duplicates("text").sample(NIGHTS * EACH_NIGHT, random_state=1)


def story(options, folder):
    posts = read(options, "crisis26")
    old, haze = posts[posts.label != "Singapore_haze"], drawn(posts, "Singapore_haze")
    store = mt.Store(None, folder / "store", topics=25, seed=1)
    store.run(saved(old, folder / "old.parquet"))
    before = leading(table(store, "topic_terms"))
    for night, part in enumerate(nightly(old, haze), 1):
        store.refresh(saved(part, folder / f"{night}.parquet"))
    new = table(store, "topics").query("first_run > 1")
    share = haze.id.isin(table(store, "post_topics").query("topic in @new.topic and fits").id).mean()
    changed = (leading(table(store, "topic_terms"))[before.index] != before).sum()
    made = [f"{topic.name!r} on night {topic.first_run - 1}" for topic in new.itertuples()]
    row("story", f"{share:.0%} fit a new topic", *made, f"{changed} old topics have other leading words")


def month(options, folder, timed=True):
    posts = read(options, "crisis26")
    months = posts.created_at.dt.strftime("%Y-%m")
    posts = posts if timed else posts.drop(columns="created_at")
    whole, fed = mt.Store(None, folder / "whole", topics=26, seed=1), mt.Store(None, folder / "fed", seed=1)
    whole.run(saved(posts, folder / "all.parquet"))
    for name, part in posts.groupby(months):
        fed.refresh(saved(part, folder / f"{name}.parquet"))
    scores = [f"{score(store, posts):.3f}" for store in (whole, fed)]
    row("month" if timed else "untimed", "NMI of one run, and fed", *scores, f"{len(table(fed, 'topics'))} topics")


def day(options, _):
    posts = read(options, "crisis26", needs_vectors=True)
    first, *later = (part for _, part in posts.groupby(posts.created_at.dt.date))
    whole, fed = Nights(posts, topics=26, seed=1), Nights(first, seed=1)
    for part in later:
        fed.add(part)
    scores = [f"{nmi(posts.label, posts.id.map(each.labels)):.3f}" for each in (whole, fed)]
    row("day", "NMI of one run, and fed", *scores, f"{fed.model.topic_count} topics", f"{len(later)} refreshes")


def held_out(options, name):
    """Each story beside ordinary posts, and then those alone. Three tenths of the other labels' posts come late."""
    posts = read(options, name, needs_vectors=True)
    known = posts[~posts.label.isin(HELD_OUT[name])]
    late = known.sample(frac=0.3, random_state=1)
    old, ordinary = known.drop(late.index), late[: NIGHTS * ORDINARY]
    start = Nights(old, topics=old.label.nunique(), seed=1)

    def fed(*samples, nights=NIGHTS):
        model = copy.deepcopy(start)
        for part in nightly(old, *samples, nights=nights):
            model.add(part)
        return model

    for label in HELD_OUT[name]:
        done = fed(sample := drawn(posts, label), ordinary)
        shares = [(each.id.map(done.labels) >= start.model.next_id).mean() for each in (sample, ordinary)]
        row(name, label, f"{shares[0]:.0%} in a new topic", f"{shares[1]:.1%} of the ordinary posts")
    made = fed(late, nights=10).model.topic_count - start.model.topic_count
    row(name, f"ten ordinary nights of {len(late) // 10} posts", f"{made} new topics")


TRIALS = {
    "story": story,
    "month": month,
    "untimed": lambda options, folder: month(options, folder, timed=False),
    "day": day,
    "subjects": lambda options, _: held_out(options, "subjects60"),
    "events": lambda options, _: held_out(options, "crisis26"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("trials", nargs="*")
    parser.add_argument("--vectors", type=Path)
    arguments = parser.parse_args()
    for trial in arguments.trials or TRIALS:
        with tempfile.TemporaryDirectory() as temporary:
            TRIALS[trial](arguments, Path(temporary))
