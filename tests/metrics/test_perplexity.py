import numpy as np
import pytest

from microtopics.metrics.perplexity import Tokens, perplexity

EVEN = np.ones(20)
TWO_TOPICS = np.repeat(np.eye(2), 10, axis=0) / 10


def texts_of(words):
    return Tokens(np.repeat(np.arange(len(words)), words.shape[1]), words.ravel())


def test_an_even_model_is_as_perplexed_as_there_are_words():
    held_out = texts_of(np.random.default_rng(0).integers(20, size=(50, 6)))
    assert perplexity(EVEN[:, None], np.ones(1), EVEN, held_out) == pytest.approx(20, rel=1e-5)


def test_the_true_topics_come_near_the_entropy_of_the_source():
    words = np.random.default_rng(0).integers(10, size=(50, 40)) + 10 * (np.arange(50) % 2)[:, None]
    assert 10 < perplexity(TWO_TOPICS, np.ones(2), EVEN, texts_of(words)) < 11


def test_the_predicted_words_do_not_inform_the_mixture():
    seen_then_hidden = texts_of(np.array([[0, 15] * 10]))
    assert perplexity(TWO_TOPICS, np.ones(2), EVEN, seen_then_hidden) > 100


def test_an_empty_topic_falls_back_on_word_frequencies():
    held_out = texts_of(np.array([[0, 1]]))
    assert perplexity(np.zeros((20, 1)), np.zeros(1), EVEN, held_out) == pytest.approx(20, rel=1e-5)
