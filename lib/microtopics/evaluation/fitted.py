"""What the measures need of a fitted model, whichever it is."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from microtopics.distributed.labels import label_posts
from microtopics.model import facets
from microtopics.model.topic_model import TopicModel


class Words(NamedTuple):
    """Topics as distributions over the words of posts. A term may have several rows, which add up."""

    terms: pa.Array
    weights: np.ndarray  # terms x topics
    sizes: np.ndarray

    @staticmethod
    def switched(social: "Words", auxiliary: "Words", switch: np.ndarray) -> "Words":
        weights = np.vstack([(1 - switch) * social.weights, switch * auxiliary.weights])
        return Words(pa.concat_arrays([social.terms, auxiliary.terms]), weights, social.sizes)

    def over(self, vocabulary: pa.Array) -> np.ndarray:
        rows = facets.rows_of(self.terms, vocabulary)
        weights = np.zeros((len(vocabulary), len(self.sizes)), np.float32)
        np.add.at(weights, rows[rows >= 0], self.weights[rows >= 0].astype(np.float32))
        return weights


class Fitted(NamedTuple):
    words: Words
    label: Callable[[DataFrame, bool], DataFrame] | None = None
    """From ENRICHED posts in whole threads to `id`, `topic` and, if asked, `vector`."""

    @staticmethod
    def of(model: TopicModel) -> "Fitted":
        social, auxiliary = (
            Words(model.terms(facet), model.term_weights(facet), model.sizes) for facet in ("social", "auxiliary")
        )
        words = Words.switched(social, auxiliary, model.auxiliary_share)
        return Fitted(words, lambda posts, vectors: label_posts(model, posts, vectors))


Fit = Callable[[int, int], Fitted]
"""Takes the number of topics and the seed. The documents are packed already."""
