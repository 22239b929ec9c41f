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
from microtopics.threads.meaning_evidence import ThreadCentres, meaning_evidence
from microtopics.threads.settings import ThreadSettings
from microtopics.threads.word_evidence import word_evidence

# The columns of the evidence.
WORDS, WORDS_ELSEWHERE, MEANING, SIMILAR_MEANING, MEANING_ELSEWHERE, NEAR_PARENT = range(6)

_FEWEST_PASTED_TERMS = 4  # a shorter text, such as a greeting, may be in several threads by chance
_PRIOR_LOG_ODDS = 1.0  # that a reply is on topic, since most are
_AFTER_AN_HOUR = 0.5  # a share of the author bonus; an author who returns later may have changed the subject
_FROM_PARENT = 0.15  # a share of the reply bonus; it is small since on-topic replies to spam occur too
_NEARLY_USUAL = 0.75  # of an average reply's cosine to its thread; few foreign replies come so near
_ROUNDING = 1e-9  # a cosine below this is zero


class Calibration(NamedTuple):
    """The logistic regression that `calibrate` fits to one corpus."""

    mean: np.ndarray  # the evidence of an average reply
    weights: np.ndarray
    intercept: float  # the log likelihood ratio of that evidence, for a real reply against a decoy
    threshold: float


def evidence_of(block: Block, background: Background, others: ThreadCentres) -> np.ndarray:
    """A row for each post. A copy has that of its original."""
    return np.hstack([word_evidence(block, background), meaning_evidence(block, others)])[block.original]


def judge(
    block: Block, background: Background, others: ThreadCentres, calibration: Calibration, settings: ThreadSettings
) -> pa.Table:
    """The rows of THREAD_POSTS."""
    if settings.similarity == "cosine":
        relevance = cosine_relevance(block, background.terms_of(block), settings)
        is_off, effects = relevance <= _ROUNDING, {"it has nothing in common with the thread": relevance}
    else:
        relevance, effects = weigh(block, evidence_of(block, background, others), background, calibration, settings)
        is_off = relevance < calibration.threshold
    kept = ~(is_off & block.may_be_dropped & settings.clean)
    reason = pa.array(list(effects)).take(pa.array(np.argmin(list(effects.values()), axis=0), mask=kept))
    # The head sets the topic, so it gets its thread's highest relevance.
    relevance[block.is_head] = np.maximum.reduceat(relevance, np.flatnonzero(np.diff(block.thread, prepend=-1)))
    thread_ids = block.thread_ids.take(block.thread)
    return pa.table({"id": block.ids, "thread_id": thread_ids, "relevance": relevance, "kept": kept, "reason": reason})


def weigh(
    block: Block, evidence: np.ndarray, background: Background, calibration: Calibration, settings: ThreadSettings
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Each post's relevance, and the contribution of each possible reason for dropping it."""
    has_words = block.lengths > 0
    parts = (evidence - calibration.mean) * calibration.weights * has_words[:, None]
    # Being unlike other threads earns nothing, since spam is unlike them too.
    parts[:, [WORDS_ELSEWHERE, MEANING_ELSEWHERE]] = parts[:, [WORDS_ELSEWHERE, MEANING_ELSEWHERE]].clip(max=0)
    # A reply whose meaning is near its thread's loses nothing for using other words.
    is_near = (evidence[:, MEANING] > _NEARLY_USUAL * calibration.mean[MEANING]) & (calibration.weights[MEANING] > 0)
    parts[is_near, WORDS] = parts[is_near, WORDS].clip(min=0)
    pasted = (block.lengths >= _FEWEST_PASTED_TERMS) * np.log(background.copy_counts_of(block))
    effects = {
        "its words are not the thread's": parts[:, WORDS],
        "its words belong to another thread": parts[:, WORDS_ELSEWHERE],
        "its meaning is far from the thread's": parts[:, MEANING] + parts[:, SIMILAR_MEANING],
        "its meaning is that of another thread": parts[:, MEANING_ELSEWHERE],
        "the same text was pasted in several threads": -calibration.weights[WORDS] * pasted,
        "it came long before or after the rest": -settings.hour_bonus * ties.lateness(block),
    }
    near_parent = calibration.weights[NEAR_PARENT] * evidence[:, NEAR_PARENT] * has_words
    log_odds = calibration.intercept * has_words + np.sum(list(effects.values()), axis=0)
    log_odds += parts[:, NEAR_PARENT] - near_parent
    # A bonus is scaled by the probability that the other post is on topic.
    on_topic = np.where(block.is_head[block.original], 1, special.expit(log_odds + _PRIOR_LOG_ODDS))
    parent_off = (block.parent >= 0) * (1 - on_topic[block.parent])
    effects["it answers an off-topic post"] = lost = -parent_off * (near_parent + _FROM_PARENT * settings.reply_bonus)
    return log_odds + near_parent + lost + _bonuses(block, on_topic, settings), effects


def _bonuses(block: Block, on_topic: np.ndarray, settings: ThreadSettings) -> np.ndarray:
    """What each post gains from its best answer, and from its author's posts before and after it."""
    by_reply, by_author = np.zeros((2, len(on_topic)))
    parents, replies = ties.reply_pairs(block)
    np.maximum.at(by_reply, parents, on_topic[replies])
    earlier, later, is_close = ties.author_pairs(block)
    for post, other in ((earlier, later), (later, earlier)):
        np.maximum.at(by_author, post, np.where(is_close, 1, _AFTER_AN_HOUR) * on_topic[other])
    return settings.reply_bonus * by_reply + settings.author_bonus * by_author
