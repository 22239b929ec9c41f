"""The same run on both engines: its seconds, its memory, and how many posts get the same row in `post_topics`.

python tests/benchmarks/engines.py INPUT:TOPICS...
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import MICROTOPICS, measure, row, stage_seconds

from microtopics.store.lake import Lake


def labels(store):
    lake = Lake(store, spark=None)
    return lake.collect("post_topics", lake.finished_run()).sort_by("id").to_pandas().fillna({"topic": -1})


if __name__ == "__main__":
    for source, topics in (argument.rsplit(":", 1) for argument in sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            stores = {engine: Path(folder, engine) for engine in ("embedded", "spark")}
            for engine, store in stores.items():
                measured = measure(*MICROTOPICS, "run", source, "--out", store, "--topics", topics, "--engine", engine)
                row(Path(source).stem, engine, *measured, stage_seconds(store))
            ours, theirs = map(labels, stores.values())
            same = (ours[["id", "topic", "fits"]] == theirs[["id", "topic", "fits"]]).all(axis=1)
            gap = np.nanmax(abs(ours.probability - theirs.probability))
            row(f"{same.sum():,} of {len(same):,} agree", f"probabilities differ by at most {gap:.1e}")
