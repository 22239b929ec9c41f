"""The compiled loops. They share a file because Numba's cache misses changes in other files.

Documents come as the three arrays of a CSR matrix. No kernel knows what a facet means.
"""

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

compiled = njit(cache=True, fastmath=True, error_model="numpy", nogil=True)
F = np.float32
NEGLIGIBLE = F(1e-3)  # a smaller share of a term is not counted, which keeps statistics sparse


@intrinsic
def _bits(context, value):  # type: ignore[no-untyped-def]
    return types.int32(types.float32), lambda _, builder, __, args: builder.bitcast(args[0], ir.IntType(32))


@compiled
def _log(value: np.float32) -> np.float32:
    """Within 0.006 of the logarithm. Unlike the library's, it is vectorised."""
    bits = _bits(value)
    fraction = F(np.int32(bits & 0x7FFFFF)) * F(2.0**-23)
    return (F(bits) * F(2.0**-23) - F(127) + F(0.3466) * fraction * (F(1) - fraction)) * F(0.6931472)


@compiled
def _digamma_exp(value: np.float32) -> np.float32:
    x = value + 4.0
    recurrence = 1 / (x - 4) + 1 / (x - 3) + 1 / (x - 2) + 1 / (x - 1)
    return F(x * np.exp(-0.5 / x - (1 / 12 - 1 / (120 * x * x)) / (x * x) - recurrence))


@compiled
def mix_documents(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    weights: np.ndarray,
    alpha: np.ndarray,
    sweeps: int,
    collapsed: bool,
    counts: np.ndarray,
) -> np.ndarray:
    """LDA's local step. Adds to `counts` (terms x topics), and returns each document's counts by topic.

    Collapsed (CVB0), a term sees its document's counts less its own share; else it is mean field.
    """
    topics = len(alpha)
    mixtures = np.zeros((len(indptr) - 1, topics), F)
    longest = 0
    for d in range(len(mixtures)):
        longest = max(longest, indptr[d + 1] - indptr[d])
    shares, prior = np.empty((longest, topics), F), np.empty(topics, F)
    for d in range(len(mixtures)):
        first, length, mixture = indptr[d], indptr[d + 1] - indptr[d], mixtures[d]
        shares[:length] = 0
        for sweep in range(sweeps):
            for k in range(topics):
                prior[k] = (
                    _digamma_exp(alpha[k] + max(mixture[k], F(0))) if sweep and not collapsed else alpha[k]
                )
            seen = F(collapsed and sweep > 0)
            for i in range(length):
                row, count, total = indices[first + i], data[first + i], F(1e-30)
                own = min(count, F(1))
                for k in range(topics):
                    others = max(mixture[k] - own * shares[i, k], F(0))
                    mixture[k] -= count * shares[i, k]
                    shares[i, k] = weights[row, k] * (prior[k] + seen * others)
                    total += shares[i, k]
                scale = F(1) / total
                for k in range(topics):
                    shares[i, k] *= scale
                    mixture[k] += count * shares[i, k]
        for i in range(length if len(counts) else 0):
            row, count = indices[first + i], data[first + i]
            for k in range(topics):
                counts[row, k] += count * shares[i, k] if shares[i, k] > NEGLIGIBLE else F(0)
    return mixtures


@compiled
def reassign(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    facet_of: np.ndarray,
    rarity: np.ndarray,
    strength: np.ndarray,
    smoothing: np.ndarray,
    background: np.ndarray,
    heat: float,
    size_power: float,
    draws: np.ndarray,
    clusters: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
    sizes: np.ndarray,
    scores: np.ndarray,
) -> int:
    """One Gibbs sweep of the one-topic mixture: each document leaves its cluster and draws one anew.

    A term's likelihood ratio in cluster k is `counts[t, k] * rarity[t] * slope[f, k] + floor[f, k]`.
    """
    slope, floor = np.empty_like(totals), np.empty_like(totals)
    prior, score = np.empty(len(sizes), F), np.empty(len(sizes), F)

    def refresh(k: int) -> None:
        prior[k] = size_power * np.log(max(sizes[k], 0) + 0.1)
        for f in range(len(totals)):
            slope[f, k] = (1 - background[f]) / (max(totals[f, k], 0) + smoothing[f])
            floor[f, k] = background[f] + slope[f, k] * smoothing[f]

    def move(d: int, k: int, sign: int) -> None:
        sizes[k] += sign
        for i in range(indptr[d], indptr[d + 1]):
            counts[indices[i], k] = max(counts[indices[i], k] + sign * data[i], 0)
            totals[facet_of[indices[i]], k] += sign * data[i]
        refresh(k)

    for k in range(len(sizes)):
        refresh(k)
    moved = 0
    for d in range(len(clusters)):
        if clusters[d] >= 0:
            move(d, clusters[d], -1)
        for k in range(len(score)):
            score[k] = prior[k]
        for i in range(indptr[d], indptr[d + 1]):
            row = indices[i]
            f, rare, weight = facet_of[row], rarity[row], data[i] * strength[row]
            for k in range(len(score)):
                score[k] += weight * _log(counts[row, k] * rare * slope[f, k] + floor[f, k])
        if len(scores):
            for k in range(len(score)):
                scores[d, k] = score[k]
        chosen = clusters[d] if heat < 0 else _draw(score, heat, draws[d])
        moved += chosen != clusters[d]
        clusters[d] = chosen
        move(d, chosen, 1)
    return moved


@compiled
def _draw(score: np.ndarray, heat: float, draw: float) -> int:
    """A sample from softmax(score / heat). Overwrites the scores."""
    best, top, total = 0, score[0], 0.0
    for k in range(len(score)):
        if score[k] > top:
            best, top = k, score[k]
    if heat == 0:
        return best
    least = top - 9 * heat
    for k in range(len(score)):
        score[k] = np.exp(F((score[k] - top) / heat)) if score[k] > least else 0
        total += score[k]
    total *= draw
    for k in range(len(score)):
        total -= score[k]
        if total < 0:
            return k
    return best
