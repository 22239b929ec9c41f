"""How much each post belongs to its thread.

A post is compared with sums over its thread, never with each other post, so the work is linear.
"""

import numpy as np
from scipy import special

from microtopics.threads import ties
from microtopics.threads.background import Background, Terms
from microtopics.threads.block import Block, groups_within
from microtopics.threads.matrices import unit_rows, with_values
from microtopics.threads.settings import ThreadSettings

_USUAL_NOVELTY, _NOVELTY_PRIOR, _LEAST_NOVELTY = 0.7, 20, 0.25
_FROM_SIMILAR = 0.25  # a short thread has not used all the words of its topic
_NO_COINCIDENCE = 4  # a text of this many terms that is in several threads was pasted there
_LENGTH_POWER = 0.4  # a post's words are not independent witnesses
_PRESUMPTION = 1.0  # the log odds that a post is on topic, before its words are read
_AFTER_AN_HOUR, _FROM_PARENT = 0.5, 0.15  # what these ties count for, against the others
_PLAINLY_OFF, _DOUBTFUL = -2.0, -1.0
_PLAIN_SHARES = (0.002, 0.015)  # about those of real threads, and of threads in which a tenth is foreign


def calibrate(sample: Block, background: Background, settings: ThreadSettings) -> ThreadSettings:
    """Settle an `auto` threshold. The more replies are plainly off topic, the likelier a doubtful one is too."""
    if settings.least_relevance != "auto":
        return settings
    relevance, _ = judge(sample, background, settings)
    plain_share = np.sum(relevance < _PLAINLY_OFF) / max(np.sum(~sample.is_head), 1)
    threshold = np.interp(plain_share, _PLAIN_SHARES, (_PLAINLY_OFF, _DOUBTFUL))
    return settings.model_copy(update={"least_relevance": float(threshold)})


def judge(block: Block, background: Background, settings: ThreadSettings) -> tuple[np.ndarray, np.ndarray]:
    """Each post's relevance, and whether it is kept."""
    writer = groups_within(block.thread, block.author)
    if settings.similarity == "cosine":
        relevance = _cosine(block, background.terms_of(block), writer, settings)
        on_topic = relevance > 1e-9
    else:
        relevance = _log_odds(block, background, writer, settings)
        on_topic = relevance >= (_PLAINLY_OFF if settings.least_relevance == "auto" else settings.least_relevance)
    # Nothing is more on topic than the post that set it.
    starts = np.flatnonzero(np.diff(block.thread, prepend=-1))
    relevance[block.is_head] = np.maximum.reduceat(relevance, starts)
    is_wordless = np.diff(block.uses.indptr) == 0
    return relevance, on_topic | block.is_head[block.original] | is_wordless | (not settings.clean)


def _log_odds(block: Block, background: Background, writer: np.ndarray, settings: ThreadSettings) -> np.ndarray:
    """The evidence of a post's own words and time, and then of the posts tied to it."""
    terms, nearby, branch = background.terms_of(block), background.shares_in_similar(block), ties.branches(block)
    # Neither a spammer nor a side conversation can vouch for its own words.
    words = np.minimum(*(_word_evidence(block, terms, nearby, group) for group in (writer, branch)))
    is_long = np.diff(block.uses.indptr) >= _NO_COINCIDENCE
    words -= is_long * np.log(background.spread_of(block))
    words[block.is_head] = np.maximum(words[block.is_head], 0)
    # Being late says nothing in a thread where most posts are.
    untimely = ties.is_untimely(block, branch)
    pace = _total(block.thread, ~untimely) / np.maximum(np.bincount(block.thread) - 1, 1)[block.thread]
    evidence = words[block.original] - settings.hour_bonus * untimely * pace
    # A tie is worth as much as the post at its other end is likely to be in the head's cluster.
    belief = np.where(block.is_head, 1, special.expit(evidence + _PRESUMPTION))

    by_reply, by_author = np.zeros((2, len(belief)))
    parents, replies = ties.reply_pairs(block)
    np.maximum.at(by_reply, parents, belief[replies])
    by_reply[replies] -= _FROM_PARENT * (1 - belief[parents])
    earlier, later, is_close = ties.author_pairs(block, writer)
    for post, other in ((earlier, later), (later, earlier)):
        np.maximum.at(by_author, post, np.where(is_close, 1, _AFTER_AN_HOUR) * belief[other])
    return evidence + settings.reply_bonus * by_reply + settings.author_bonus * by_author


def _word_evidence(block: Block, terms: Terms, nearby: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The log of how much likelier a post's words are in its thread, less its group, than in the corpus."""
    post, term = block.uses.tocoo().coords
    thread, voices, lengths = block.thread[post], block.voices, np.diff(block.uses.indptr)
    group = np.where(block.is_head, len(group) + block.thread, group)

    def by_others(values: np.ndarray) -> np.ndarray:
        return _total(thread, values) - _total(group[post], values)

    said = _total(groups_within(thread, term), voices[post])
    said -= _total(groups_within(group[post], term), voices[post])
    # Good and Turing: the share of words that nobody else in the thread uses is the chance of a new one.
    counted = ~block.is_copy[post]
    novelty = by_others(counted & (said == 0)) + _NOVELTY_PRIOR * _USUAL_NOVELTY
    novelty /= by_others(counted) + _NOVELTY_PRIOR
    # A word that keeps to a few threads is a surprise in any other; an everyday word is none.
    unexplained = np.maximum(novelty, _LEAST_NOVELTY) ** terms.burst[term]
    here = said / np.maximum(by_others(voices[post]), 1)
    lift = ((1 - _FROM_SIMILAR) * here + _FROM_SIMILAR * nearby) / terms.share[term]
    logs = np.log(unexplained + (1 - unexplained) * lift)
    return np.bincount(post, logs, len(lengths)) / np.maximum(lengths, 1) ** _LENGTH_POWER


def _cosine(block: Block, terms: Terms, writer: np.ndarray, settings: ThreadSettings) -> np.ndarray:
    """The paper's: the TF-IDF cosine to the rest of the thread, with a bonus over its size for a tie."""
    vectors = unit_rows(with_values(block.uses, terms.idf[block.uses.indices])).tocoo()
    values, size = vectors.data.astype(np.float64), _total(block.thread, np.ones(len(writer)))
    others = _total(groups_within(block.thread[vectors.row], vectors.col), values) - values
    dots, own = (np.bincount(vectors.row, values * factor, len(size)) for factor in (others, values))
    squared_rest = _total(block.thread, dots + own) - 2 * dots - own

    parents, replies = ties.reply_pairs(block)
    # Every branch hangs from the head, so that tie tells none from another.
    by_reply = np.stack([parents, replies])[:, ~block.is_head[parents]]
    earlier, later, is_close = ties.author_pairs(block, writer)
    bonuses = settings.reply_bonus * np.bincount(by_reply.ravel(), minlength=len(size))
    bonuses += settings.author_bonus * np.bincount(np.append(earlier[is_close], later[is_close]), None, len(size))
    return dots / np.sqrt(np.maximum(squared_rest, 1)) + bonuses / size


def _total(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each entry, the sum over its group."""
    return np.bincount(groups, values)[groups].astype(np.float64)
