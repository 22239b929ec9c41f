"""Bounded samples of posts' words, on the driver."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from microtopics.metrics.perplexity import Tokens
from microtopics.model import facets

REFERENCE_POSTS = 100_000


class Bags(NamedTuple):
    """Texts x words, over the words that two or more of the texts have."""

    vocabulary: pa.Array
    counts: sparse.csr_array

    @staticmethod
    def of(texts: pa.ListArray, documents: np.ndarray | None = None) -> "Bags":
        """With `documents`, texts that have the same number there are pooled."""
        documents = np.arange(len(texts)) if documents is None else documents
        vocabulary = texts.flatten().unique().sort()
        found = tokens(texts, vocabulary)
        places = (documents[found.texts].astype(np.int32), found.words)
        shape = (documents.max(initial=-1) + 1, len(vocabulary))
        counts = sparse.csr_array((np.ones(len(found.words), np.float32), places), shape)
        shared = np.bincount(counts.indices, minlength=len(vocabulary)) >= 2
        return Bags(vocabulary.filter(shared), counts[:, shared])


def tokens(texts: pa.ListArray, vocabulary: pa.Array) -> Tokens:
    words = facets.rows_of(texts.flatten(), vocabulary)
    return Tokens(pc.list_parent_indices(texts).to_numpy()[words >= 0], words[words >= 0])


def sample_texts(posts: DataFrame, most: int) -> pa.ListArray:
    """The `terms` of at most this many different posts. The words alone decide which."""
    texts = posts.select("terms").where("size(terms) > 0").distinct()
    return texts.orderBy(F.xxhash64("terms")).limit(most).toArrow()["terms"].combine_chunks()
