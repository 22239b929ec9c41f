"""MLlib's LDA, as a check that shares nothing with the engine but the posts' terms."""

import numpy as np
import pyarrow as pa
from pyspark.ml.clustering import LDA
from pyspark.ml.feature import CountVectorizer
from pyspark.ml.functions import vector_to_array
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics.engine.frames import Hold
from microtopics.evaluation.fitted import Fit, Fitted, Words
from microtopics.model.settings import ModelSettings

_ITERATIONS, _DOCUMENTS_PER_TASK = 30, 100_000
# EM subtracts 1 from each prior. MLlib's own alpha, 1 + 50 / K, swamps the few words of a post.
_PRIOR = 1.02


def prepare_mllib(enriched: DataFrame, settings: ModelSettings, hold: Hold) -> Fit:
    texts = _threads(enriched.where("NOT repeats_words")).where("size(terms) > 0")
    size = texts.count()
    # MLlib draws its start by position, so the positions must depend on nothing but the words.
    texts = hold(texts.repartition(1 + size // _DOCUMENTS_PER_TASK, "terms").sortWithinPartitions("terms"))
    counter = CountVectorizer(
        inputCol="terms", outputCol="features", minDF=settings.min_documents, vocabSize=settings.max_terms
    ).fit(texts)
    documents = hold(counter.transform(texts).select("features"))

    def fit(topics: int, seed: int) -> Fitted:
        lda = LDA(k=max(topics, 2), seed=seed, maxIter=_ITERATIONS, optimizer="em")
        model = lda.setDocConcentration([_PRIOR]).setTopicConcentration(_PRIOR).fit(documents)
        counts = model.topicsMatrix().toArray()

        def label(posts: DataFrame, vectors: bool) -> DataFrame:
            mixed = model.transform(counter.transform(_threads(posts)))
            placed = mixed.select("thread_id", vector_to_array(F.col("topicDistribution")).alias("vector"))
            topic = "CASE WHEN array_max(vector) > 0 THEN array_position(vector, array_max(vector)) - 1 END"
            return (
                posts.drop("vector").join(placed, "thread_id", "left").selectExpr("id", f"{topic} AS topic", "vector")
            )

        sizes = counts.sum(axis=0, dtype=np.float64)
        return Fitted(Words(pa.array(counter.vocabulary, pa.string()), counts / sizes, sizes), label)

    return fit


def _threads(posts: DataFrame) -> DataFrame:
    terms = F.sort_array(F.flatten(F.collect_list(F.when(F.col("kept"), F.col("terms")))))
    return posts.groupBy("thread_id").agg(terms.alias("terms"))
