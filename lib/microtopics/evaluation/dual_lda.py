"""Dual LDA (Jin and others, CIKM 2011): pages are documents of their own, and half the topics are theirs.

Either kind of document may use any topic, but its prior favours its own half.
"""

from dataclasses import replace

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.distributed.corpus import SparkCorpus
from microtopics.distributed.labels import label_posts
from microtopics.engine.frames import Hold
from microtopics.errors import UserError
from microtopics.evaluation.fitted import Fit, Fitted
from microtopics.model.corpus import Corpus
from microtopics.model.global_step import blend
from microtopics.model.local_step import LocalStep, Statistics
from microtopics.model.settings import ModelSettings
from microtopics.model.topic_model import TopicModel
from microtopics.model.training import train

_OWN_PRIOR, _OTHER_PRIOR = 1.6, 0.4  # over the number of topics
_ROUNDS = 5


def prepare_dual_lda(enriched: DataFrame, settings: ModelSettings, hold: Hold) -> Fit:
    linked = enriched.where("size(page_terms) > 0").select(F.col("page_terms").alias("terms")).distinct()
    named = linked.withColumns({"id": F.xxhash64("terms"), "page_terms": F.array(), "entities": F.array()})
    pages = hold(schemas.conform(named, schemas.ENRICHED))
    if pages.isEmpty():
        raise UserError("Dual LDA needs linked pages. Give --pages.")
    of_posts, of_pages, of_both = (
        SparkCorpus(documents, settings, hold, None)
        for documents in (enriched, pages, enriched.unionByName(pages, allowMissingColumns=True))
    )

    def fit(topics: int, seed: int) -> Fitted:
        start = train(of_both, settings.model_copy(update={"topics": topics, "seed": seed}))
        model = _part_topics(start, of_posts, of_pages)

        def label(posts: DataFrame, vectors: bool) -> DataFrame:
            # With its pages' terms, as MfTM has them: a bare link would otherwise get no topic.
            return label_posts(model, posts.withColumn("terms", F.concat("terms", "page_terms")), vectors)

        return Fitted(Fitted.of(model).words, label)

    return fit


def _part_topics(model: TopicModel, posts: Corpus, pages: Corpus) -> TopicModel:
    """From plain LDA on both kinds of document to Dual LDA. The topics that lean to the pages become theirs."""

    def count(corpus: Corpus, prior: np.ndarray) -> Statistics:
        return corpus.run(LocalStep.of(replace(model, alpha=prior / model.topic_count)))[0]

    even = np.ones(model.topic_count)
    leaning = count(pages, even).sizes / (model.sizes + 1e-9)
    is_auxiliary = leaning.argsort().argsort() >= (model.topic_count + 1) // 2
    for _ in range(_ROUNDS):
        in_posts = count(posts, np.where(is_auxiliary, _OTHER_PRIOR, _OWN_PRIOR))
        in_pages = count(pages, np.where(is_auxiliary, _OWN_PRIOR, _OTHER_PRIOR))
        model = blend(model, in_posts.plus(in_pages), 0, 1)
    return model
