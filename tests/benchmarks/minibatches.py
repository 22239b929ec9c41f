"""Minibatches against full passes, on the synthetic posts of scale.py.

Both train from one packed corpus and one start, and are judged by the same held-out words after each round.
"""

import argparse
import tempfile
from functools import partial
from itertools import accumulate
from pathlib import Path
from types import SimpleNamespace

import pyarrow.parquet as pq
from measuring import row
from scale import write_variants

import microtopics as mt
from microtopics.config import Config
from microtopics.distributed.corpus import SparkCorpus
from microtopics.distributed.meaning import learn_meaning
from microtopics.engine.frames import hold_in
from microtopics.enrichment.surroundings import Surroundings
from microtopics.model.settings import ModelSettings
from microtopics.model.training import train
from microtopics.run.inputs import Inputs
from microtopics.tables.batch import read_batch
from microtopics.tables.table import Context


def packed(inputs, settings, scratch):
    spark, hold, config = mt.get_spark(), partial(hold_in, scratch), Config()
    records = Inputs([inputs], config, config, {}).records(spark)
    posts = Surroundings().enrich(hold(read_batch(Context(spark, config, hold), records).new))
    meaning = learn_meaning(posts, settings, config.text, hold)
    return SparkCorpus(meaning.added_to(posts), settings, hold, scratch, meaning.space, posts.count())


def in_one_batch(corpus):
    return SimpleNamespace(batches=1, survey=corpus.survey, sample=corpus.sample, run=lambda step, _: corpus.run(step))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("congress", type=Path)
    parser.add_argument("--posts", type=int, default=10_000_000)
    options, settings = parser.parse_args(), ModelSettings(topics=100, seed=1)
    with tempfile.TemporaryDirectory() as folder:
        inputs = write_variants(pq.read_table(options.congress), options.posts, Path(folder, "posts"))
        corpus = packed(str(inputs), settings, f"{folder}/scratch")
        for name, divided in (("full passes", in_one_batch(corpus)), ("minibatches", corpus)):
            history = train(divided, settings).history
            row(name, "start", history.start_perplexity)
            for done, seconds in zip(history.rounds, accumulate(done.seconds for done in history.rounds), strict=True):
                row(name, f"{done.documents:,}", f"rho {done.rho:.2f}", seconds, done.perplexity)
