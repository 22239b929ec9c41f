"""Training to equal quality, side by side with MLlib's online LDA and tomotopy. Prints Markdown rows.

python tests/benchmarks/training.py DATA/congress [--peers mllib tomotopy] [--documents N]

Everyone gets the same author-day documents and token ids, and one evaluator scores every topic-word matrix.
Loading, which is getting the tokens into each trainer's own form, is shown but is not part of the ratios.
"""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from measuring import row, timed, training_steps
from scipy import sparse

from microtopics import schemas
from microtopics.distributed.corpus import SparkCorpus
from microtopics.engine.frames import hold_in_memory, parallelism
from microtopics.engine.spark import get_spark
from microtopics.model.local_step import LocalStep
from microtopics.model.settings import ModelSettings
from microtopics.model.training import train
from microtopics.text.analyzer import Analyzer
from microtopics.text.settings import TextSettings

TOPICS, HELD_OUT, FEWEST_DOCUMENTS = 100, 5000, 10
MIXED = {"local_step": "collapsed"}
OURS = {
    **{
        f"collapsed step, sample of {size:,}, one round": {**MIXED, "sample_size": size, "rounds": 1}
        for size in (5_000, 25_000, 100_000)
    },
    "collapsed step": MIXED,
    "single step (the default)": {},
}


class Trained(NamedTuple):
    name: str
    loading: float
    seconds: float
    weights: np.ndarray  # terms x topics


def author_days(folder):
    """Documents x terms, in random order."""
    posts = pq.read_table(folder, columns=["author", "created_at", "text"])
    names = pc.binary_join_element_wise(posts["author"].cast(pa.string()), pc.strftime(posts["created_at"], "%F"), " ")
    documents = names.combine_chunks().dictionary_encode().indices.to_numpy()
    terms = Analyzer(TextSettings()).analyze(posts["text"]).terms
    ids = terms.flatten().dictionary_encode().indices.to_numpy()
    counts = sparse.csr_array((np.ones(len(ids), np.int32), (documents[pc.list_parent_indices(terms)], ids)))
    counts = counts[:, np.bincount(counts.indices) >= FEWEST_DOCUMENTS]
    return counts[np.random.default_rng(0).permutation(np.flatnonzero(counts.sum(axis=1)))]


def tokens(counts):
    """Each document's token ids, as strings."""
    ends = np.append(0, np.cumsum(counts.data))[counts.indptr].astype(np.int32)
    return pa.ListArray.from_arrays(ends, pa.array(np.repeat(counts.indices, counts.data)).cast(pa.string()))


def perplexity(weights, held_out):
    """Fold in a random half of each document (CVB0, alpha 0.1, 20 sweeps), and predict the other half."""
    chances = 0.999 * weights / weights.sum(axis=0, dtype=float) + 0.001 / len(weights)
    random, logs = np.random.default_rng(0), []
    for document in tokens(held_out).to_pylist():
        seen, hidden = np.array_split(random.permutation(np.array(document, int)), 2)
        shares = chances[seen] / chances[seen].sum(axis=1, keepdims=True)
        for _ in range(20):
            shares = chances[seen] * (shares.sum(axis=0) - shares + 0.1)
            shares /= shares.sum(axis=1, keepdims=True)
        mixture = shares.sum(axis=0) + 0.1
        logs.append(np.log(chances[hidden] @ mixture / mixture.sum()))
    return float(np.exp(-np.concatenate(logs).mean()))


def spread(terms, weights, size):
    """Rows in the order of the token ids."""
    result = np.zeros((size, weights.shape[1]))
    result[np.array(terms, int)] = weights
    return result


def microtopics(documents, counts, work):
    enriched = schemas.conform(documents, schemas.ENRICHED)
    for options in (MIXED, {}):  # kernels compile once per install, and Python workers start once per session
        settings = ModelSettings(topics=5, rounds=1, **options)
        train(SparkCorpus(enriched.where("int(id) < 500"), settings, hold_in_memory, work), settings)
    for name, options in OURS.items():
        settings = ModelSettings(topics=TOPICS, min_documents=1, **options)
        corpus, loading = timed(SparkCorpus, enriched, settings, hold_in_memory, work)
        model, seconds = timed(train, corpus, settings)
        weights = spread(model.terms().to_pylist(), model.term_weights(), counts.shape[1])
        yield Trained(f"microtopics, {name}", loading, seconds, weights)
        work_seconds = timed(LocalStep.of(model).run, corpus.sample(1, 0))[1]
        row(f"{training_steps(model.history)}; a round's local steps on one core: {work_seconds:.1f} s", "", "", "")


def mllib(documents, counts, work):
    from pyspark.ml.clustering import LDA
    from pyspark.ml.feature import CountVectorizerModel

    vocabulary = [str(term) for term in range(counts.shape[1])]
    vectors = CountVectorizerModel.from_vocabulary(vocabulary, "terms", "features").transform(documents)
    vectors, loading = timed(vectors.select("features").localCheckpoint)
    # The default offset, 1024, learns little in one pass.
    model, seconds = timed(LDA(k=TOPICS, maxIter=20, subsamplingRate=0.05, learningOffset=1.0, seed=0).fit, vectors)
    yield Trained("MLlib online LDA, one pass", loading, seconds, model.topicsMatrix().toArray())


def tomotopy(documents, counts, work):
    from tomotopy import LDAModel

    model, seconds = LDAModel(k=TOPICS, seed=0), 0
    _, loading = timed(lambda: [model.add_doc(document.as_py()) for document in tokens(counts)])
    for sweeps in (40, 60):
        seconds += timed(model.train, sweeps, parallelism(documents.sparkSession))[1]
        weights = np.array([model.get_topic_word_dist(topic) for topic in range(TOPICS)]).T
        weights = spread(list(model.used_vocabs), weights, counts.shape[1])
        yield Trained(f"tomotopy, {model.global_step} sweeps", loading, seconds, weights)


def main():
    peers = {"mllib": mllib, "tomotopy": tomotopy}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("congress", type=Path)
    parser.add_argument("--peers", nargs="*", choices=peers, default=list(peers))
    parser.add_argument("--documents", type=int, help="train on only so many")
    arguments = parser.parse_args()
    counts = author_days(arguments.congress)
    held_out, counts = counts[:HELD_OUT], counts[HELD_OUT:][: arguments.documents]
    print(f"{counts.shape[0]:,} documents, {counts.sum():,} tokens, {counts.shape[1]:,} terms\n")
    row("trainer", "loading, s", "training, s", "perplexity")
    row(*["---"] * 4)
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as work:
        table = pa.table({"id": np.arange(counts.shape[0]), "terms": tokens(counts)})
        pq.write_table(table, path := f"{work}/documents.parquet")
        spark = get_spark()
        documents = spark.read.parquet(path).repartition(parallelism(spark)).localCheckpoint()
        for trainer in [microtopics, *map(peers.get, arguments.peers)]:
            for name, loading, seconds, weights in trainer(documents, counts, work):
                score = perplexity(weights, held_out)
                row(name, loading, seconds, round(score))
                (ours if trainer is microtopics else theirs).append((name, seconds, score))
    for name, seconds, score in theirs:
        enough = [own_seconds for _, own_seconds, own_score in ours if own_score <= score]
        print(f"\n{name}: " + (f"matched {seconds / min(enough):.1f} times as fast" if enough else "not matched"))


if __name__ == "__main__":
    main()
