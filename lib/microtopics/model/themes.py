"""Grouping topics into a few themes, whose ids last."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.cluster import hierarchy
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import pdist

from microtopics.meaning.space import unit
from microtopics.model import facets
from microtopics.model.topic_model import Themes, TopicModel

_WORDS_AGAINST_MEANING = 0.5  # neighbouring subjects share few words, so meaning counts for more
_ATTEMPTS, _MOST_SWEEPS = 20, 10  # one k-means of so few topics depends much on chance, so several vote
_THEMES_PER_ROOT, _MOST_THEMES = 1.3, 20  # `auto` gives 8 topics 4 themes, and 100 topics 13; more fill a page
_TOLERANCE = 1.5  # under `auto`, a new model keeps the themes while their number is within this factor of the ideal


def with_themes(model: TopicModel, asked: int | Literal["auto"]) -> TopicModel:
    """A theme for every topic. Topics keep theirs, unless `asked` has changed or a new model has outgrown them."""
    themes, theme_of, topics = model.themes, model.theme_of, model.topic_ids[model.is_shown].tolist()
    known = np.array([theme_of.get(topic, -1) for topic in topics])
    if themes.asked == asked and (known >= 0).all():
        return model
    shown, count = model.shown(), min(len(topics), _ideal_count(len(topics)) if asked == "auto" else asked)
    unmoved = np.array([themes.of_topic.get(topic, -1) for topic in topics])
    if (themes.asked == asked and (known >= 0).any()) or (themes.asked is None and _still_fit(unmoved, count, asked)):
        joined = dict(zip(topics, _joined(_products(shown), known).tolist(), strict=True))
        return replace(model, themes=Themes(joined | themes.of_topic, themes.next_id, asked))
    found, next_id = _with_old_ids(_grouped(_products(shown), count), unmoved, shown.sizes, themes.next_id)
    return replace(model, themes=Themes(dict(zip(topics, found.tolist(), strict=True)), next_id, asked))


def _ideal_count(topics: int) -> int:
    return min(round(_THEMES_PER_ROOT * topics**0.5), _MOST_THEMES)


def _still_fit(known: np.ndarray, count: int, asked: int | str) -> bool:
    """Whether most topics of a new model have a theme already, and there are as many of those as are wanted."""
    ratio = len(np.unique(known[known >= 0])) / count
    return (known >= 0).mean() > 0.5 and (1 / _TOLERANCE <= ratio <= _TOLERANCE if asked == "auto" else ratio == 1)


def _products(model: TopicModel) -> np.ndarray:
    """K x K: inner products of the topics' words and meaning. A large topic has a longer vector, and so pulls more."""
    counts = model.counts[facets.within(model.vocabulary, facets.CONTENT)]
    roots = np.sqrt(counts / np.maximum(counts.sum(axis=0), 1e-9))
    words, meaning = (
        unit((roots - roots.mean(axis=1, keepdims=True)).T),
        unit(model.counts[model.rows(facets.MEANING)].T),
    )
    alike = (
        _WORDS_AGAINST_MEANING * words @ words.T + min(model.weights.get(facets.MEANING, 0), 1) * meaning @ meaning.T
    )
    lengths = np.sqrt(model.sizes + 1)
    # Rounded, so that the order of a sum cannot change the themes.
    return alike.astype(np.float64).round(4) * np.outer(lengths, lengths)


def _grouped(products: np.ndarray, count: int) -> np.ndarray:
    """Each topic's group. Topics that the attempts mostly put together stay together."""
    if count == len(products):
        return np.arange(count)
    random = np.random.default_rng(0)
    attempts = [_k_means(products, random.permutation(len(products)) % count) for _ in range(_ATTEMPTS)]
    distances = np.sqrt(pdist(np.transpose(attempts), "hamming"))
    return hierarchy.cut_tree(hierarchy.linkage(distances, "ward"), count).ravel()


def _k_means(products: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Spherical k-means by Hartigan's method: a topic moves to the group whose sum of vectors it lengthens most."""
    members = np.eye(groups.max() + 1)[groups].T
    pulls = members @ products
    squares, sizes = (pulls * members).sum(axis=1), members.sum(axis=1)

    def add(topic: int, sign: int) -> None:
        group = groups[topic]
        squares[group] += 2 * sign * pulls[group, topic] + products[topic, topic]
        pulls[group] += sign * products[topic]
        sizes[group] += sign

    for _ in range(_MOST_SWEEPS):
        before = groups.copy()
        for topic in range(len(groups)):
            if sizes[groups[topic]] > 1:
                add(topic, -1)
                grown = squares + 2 * pulls[:, topic] + products[topic, topic]
                groups[topic] = np.argmax(np.sqrt(grown.clip(0)) - np.sqrt(squares.clip(0)))
                add(topic, 1)
        if (groups == before).all():
            break
    return groups


def _joined(products: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each topic without a theme joins the one to which its cosine is highest."""
    ids = np.unique(known[known >= 0])
    members = known == ids[:, None]
    pulls = members @ products
    cosines = pulls / np.sqrt((pulls * members).sum(axis=1, keepdims=True).clip(1e-9))
    return np.where(known >= 0, known, ids[cosines.argmax(axis=0)])


def _with_old_ids(groups: np.ndarray, known: np.ndarray, sizes: np.ndarray, next_id: int) -> tuple[np.ndarray, int]:
    """A group gets the id of an old theme if the two are mostly the same documents. The others count on, by size."""
    old, members = np.unique(known[known >= 0]), np.eye(groups.max() + 1)[groups].T * (sizes + 1)
    shared, totals = members @ (known[:, None] == old), members.sum(axis=1)
    dice = 2 * shared / (members[:, known >= 0].sum(axis=1, keepdims=True) + shared.sum(axis=0))
    ids = np.full(len(members), -1)
    for group, column in zip(*linear_sum_assignment(dice, maximize=True), strict=True):
        if dice[group, column] >= 0.5:
            ids[group] = old[column]
    fresh = [group for group in np.argsort(-totals.round(), kind="stable") if ids[group] < 0]
    ids[fresh] = next_id + np.arange(len(fresh))
    return ids[groups], next_id + len(fresh)
