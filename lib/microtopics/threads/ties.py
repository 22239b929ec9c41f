"""The ties between the posts of a thread: replies, authors and time."""

import numpy as np

from microtopics.threads.block import HOUR, Block, groups_within, total


def writers(block: Block) -> np.ndarray:
    """A number for each author in each thread."""
    return groups_within(block.thread, block.author)


def branches(block: Block) -> np.ndarray:
    """Each post's branch: the row of its highest ancestor below the head."""
    is_top = block.is_head | (block.parent < 0) | block.is_head[block.parent]
    top = np.where(is_top, np.arange(len(is_top)), block.parent)
    for _ in range(len(top).bit_length()):
        top = top[top]
    # A cycle that does not pass through the head has no top; its posts stand alone.
    return np.where(is_top[top], top, np.arange(len(top)))


def reply_pairs(block: Block) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the parents, and of their replies."""
    replies = np.flatnonzero(block.parent >= 0)
    return block.parent[replies], replies


def author_pairs(block: Block) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each post, its writer's next one in the thread, and whether these are within an hour."""
    writer = writers(block)
    order = np.argsort(writer, kind="stable")
    same = np.diff(writer[order]) == 0
    earlier, later = order[:-1][same], order[1:][same]
    return earlier, later, block.seconds[later] - block.seconds[earlier] <= HOUR


def lateness(block: Block) -> np.ndarray:
    """For a post that came in a silence, the share of its thread's other posts that did not. Otherwise 0."""
    isolated = _is_isolated(block, branches(block))
    return isolated * total(block.thread, ~isolated) / np.maximum(np.bincount(block.thread) - 1, 1)[block.thread]


def _is_isolated(block: Block, branch: np.ndarray) -> np.ndarray:
    """Whether the thread's nearest post in another branch is more than an hour away. Unknown times are not."""
    run = np.cumsum(np.diff(branch, prepend=-1) != 0)
    # The padding stands for what lies before the first post and after the last.
    thread, seconds = np.append(block.thread, -1), np.append(block.seconds, np.nan)
    gaps = [
        np.where(thread[other] == block.thread, np.abs(seconds[other] - block.seconds), np.nan)
        for other in (np.searchsorted(run, run, "left") - 1, np.searchsorted(run, run, "right"))
    ]
    return np.fmin(*gaps) > HOUR
