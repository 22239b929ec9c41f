"""How well refreshes follow crisis26, through real stores: `python refreshing.py DATA [burst] [timed] [untimed]`."""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from measuring import row

import microtopics as mt
from microtopics.metrics.clustering import nmi


def saved(posts, path):
    posts.drop(columns="label").to_parquet(path, index=False)
    return path


def table(store, name):
    return store.lake.collect(name, store.last_run()).to_pandas()


def labelled(store, posts):
    return posts.merge(table(store, "post_topics")[["id", "topic"]], on="id")


def burst(spark, posts, folder):
    """The latest event arrives late, with a tenth of the other events' posts."""
    latest = posts.groupby("label").created_at.median().idxmax()
    is_late = (posts.label == latest) | (posts.index % 10 == 0)
    store = mt.Store(spark, folder / "store", topics=25, seed=1)
    store.run(saved(posts[~is_late], folder / "old.parquet"))
    store.refresh(saved(posts[is_late], folder / "new.parquet"))
    new = table(store, "topics").query("first_run == 2").topic
    late = labelled(store, posts[is_late]).assign(is_new=lambda rows: rows.topic.isin(new))
    words = table(store, "topic_terms").query("topic in @new and facet == 'social' and rank <= 6").word
    row(latest, "in new topics", f"{late[late.label == latest].is_new.mean():.1%}", " ".join(words))
    row("other events", "in old topics", f"{1 - late[late.label != latest].is_new.mean():.1%}")


def by_month(spark, posts, folder, timed):
    months = posts.created_at.dt.strftime("%Y-%m")
    posts = posts if timed else posts.drop(columns="created_at")
    whole, fed = mt.Store(spark, folder / "whole", topics=26, seed=1), mt.Store(spark, folder / "fed", seed=1)
    whole.run(saved(posts, folder / "all.parquet"))
    for month, part in posts.groupby(months):
        fed.refresh(saved(part, folder / f"{month}.parquet"))
    scores = [f"{nmi(rows.label, rows.topic):.3f}" for rows in (labelled(store, posts) for store in (whole, fed))]
    row("timed" if timed else "untimed", "NMI of one run, and by month", *scores, f"{len(table(fed, 'topics'))} topics")
    for name, keys in {"posts": ["id"], "url_variance": ["url"], "hashtag_days": ["hashtag", "day"]}.items():
        frames = [table(store, name).drop(columns="source", errors="ignore") for store in (whole, fed)]
        pd.testing.assert_frame_equal(*(frame.sort_values(keys, ignore_index=True) for frame in frames))
    row("posts, url_variance and hashtag_days equal a rebuild's")


if __name__ == "__main__":
    stem = Path(sys.argv[1], "labelled", "crisis26")
    labels = pd.read_csv(stem.with_suffix(".labels.csv"), dtype=str)[["id", "label"]]
    crisis, session = pd.read_parquet(stem.with_suffix(".parquet")).merge(labels, on="id"), mt.get_spark()
    for study in sys.argv[2:] or ["burst", "timed", "untimed"]:
        with tempfile.TemporaryDirectory() as temporary:
            if study == "burst":
                burst(session, crisis, Path(temporary))
            else:
                by_month(session, crisis, Path(temporary), timed=study == "timed")
