"""How terms behave in the corpus at large."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from microtopics.threads.block import Block, positions

_UNSEEN_COUNT = 0.5
_USUAL_BURST, _BURST_PRIOR = 0.3, 2.0


class Background(NamedTuple):
    """Each array has one more entry than `terms`, for a term that was not seen."""

    terms: pa.Array
    share: np.ndarray
    """The term's share of all words."""
    burst: np.ndarray
    """How much the term keeps to a few threads: near 0 for an everyday word, 1 if unknown, up to 3."""
    idf: np.ndarray

    def of(self, terms: pa.Array) -> "Background":
        """The same for these terms, in their order."""
        rows = positions(terms, self.terms)
        return Background(terms, self.share[rows], self.burst[rows], self.idf[rows])


def survey(sample: Block) -> Background:
    counts = sample.by_thread(1.0 - sample.is_copy) @ sample.uses
    uses = np.append(counts.sum(axis=0), 0)
    threads = np.bincount(counts.indices, minlength=len(uses))
    by_chance = _threads_by_chance(uses, counts.sum(axis=1))
    burst = (by_chance - threads + _BURST_PRIOR * _USUAL_BURST) / (np.maximum(by_chance - 1, 0) + _BURST_PRIOR)
    return Background(
        sample.terms,
        (uses + _UNSEEN_COUNT) / (uses + _UNSEEN_COUNT).sum(),
        np.clip(burst, 0.02, 1) / _USUAL_BURST,
        np.log((len(sample.ids) + 1) / (uses + 1)),
    )


def _threads_by_chance(uses: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """In how many threads of these lengths a term would be, if its uses were scattered at random."""
    distinct_uses, term = np.unique(uses, return_inverse=True)
    distinct_lengths, threads = np.unique(lengths, return_counts=True)
    missed = (1 - distinct_lengths / max(lengths.sum(), 1)) ** distinct_uses[:, None]
    return ((1 - missed) @ threads)[term]
