"""The labelled posts, and how a model or a set of vectors scores on them."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from sklearn.feature_extraction.text import TfidfTransformer

from microtopics.engine.frames import Hold, at_once
from microtopics.errors import UserError
from microtopics.evaluation.clusterers import Vectors, cluster
from microtopics.evaluation.fitted import Fit
from microtopics.evaluation.labels import check_variety
from microtopics.evaluation.samples import REFERENCE_POSTS, Bags, sample_texts
from microtopics.evaluation.settings import Clusterer, Distance
from microtopics.metrics.clustering import f_measure, nmi
from microtopics.metrics.coherence import diversity, leading_words, npmi

Trial = dict[str, Any]


class Method(NamedTuple):
    clusterer: Clusterer = "direct"
    distance: Distance = "cosine"
    radius: float | None = None


class Placement(NamedTuple):
    """Where one model, with one seed, put the labelled posts."""

    seed: int
    topics: np.ndarray | None  # per post
    vectors: Vectors | None  # per document
    documents: np.ndarray  # per post
    measures: dict[str, float]


def id_frame(spark: SparkSession, labels: pd.DataFrame) -> DataFrame:
    return spark.createDataFrame(pa.table({"id": pa.array(labels["id"], pa.string())}))


class Testbed:
    """Only the ids go to Spark, and only to pick what is scored: no model sees a label."""

    __test__ = False

    def __init__(self, enriched: DataFrame, labels: pd.DataFrame, hold: Hold, most: int | None = None) -> None:
        self._enriched, self._hold = enriched, hold
        self._ids = hold(id_frame(enriched.sparkSession, labels))
        found = self._labelled(enriched).selectExpr(
            "id", "thread_id", "created_at", "IF(kept, terms, array()) AS terms", "xxhash64(id) AS draw"
        )
        posts = found.toArrow().sort_by("draw")
        if not len(posts):
            example = labels["id"].iloc[0]
            raise UserError(f"No labelled id, such as {example!r}, is that of a post. Use the posts' ids.")
        self.absent, self.sampled = len(labels) - len(posts), len(posts) > (most or len(posts))
        posts = posts[:most].sort_by("created_at")
        self._terms = posts["terms"].combine_chunks()
        self.labels = posts.select(["id", "thread_id"]).to_pandas().merge(labels, on="id")
        check_variety(self.labels, "The part of the labels that is scored")
        if self.sampled:
            self._ids = hold(id_frame(enriched.sparkSession, self.labels))

    def threads_in(self, enriched: DataFrame) -> DataFrame:
        """The labelled posts, with the rest of their threads."""
        return self._hold(enriched.join(self._labelled(enriched).select("thread_id"), "thread_id", "left_semi"))

    def place(
        self, fit: Fit, threads: DataFrame, topics: int, seeds: Sequence[int], vectors: bool = False
    ) -> list[Placement]:
        vocabulary, texts = self._reference

        def one(seed: int) -> Placement:
            fitted = fit(topics, seed)
            assert fitted.label is not None
            placed = self._labelled(fitted.label(threads, vectors))
            rows = placed.select("id", "topic", *["vector"] * vectors).toArrow()
            rows = rows.take(pd.Index(rows["id"].to_numpy()).get_indexer(self.labels["id"]))
            mixtures = np.stack(rows["vector"].to_numpy()).astype(np.float32) if vectors else None
            leading = leading_words(fitted.words.over(vocabulary))
            measures = {"npmi": npmi(leading, texts), "diversity": diversity(leading)}
            return Placement(seed, rows["topic"].to_numpy(), mixtures, np.arange(len(rows)), measures)

        return at_once(partial(one, seed) for seed in seeds)

    def tfidf(self, seeds: Sequence[int], pooled: bool) -> list[Placement]:
        documents = self.labels["thread_id" if pooled else "id"].factorize()[0]
        counts = Bags.of(self._terms, documents).counts
        if not counts.nnz:
            raise UserError("TF-IDF needs words that labelled posts share. Leave it out of evaluation.models.")
        vectors = TfidfTransformer().fit_transform(counts)
        return [Placement(seed, None, vectors, documents, {}) for seed in seeds]

    def score(self, placements: Sequence[Placement], method: Method) -> Iterator[Trial]:
        """One trial for each seed and batch. k-means is told how many labels the batch has."""
        for placed in placements:
            for name, batch in self.labels.groupby("batch"):
                if method.clusterer == "direct" and placed.topics is not None:
                    clusters = placed.topics[batch.index]
                else:
                    assert placed.vectors is not None
                    own, rows = pd.factorize(placed.documents[batch.index])
                    count = batch["label"].nunique()
                    clusterer, distance, radius = method
                    clusters = cluster(placed.vectors[rows], clusterer, distance, count, placed.seed, radius)[own]
                scores = {"nmi": nmi(batch["label"], clusters), "f": f_measure(batch["label"], clusters)}
                found = {"clusters": len(pd.unique(clusters))}
                yield {"seed": placed.seed, "batch": name, **scores, **found, **placed.measures}

    @cached_property
    def _reference(self) -> Bags:
        return Bags.of(sample_texts(self._enriched, REFERENCE_POSTS))

    def _labelled(self, posts: DataFrame) -> DataFrame:
        return posts.join(F.broadcast(self._ids), "id", "left_semi")
