"""The paper's measure of how much a post belongs to its thread."""

import numpy as np

from microtopics.threads import ties
from microtopics.threads.background import TermStatistics
from microtopics.threads.block import Block, groups_within, total
from microtopics.threads.matrices import unit_rows, with_values
from microtopics.threads.settings import ThreadSettings


def cosine_relevance(block: Block, terms: TermStatistics, settings: ThreadSettings) -> np.ndarray:
    """The TF-IDF cosine to the rest of the thread, plus the reply and author bonuses divided by the thread's size."""
    vectors = unit_rows(with_values(block.uses, terms.idf[block.uses.indices])).tocoo()
    values, size = vectors.data.astype(np.float64), total(block.thread, np.ones(len(block.ids)))
    others = total(groups_within(block.thread[vectors.row], vectors.col), values) - values
    dots, own = (np.bincount(vectors.row, values * factor, len(size)) for factor in (others, values))
    squared_rest = total(block.thread, dots + own) - 2 * dots - own

    parents, replies = ties.reply_pairs(block)
    # Every branch replies to the head, so that earns no bonus.
    by_reply = np.stack([parents, replies])[:, ~block.is_head[parents]]
    earlier, later, is_close = ties.author_pairs(block)
    bonuses = settings.reply_bonus * np.bincount(by_reply.ravel(), minlength=len(size))
    bonuses += settings.author_bonus * np.bincount(np.append(earlier[is_close], later[is_close]), None, len(size))
    return dots / np.sqrt(np.maximum(squared_rest, 1)) + bonuses / size
