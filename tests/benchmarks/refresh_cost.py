"""What a refresh with 500 posts costs: beside a full run, in a tenfold store, and after many others.

The latest posts of congress are held back, and arrive 500 at a time. Each figure is the median of three refreshes.
Stores that are already in the folder `--work` are used again, as copies.
"""

import argparse
import shutil
import tempfile
from pathlib import Path
from statistics import median

import pyarrow.dataset as ds
import pyarrow.parquet as pq
from deltalake import write_deltalake
from measuring import MICROTOPICS, measure, row, stage_seconds, timed
from scale import write_variants

import microtopics as mt

NEW, REPEATS = 500, 3
NIGHTS, NIGHTLY, BEFORE_NIGHTS = 300, 100, 50_000


def batches(posts, size):
    return [posts.slice(start, size) for start in range(0, len(posts), size)]


def saved(posts, path):
    pq.write_table(posts, path, row_group_size=100_000)
    return path


def refreshed(store, *inputs):
    seconds = measure(*MICROTOPICS, "refresh", *inputs, "--out", store).seconds
    row("", f"{seconds:.1f} s", stage_seconds(store))
    return seconds


def command(old, new, work):
    with tempfile.TemporaryDirectory(dir=work) as folder:
        store = Path(folder, "store")
        full = measure(*MICROTOPICS, "run", saved(old, Path(folder, "old.parquet")), "--out", store, "--topics", 100)
        times = [refreshed(store, saved(posts, Path(folder, f"{n}.parquet"))) for n, posts in enumerate(new[:REPEATS])]
        row("by the command", full.seconds, median(times), f"{median(times) / full.seconds:.1%}")


def spark(old, new, work):
    with tempfile.TemporaryDirectory(dir=work) as folder:
        store = mt.Store(mt.get_spark(), Path(folder, "store"), topics=100)
        _, full = timed(store.run, saved(old, Path(folder, "old.parquet")))
        times = []
        for number, posts in enumerate(new[:REPEATS]):
            times.append(timed(store.refresh, saved(posts, Path(folder, f"{number}.parquet")))[1])
            row("", f"{times[-1]:.1f} s", stage_seconds(store.lake.folder))
        row("in a running Spark session", full, median(times), f"{median(times) / full:.1%}")


def build(old, size, folder):
    """A store of a synthetic Delta table. Its copies of congress keep their days, so every day is that much busier."""
    if not (folder / "store/tables/runs").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        write_deltalake(
            folder / "source", ds.dataset(write_variants(old, size, folder / "files", 0)).scanner().to_reader()
        )
        shutil.rmtree(folder / "files")
        built = measure(*MICROTOPICS, "run", folder / "source", "--out", folder / "store", "--topics", 100)
        row(f"{size:,} posts are built", *built, stage_seconds(folder / "store"))


def scale(old, new, work):
    medians = {}
    for size in (1_000_000, 10_000_000):
        build(old, size, folder := work / str(size))
        kept = shutil.copytree(folder, work / "kept")
        try:
            refreshed(folder / "store")  # It finds nothing new, unless an earlier release built the store.
            from_files, from_table = [], []
            for number in range(REPEATS):
                from_files.append(refreshed(folder / "store", saved(new[2 * number], folder / f"{number}.parquet")))
                write_deltalake(folder / "source", new[2 * number + 1], mode="append")
                from_table.append(refreshed(folder / "store", folder / "source"))
        finally:
            shutil.rmtree(folder)
            kept.rename(folder)
        medians[size] = median(from_files), median(from_table)
        row(f"{size:,} posts: from files, from Delta", *medians[size])
    row("ratios", *(f"{large / small:.2f}" for small, large in zip(*medians.values(), strict=True)))


def nights(old, _, work):
    with tempfile.TemporaryDirectory(dir=work) as folder:
        posts = old.slice(len(old) - BEFORE_NIGHTS - NIGHTS * NIGHTLY)
        store = mt.Store(None, Path(folder, "store"), topics=50, encoder="none")
        store.run(saved(posts.slice(0, BEFORE_NIGHTS), Path(folder, "old.parquet")))
        times = [
            timed(store.refresh, saved(night, Path(folder, f"{number}.parquet")))[1]
            for number, night in enumerate(batches(posts.slice(BEFORE_NIGHTS), NIGHTLY))
        ]
        row("refreshes 3 to 12, and the last ten", f"{median(times[2:12]):.2f} s", f"{median(times[-10:]):.2f} s")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (command, spark, scale, nights)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("congress", type=Path)
    parser.add_argument("studies", nargs="*", default=["command", "scale", "nights", "spark"], help=", ".join(studies))
    parser.add_argument("--work", type=Path)
    options = parser.parse_args()
    every = pq.read_table(options.congress).replace_schema_metadata().sort_by("created_at")
    cut = len(every) - 2 * REPEATS * NEW
    with tempfile.TemporaryDirectory() as temporary:
        for name in options.studies:
            studies[name](every.slice(0, cut), batches(every.slice(cut), NEW), options.work or Path(temporary))
