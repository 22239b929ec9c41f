"""What a post's meaning says about whether it belongs to its thread."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import special

from microtopics.meaning.space import unit
from microtopics.model.documents import membership
from microtopics.threads import ties
from microtopics.threads.block import Block, positions

_MOST_CENTRES = 500  # this bounds the cost per post; the threads left out are the shortest
_SHARPNESS = 12.0  # of the softmax: a cosine higher by 0.1 makes a centre about three times as likely
_POSTS_AT_ONCE = 2_048  # so that a long thread's cosines to the centres are never all in memory


class ThreadCentres(NamedTuple):
    """The mean directions of a sample's longest threads, which stand for the corpus's subjects."""

    thread_ids: pa.Array
    centres: np.ndarray


def thread_centres(sample: Block) -> ThreadCentres:
    longest = np.argsort(-np.bincount(sample.thread, sample.weights), kind="stable")[:_MOST_CENTRES]
    sums = sample.by_thread(sample.weights) @ sample.vectors
    return ThreadCentres(sample.thread_ids.take(longest), unit(sums)[longest])


def meaning_evidence(block: Block, others: ThreadCentres) -> np.ndarray:
    """Posts x 4, with zeros for a post without a vector.

    The columns are the post's cosine to the rest of its thread, how well the two agree on which centres are near,
    its highest cosine to another thread, and how much nearer it is to its parent than to its thread.
    """
    vectors, evidence = block.vectors, np.zeros((len(block.ids), 4))
    if not vectors.any():
        return evidence
    # The lower score counts: without the author's posts or without the branch. So spam cannot support itself.
    near = _dots(vectors, _rest_of_thread(block, ties.writers(block)))
    rest = _rest_of_thread(block, ties.branches(block))
    evidence[:, 0] = near = np.minimum(near, _dots(vectors, rest))
    own = positions(block.thread_ids, others.thread_ids)[block.thread]
    for start in range(0, len(own), _POSTS_AT_ONCE):
        rows = slice(start, start + _POSTS_AT_ONCE)
        evidence[rows, 1:3] = _against_centres(vectors[rows], rest[rows], own[rows], others.centres)
    evidence[:, 3] = (block.parent >= 0) * np.maximum(_dots(vectors, vectors[block.parent]) - near, 0)
    return evidence * vectors.any(axis=1, keepdims=True)


def _rest_of_thread(block: Block, group: np.ndarray) -> np.ndarray:
    """For each post, the direction of its thread without its group. The head is in no group."""
    size, weights = len(group), block.weights
    threads = block.by_thread(weights) @ block.vectors
    groups = membership(np.where(block.is_head, -1, group), size, weights).T.astype(np.float64) @ block.vectors
    return unit(threads[block.thread] - groups[group])


def _against_centres(vectors: np.ndarray, rest: np.ndarray, own: np.ndarray, centres: np.ndarray) -> np.ndarray:
    # The post is part of its own thread's centre, so that one gets the lowest possible cosine.
    is_own, across = own[:, None] == np.arange(len(centres)), centres.T.astype(np.float64)
    of_post, of_thread = (np.where(is_own, -1, rows @ across) for rows in (vectors, rest))
    post_shares, thread_shares = (special.softmax(_SHARPNESS * cosines, axis=1) for cosines in (of_post, of_thread))
    agreement = np.log(len(centres) * _dots(post_shares, thread_shares)) / _SHARPNESS
    return np.column_stack([agreement, of_post.max(axis=1, initial=0)])


def _dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", left, right, dtype=np.float64)
