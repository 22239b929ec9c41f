"""The interfaces between training and its documents, which may be on the driver or in Spark."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol, Self

import numpy as np
import pyarrow as pa

from microtopics.model.documents import Documents
from microtopics.model.local_step import Statistics
from microtopics.model.vocabulary import Survey, frequencies_in

_BATCHING = 3  # the random stream of `Documents.draws` for minibatches; 0 to 2 are taken


class Step(Protocol):
    """What a round does with each partition: the model's `LocalStep`, or k-means on threads."""

    @property
    def vocabulary(self) -> pa.Array: ...

    @property
    def table(self) -> np.ndarray:
        """The step's large array, which is shipped to the tasks separately."""

    def _replace(self, *, table: np.ndarray) -> Self: ...

    def run(self, blocks: Iterable[Documents]) -> Statistics: ...


class Corpus(Protocol):
    """Documents that may be too many for one machine."""

    @property
    def batches(self) -> int:
        """The number of random minibatches into which they are divided."""

    def survey(self, most_keys: int) -> Survey: ...

    def sample(self, share: float, seed: int, by_size: bool = False) -> list[Documents]: ...

    def run(self, step: Step, batch: int | None = None) -> tuple[Statistics, int, int]:
        """The step's statistics over one minibatch or all, and the bytes sent to each task and received from all."""


class HeldCorpus(NamedTuple):
    """A corpus that fits in the driver's memory."""

    documents: Documents
    batches: int = 1

    def survey(self, most_keys: int) -> Survey:
        keys, frequencies = frequencies_in(self.documents)
        order = np.argsort(-frequencies, kind="stable")
        return Survey(len(self.documents.hashes), self.documents.counts.nnz, keys.take(order), frequencies[order])

    def sample(self, share: float, seed: int, by_size: bool = False) -> list[Documents]:
        return [self.documents.sample(share, seed, by_size)]

    def run(self, step: Step, batch: int | None = None) -> tuple[Statistics, int, int]:
        batches = (self.documents.draws(0, _BATCHING) * self.batches).astype(int)
        return step.run([self.documents if batch is None else self.documents.take(batches == batch)]), 0, 0
