"""How much each post belongs to its thread, and why one does not.

A post is compared with sums over its thread, never with each other post, so the work is linear.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import special

from microtopics.threads import ties
from microtopics.threads.background import Background
from microtopics.threads.block import Block
from microtopics.threads.cosine import cosine_relevance
from microtopics.threads.meaning_evidence import Subjects, meaning_evidence
from microtopics.threads.settings import ThreadSettings
from microtopics.threads.word_evidence import word_evidence

# The columns of the evidence.
WORDS, WORDS_ELSEWHERE, MEANING, SIMILAR_MEANING, MEANING_ELSEWHERE, NEAR_PARENT = range(6)

_NO_COINCIDENCE = 4  # a text of this many terms that is in several threads was pasted there
_PRESUMPTION = 1.0  # the log odds that a post is on topic, before it is read
_AFTER_AN_HOUR = 0.5  # an author who comes back later may have something else to say
_FROM_PARENT = 0.15  # a share of the reply bonus; it is small since people answer spam on topic, too
_NEARLY_USUAL = 0.75  # of an average reply's cosine to its thread; few foreign replies come so near
_ROUNDING = 1e-9  # a cosine below this is zero


class Scale(NamedTuple):
    """What the evidence is worth in one corpus."""

    usual: np.ndarray
    """The evidence of an average reply."""
    weights: np.ndarray
    usual_odds: float
    """The log of how much likelier that evidence is for a thread's own reply than for another thread's."""
    threshold: float


def evidence_of(block: Block, background: Background, subjects: Subjects) -> np.ndarray:
    """A row for each post. A copy has that of its original."""
    return np.hstack([word_evidence(block, background), meaning_evidence(block, subjects)])[block.original]


def judge(block: Block, background: Background, subjects: Subjects, scale: Scale, settings: ThreadSettings) -> pa.Table:
    """The rows of THREAD_POSTS."""
    if settings.similarity == "cosine":
        relevance = cosine_relevance(block, background.terms_of(block), settings)
        is_off, effects = relevance <= _ROUNDING, {"it has nothing in common with the thread": relevance}
    else:
        relevance, effects = weigh(block, evidence_of(block, background, subjects), background, scale, settings)
        is_off = relevance < scale.threshold
    kept = ~(is_off & block.may_be_dropped & settings.clean)
    reason = pa.array(list(effects)).take(pa.array(np.argmin(list(effects.values()), axis=0), mask=kept))
    # Nothing is more on topic than the post that set it.
    relevance[block.is_head] = np.maximum.reduceat(relevance, np.flatnonzero(np.diff(block.thread, prepend=-1)))
    thread_ids = block.thread_ids.take(block.thread)
    return pa.table({"id": block.ids, "thread_id": thread_ids, "relevance": relevance, "kept": kept, "reason": reason})


def weigh(
    block: Block, evidence: np.ndarray, background: Background, scale: Scale, settings: ThreadSettings
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Each post's relevance, and what each reason for dropping it adds to that."""
    has_words = block.lengths > 0
    parts = (evidence - scale.usual) * scale.weights * has_words[:, None]
    # Being unlike every other thread is no merit: spam is that, too.
    parts[:, [WORDS_ELSEWHERE, MEANING_ELSEWHERE]] = parts[:, [WORDS_ELSEWHERE, MEANING_ELSEWHERE]].clip(max=0)
    # A reply that means what its thread does may say it in other words.
    is_near = (evidence[:, MEANING] > _NEARLY_USUAL * scale.usual[MEANING]) & (scale.weights[MEANING] > 0)
    parts[is_near, WORDS] = parts[is_near, WORDS].clip(min=0)
    pasted = (block.lengths >= _NO_COINCIDENCE) * np.log(background.spread_of(block))
    effects = {
        "its words are not the thread's": parts[:, WORDS],
        "its words belong to another thread": parts[:, WORDS_ELSEWHERE],
        "its meaning is far from the thread's": parts[:, MEANING] + parts[:, SIMILAR_MEANING],
        "its meaning is that of another thread": parts[:, MEANING_ELSEWHERE],
        "the same text was pasted in several threads": -scale.weights[WORDS] * pasted,
        "it came long before or after the rest": -settings.hour_bonus * ties.lateness(block),
    }
    near_parent = scale.weights[NEAR_PARENT] * evidence[:, NEAR_PARENT] * has_words
    alone = scale.usual_odds * has_words + np.sum(list(effects.values()), axis=0)
    alone += parts[:, NEAR_PARENT] - near_parent
    # A tie is worth as much as the post at its other end is likely to be on topic.
    belief = np.where(block.is_head[block.original], 1, special.expit(alone + _PRESUMPTION))
    doubt = (block.parent >= 0) * (1 - belief[block.parent])
    effects["it answers an off-topic post"] = lost = -doubt * (near_parent + _FROM_PARENT * settings.reply_bonus)
    return alone + near_parent + lost + _bonuses(block, belief, settings), effects


def _bonuses(block: Block, belief: np.ndarray, settings: ThreadSettings) -> np.ndarray:
    """What each post gains from its best answer, and from its author's posts before and after it."""
    by_reply, by_author = np.zeros((2, len(belief)))
    parents, replies = ties.reply_pairs(block)
    np.maximum.at(by_reply, parents, belief[replies])
    earlier, later, is_close = ties.author_pairs(block)
    for post, other in ((earlier, later), (later, earlier)):
        np.maximum.at(by_author, post, np.where(is_close, 1, _AFTER_AN_HOUR) * belief[other])
    return settings.reply_bonus * by_reply + settings.author_bonus * by_author
