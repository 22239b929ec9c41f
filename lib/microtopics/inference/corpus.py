"""What training asks of its documents."""

from typing import NamedTuple, Protocol

import numpy as np

from microtopics.inference.documents import Documents
from microtopics.inference.local_step import LocalStep, Statistics
from microtopics.inference.vocabulary import Survey


class Corpus(Protocol):
    """Documents that may be too many for one machine."""

    def survey(self, most_keys: int) -> Survey: ...

    def sample(self, share: float, seed: int) -> list[Documents]: ...

    def run(self, step: LocalStep) -> tuple[Statistics, int, int]:
        """The step's statistics over all documents, and the bytes sent to each task and received from all."""


class HeldCorpus(NamedTuple):
    """A bounded sample that is on the driver already."""

    documents: Documents

    def survey(self, most_keys: int) -> Survey:
        keys, counts, _ = self.documents
        frequencies = np.bincount(counts.indices, minlength=len(keys))
        order = np.argsort(-frequencies, kind="stable")[: np.count_nonzero(frequencies)]
        return Survey(counts.shape[0], counts.nnz, keys.take(order), frequencies[order])

    def sample(self, share: float, seed: int) -> list[Documents]:
        return [self.documents.sample(share, seed)]

    def run(self, step: LocalStep) -> tuple[Statistics, int, int]:
        return step.run([self.documents]), 0, 0
