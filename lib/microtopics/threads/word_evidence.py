"""What a post's words say about whether it belongs to its thread."""

import numpy as np

from microtopics.threads import ties
from microtopics.threads.background import Background, Terms
from microtopics.threads.block import Block, groups_within, total

# About this share of a reply's words is new to a real thread. It counts as this many words, so a short thread has it.
_USUAL_NOVELTY, _NOVELTY_PRIOR = 0.7, 20
_LEAST_NOVELTY = 0.25  # even a thread that repeats itself has room for a new word
_FROM_SIMILAR = 0.25  # a short thread has not used all the words of its topic
_LENGTH_POWER = 0.4  # a post's words are not independent witnesses


def word_evidence(block: Block, background: Background) -> np.ndarray:
    """Two columns: how well each post's words fit its thread, and how well they fit the best other one."""
    terms, nearby = background.terms_of(block), background.shares_in_similar(block)
    # Neither a spammer nor a side conversation can vouch for its own words.
    fit = np.minimum(*(_log_lift(block, terms, nearby, group) for group in (ties.writers(block), ties.branches(block))))
    # Large values grow only as their logarithm, or a long reply's words would outweigh all else.
    return np.column_stack([np.arcsinh(fit), background.match_elsewhere(block)])


def _log_lift(block: Block, terms: Terms, nearby: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The log of how much likelier a post's words are in its thread, less its group, than in the corpus."""
    post, term = block.uses.tocoo().coords
    thread, voices, lengths = block.thread[post], block.voices, block.lengths
    group = np.where(block.is_head, len(group) + block.thread, group)

    def by_others(values: np.ndarray) -> np.ndarray:
        return total(thread, values) - total(group[post], values)

    said = total(groups_within(thread, term), voices[post])
    said -= total(groups_within(group[post], term), voices[post])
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
