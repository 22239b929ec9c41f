"""Learns from decoys what the evidence is worth in one corpus, and where to draw the line."""

import numpy as np
import pyarrow as pa
from scipy import optimize, special

from microtopics.meaning.space import Space
from microtopics.threads.background import Background
from microtopics.threads.block import read_block
from microtopics.threads.decoys import with_decoys
from microtopics.threads.meaning_evidence import Subjects, find_subjects
from microtopics.threads.relevance import Scale, evidence_of, weigh
from microtopics.threads.settings import ThreadSettings

# For each column of the evidence. Being like the thread never counts against a reply, nor being like another for it.
_SIGNS = np.array([1, -1, 1, 1, -1, 1])
# With few decoys, only the words count, at about their usual weight. The other columns are cosines, of smaller range.
_PRIOR_WEIGHTS, _PRIOR_SPREAD = np.array([1.8, 0, 0, 0, 0, 0]), np.array([0.5, 3, 3, 3, 3, 3])
_PLAINLY_OFF, _DOUBTFUL = -2.5, -1.0  # the threshold's range: odds of 12 to 1 against a reply, and of about 3 to 1
_TAIL = 0.25  # few real replies score as low as this share of the decoys, yet it is enough to count
_FOREIGN_IN_TAIL = 0.7  # of the replies that score so low; about this share on each corpus tried with a tenth moved
# An estimate above the first counts for less and less: it means that the threads are alike, not full of strays.
_MOST_FOREIGN, _ALL_ALIKE = 0.25, 0.5
# Real replies to give up: none at an estimate that threads as written reach, and under 3% once a tenth is foreign.
_FOREIGN_SHARES, _LOST_SHARES = (0.05, 0.1), (0, 0.024)


def calibrate(
    posts: pa.Table, background: Background, space: Space | None, settings: ThreadSettings
) -> tuple[Subjects, Scale]:
    """From a sample of threads, in the columns of `read_block`."""
    sample = read_block(posts, space)
    subjects = find_subjects(sample)
    trials = [(sample, sample.may_be_dropped), *with_decoys(posts, sample, space)]
    evidence = [evidence_of(block, background, find_subjects(block)) for block, _ in trials]
    real, *decoys = (rows[chosen] for rows, (_, chosen) in zip(evidence, trials, strict=True))
    scale = _fit(real, np.vstack(decoys))
    if settings.least_relevance != "auto":
        return subjects, scale._replace(threshold=settings.least_relevance)
    real, *decoys = (
        weigh(block, rows, background, scale, settings)[0][chosen]
        for rows, (block, chosen) in zip(evidence, trials, strict=True)
    )
    return subjects, scale._replace(threshold=_threshold(np.sort(real), np.sort(np.concatenate(decoys))))


def _threshold(replies: np.ndarray, decoys: np.ndarray) -> float:
    """The highest that loses few real replies, and fewer where few are foreign. Both scores are sorted."""
    if not len(replies) or not len(decoys):
        return _PLAINLY_OFF
    # Foreign replies score as decoys do, so the replies among the lowest decoys tell how many there are.
    estimate = _FOREIGN_IN_TAIL * np.mean(replies < np.quantile(decoys, _TAIL)) / _TAIL
    foreign = float(np.interp(estimate, (0, _MOST_FOREIGN, _ALL_ALIKE), (0, _MOST_FOREIGN, 0)))
    candidates = np.linspace(_PLAINLY_OFF, _DOUBTFUL, 151)
    dropped, caught = (np.searchsorted(scores, candidates) / len(scores) for scores in (replies, decoys))
    is_cheap = dropped - foreign * caught < np.interp(foreign, _FOREIGN_SHARES, _LOST_SHARES)
    return float(candidates[is_cheap].max(initial=_PLAINLY_OFF))


def _fit(real: np.ndarray, decoys: np.ndarray) -> Scale:
    """Logistic regression of real replies against decoys, in which both sides count as much as the smaller."""
    usual, size = real.sum(axis=0) / max(len(real), 1), min(len(real), len(decoys))
    rows = np.vstack([real, decoys]) - usual
    rows = np.column_stack([rows, np.ones(len(rows))])
    counts = len(real), len(decoys)
    side, share = np.repeat([1, -1], counts), np.repeat(size / np.maximum(counts, 1), counts)
    prior, spread = np.append(_PRIOR_WEIGHTS, usual @ _PRIOR_WEIGHTS), np.append(_PRIOR_SPREAD, 1)

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        margins = side * (rows @ (prior + spread * steps))
        slope = spread * (rows.T @ (share * side * special.expit(-margins)))
        return steps @ steps / 2 - share @ special.log_expit(margins), steps - slope

    edges = -prior / spread  # the steps at which a weight would change its sign
    bounds = [(edge, None) if sign > 0 else (None, edge) for edge, sign in zip(edges, _SIGNS, strict=False)]
    steps = optimize.minimize(loss, np.zeros(len(prior)), jac=True, bounds=[*bounds, (None, None)]).x
    *weights, odds = prior + spread * steps
    return Scale(usual, np.array(weights), odds, _PLAINLY_OFF)
