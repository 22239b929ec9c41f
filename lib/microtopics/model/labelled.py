"""Documents whose topics are known from a store's labels, where the model no longer knows them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from microtopics.model.documents import Documents, membership
from microtopics.model.local_step import Statistics


class Labelled(NamedTuple):
    by_topic: Mapping[int, Documents]
    share: float
    """Of the documents that they stand for."""

    def statistics(self, vocabulary: pa.Array, topic_ids: np.ndarray) -> Statistics:
        counts, sizes = np.zeros((len(vocabulary), len(topic_ids)), np.float32), np.zeros(len(topic_ids))
        for column, topic in enumerate(topic_ids.tolist()):
            if documents := self.by_topic.get(topic):
                sizes[column] = size = len(documents.hashes)
                counts[:, [column]] = documents.over(vocabulary).sums(membership(np.zeros(size, int), 1))
        return Statistics(counts / np.float32(self.share), sizes / self.share)
