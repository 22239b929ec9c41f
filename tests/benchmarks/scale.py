"""A run on a synthetic corpus that is several times congress, beside one on congress's own size.

Each copy has new ids, authors and days, and a twentieth of its words are new. A third of all posts carry one
hashtag, and a tenth share one link.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from measuring import MICROTOPICS, measure, row, stage_seconds, training_steps

from microtopics.model.storage import load_model
from microtopics.store.lake import Lake


def variant(posts, number, days_apart=400):
    chance, suffix = np.random.default_rng(number), "q" + chr(ord("a") + number % 26) * (1 + number // 26)
    words = pc.utf8_split_whitespace(posts["text"].combine_chunks())
    flat = words.flatten()
    is_new = pc.or_(chance.random(len(flat)) < 0.05, pc.starts_with(flat, "http"))
    flat = pc.if_else(is_new, pc.binary_join_element_wise(flat, suffix, ""), flat)
    # Shuffled within each post, or most would count as copies and be spared the training.
    order = np.lexsort((chance.random(len(flat)), pc.list_parent_indices(words).to_numpy()))
    text = pc.binary_join(pa.ListArray.from_arrays(words.offsets, flat.take(order)), " ")
    tag = pc.if_else(chance.random(len(posts)) < 1 / 3, "#everywhere", "")
    link = pc.if_else(chance.random(len(posts)) < 0.105, "https://news.example/viral", "")
    return pa.table(
        {
            "id": pc.binary_join_element_wise(posts["id"], suffix, ""),
            "author": pc.binary_join_element_wise(posts["author"], suffix, ""),
            "created_at": pc.add(posts["created_at"], pa.scalar(number * days_apart * 86_400, pa.duration("s"))),
            "text": pc.binary_join_element_wise(text, tag, link, " "),
        }
    )


def write_variants(posts, size, folder, days_apart=400):
    folder.mkdir()
    for number, start in enumerate(range(0, size, len(posts))):
        part = variant(posts.slice(0, size - start), number, days_apart)
        pq.write_table(part, folder / f"{number}.parquet", row_group_size=100_000)
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("congress", type=Path)
    parser.add_argument("runs", nargs="*", default=["1000000:100", "10000000:100", "1000000:500"], help="POSTS:TOPICS")
    options = parser.parse_args()
    posts = pq.read_table(options.congress)
    for size, topics in (map(int, run.split(":")) for run in options.runs):
        with tempfile.TemporaryDirectory() as folder:
            inputs = write_variants(posts, size, Path(folder, "posts"))
            measured = measure(*MICROTOPICS, "run", inputs, "--out", Path(folder, "store"), "--topics", topics)
            row(f"{size:,}", topics, *measured, stage_seconds(Path(folder, "store")))
            lake = Lake(Path(folder, "store"), spark=None)
            model = load_model(lake.model_file(lake.finished_run()))
            row(f"{len(model.vocabulary):,} rows", training_steps(model.history))
