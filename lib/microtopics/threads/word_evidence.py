"""What a post's words say about whether it belongs to its thread."""

import numpy as np

from microtopics.threads import ties
from microtopics.threads.background import Background, TermStatistics
from microtopics.threads.block import Block, groups_within, total

# About 70% of a reply's words are new to its thread. That prior weighs as 20 words, and so decides in short threads.
_USUAL_NOVELTY, _NOVELTY_PRIOR = 0.7, 20
_LEAST_NOVELTY = 0.25  # even in a repetitive thread, a new word must not rule a reply out
_FROM_SIMILAR = 0.25  # the weight of similar threads, since a short thread has not used all its topic's words
_LENGTH_POWER = 0.4  # words are not independent, so their summed log ratios are divided by length to this power


def word_evidence(block: Block, background: Background) -> np.ndarray:
    """Two columns: how well each post's words fit its thread, and how well they fit the best other one."""
    terms, in_similar = background.terms_of(block), background.shares_in_similar(block)
    # The lower score counts: without the author's posts or without the branch. So spam cannot support itself.
    fit = np.minimum(
        *(_log_lift(block, terms, in_similar, group) for group in (ties.writers(block), ties.branches(block)))
    )
    # arcsinh grows like a logarithm, so that a long reply's words do not outweigh all other evidence.
    return np.column_stack([np.arcsinh(fit), background.match_elsewhere(block)])


def _log_lift(block: Block, terms: TermStatistics, in_similar: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Each post's log likelihood ratio: its words in its thread, without its group, against the corpus."""
    post, term = block.uses.tocoo().coords
    thread, weights, lengths = block.thread[post], block.weights, block.lengths
    group = np.where(block.is_head, len(group) + block.thread, group)

    def by_others(values: np.ndarray) -> np.ndarray:
        return total(thread, values) - total(group[post], values)

    counts = total(groups_within(thread, term), weights[post])
    counts -= total(groups_within(group[post], term), weights[post])
    # Good-Turing: the share of words that nobody else in the thread uses estimates the probability of a new one.
    counted = ~block.is_copy[post]
    novelty = by_others(counted & (counts == 0)) + _NOVELTY_PRIOR * _USUAL_NOVELTY
    novelty /= by_others(counted) + _NOVELTY_PRIOR
    # A bursty word that is new to the thread counts against the post more than an everyday word does.
    unexplained = np.maximum(novelty, _LEAST_NOVELTY) ** terms.burstiness[term]
    here = counts / np.maximum(by_others(weights[post]), 1)
    lift = ((1 - _FROM_SIMILAR) * here + _FROM_SIMILAR * in_similar) / terms.share[term]
    logs = np.log(unexplained + (1 - unexplained) * lift)
    return np.bincount(post, logs, len(lengths)) / np.maximum(lengths, 1) ** _LENGTH_POWER
