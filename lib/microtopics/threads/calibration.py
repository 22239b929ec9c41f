"""Learns the weights of the evidence and the threshold of relevance for one corpus, from decoy replies."""

import numpy as np
import pyarrow as pa
from scipy import optimize, special

from microtopics.meaning.space import Space
from microtopics.threads.background import Background
from microtopics.threads.block import read_block
from microtopics.threads.decoys import with_decoys
from microtopics.threads.meaning_evidence import ThreadCentres, thread_centres
from microtopics.threads.relevance import Calibration, evidence_of, weigh
from microtopics.threads.settings import ThreadSettings

# The sign of each column's weight: similarity to a reply's own thread can only help it, and to another only hurt it.
_SIGNS = np.array([1, -1, 1, 1, -1, 1])
# A Gaussian prior. With few decoys only the words count, at about their usual weight. Cosines need larger weights.
_PRIOR_WEIGHTS, _PRIOR_SPREAD = np.array([1.8, 0, 0, 0, 0, 0]), np.array([0.5, 3, 3, 3, 3, 3])
_LOWEST_THRESHOLD, _HIGHEST_THRESHOLD = -2.5, -1.0  # log odds: 12 to 1 against a reply, and about 3 to 1
_TAIL = 0.25  # a quantile of the decoys' scores: low enough to exclude most real replies, high enough to count
_FOREIGN_IN_TAIL = 0.7  # of the replies that score so low; about this share on each corpus tried with a tenth moved
# An estimated foreign share above the first suggests that the threads are alike. It is tapered to 0 at the second.
_MOST_FOREIGN, _ALL_ALIKE = 0.25, 0.5
# Real replies that may be lost: none at a foreign share that unaltered threads reach, and under 3% from a tenth on.
_FOREIGN_SHARES, _LOST_SHARES = (0.05, 0.1), (0, 0.024)


def calibrate(
    posts: pa.Table, background: Background, space: Space | None, settings: ThreadSettings
) -> tuple[ThreadCentres, Calibration]:
    """From a sample of threads, in the columns of `read_block`."""
    sample = read_block(posts, space)
    others = thread_centres(sample)
    trials = [(sample, sample.may_be_dropped), *with_decoys(posts, sample, space)]
    evidence = [evidence_of(block, background, thread_centres(block)) for block, _ in trials]
    real, *decoys = (rows[chosen] for rows, (_, chosen) in zip(evidence, trials, strict=True))
    calibration = _fit(real, np.vstack(decoys))
    if settings.least_relevance != "auto":
        return others, calibration._replace(threshold=settings.least_relevance)
    real, *decoys = (
        weigh(block, rows, background, calibration, settings)[0][chosen]
        for rows, (block, chosen) in zip(evidence, trials, strict=True)
    )
    return others, calibration._replace(threshold=_threshold(np.sort(real), np.sort(np.concatenate(decoys))))


def _threshold(replies: np.ndarray, decoys: np.ndarray) -> float:
    """The highest threshold that loses no more real replies than `_LOST_SHARES` allows. The scores must be sorted."""
    if not len(replies) or not len(decoys):
        return _LOWEST_THRESHOLD
    # Foreign replies score as decoys do, so the replies among the lowest decoys tell how many there are.
    estimate = _FOREIGN_IN_TAIL * np.mean(replies < np.quantile(decoys, _TAIL)) / _TAIL
    foreign = float(np.interp(estimate, (0, _MOST_FOREIGN, _ALL_ALIKE), (0, _MOST_FOREIGN, 0)))
    candidates = np.linspace(_LOWEST_THRESHOLD, _HIGHEST_THRESHOLD, 151)  # steps of 0.01
    dropped, caught = (np.searchsorted(scores, candidates) / len(scores) for scores in (replies, decoys))
    is_allowed = dropped - foreign * caught < np.interp(foreign, _FOREIGN_SHARES, _LOST_SHARES)
    return float(candidates[is_allowed].max(initial=_LOWEST_THRESHOLD))


def _fit(real: np.ndarray, decoys: np.ndarray) -> Calibration:
    """Logistic regression of real replies against decoys, with both classes weighted to the size of the smaller."""
    mean, size = real.sum(axis=0) / max(len(real), 1), min(len(real), len(decoys))
    rows = np.vstack([real, decoys]) - mean
    rows = np.column_stack([rows, np.ones(len(rows))])
    counts = len(real), len(decoys)
    side, share = np.repeat([1, -1], counts), np.repeat(size / np.maximum(counts, 1), counts)
    prior, spread = np.append(_PRIOR_WEIGHTS, mean @ _PRIOR_WEIGHTS), np.append(_PRIOR_SPREAD, 1)

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        margins = side * (rows @ (prior + spread * steps))
        gradient = spread * (rows.T @ (share * side * special.expit(-margins)))
        return steps @ steps / 2 - share @ special.log_expit(margins), steps - gradient

    edges = -prior / spread  # the steps at which a weight would change its sign
    bounds = [(edge, None) if sign > 0 else (None, edge) for edge, sign in zip(edges, _SIGNS, strict=False)]
    steps = optimize.minimize(loss, np.zeros(len(prior)), jac=True, bounds=[*bounds, (None, None)]).x
    *weights, odds = prior + spread * steps
    return Calibration(mean, np.array(weights), odds, _LOWEST_THRESHOLD)
