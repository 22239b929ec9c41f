"""Words that training never sees, to measure its progress."""

from typing import NamedTuple

import numpy as np

from microtopics.model import weights
from microtopics.model.documents import Documents
from microtopics.model.local_step import LocalStep, hide_words
from microtopics.model.topic_model import TopicModel

_MOST_WORDS, _LARGEST_SHARE = 4000, 0.1  # more words give a steadier perplexity, but are lost to training


class HeldOut(NamedTuple):
    share: float  # of documents, each of which hides one word
    documents: Documents  # the rest of those documents
    words: np.ndarray

    @staticmethod
    def of(sample: Documents) -> tuple["HeldOut", Documents]:
        """The held-out words of a sample, and the sample without them."""
        share = min(_LARGEST_SHARE, _MOST_WORDS / len(sample.hashes))
        seen, (owners, words) = hide_words(sample, share)
        return HeldOut(share, seen.take(owners), words), seen

    def perplexity(self, model: TopicModel, step: LocalStep) -> float:
        """0 if no document was long enough to spare a word."""
        if not len(self.words):
            return 0.0
        mixtures = step.assign(self.documents) + (0 if step.algorithm.has_one_topic else step.prior)
        probabilities = (mixtures * weights.fold(model)[self.words]).sum(axis=1) / mixtures.sum(axis=1)
        return float(np.exp(-np.log(probabilities, dtype=np.float64).mean()))
