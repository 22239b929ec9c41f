"""Lays topics out on a plane, so that similar ones are neighbours."""

from typing import NamedTuple

import numpy as np

FEWEST_TOPICS, MOST_TOPICS = 3, 150  # two points show nothing, and more than 150 circles overlap
_NEIGHBOURS, _LEAST_SIMILARITY = 3, 0.05  # more lines, or lines between unrelated topics, clutter the map
_STEPS = 250  # of gradient descent; few, since there are so few points


class TopicMap(NamedTuple):
    places: np.ndarray  # topics x 2, from 0 to 1
    neighbours: list[list[int]]  # for each topic, the rows most like it


def map_topics(similarity: np.ndarray) -> TopicMap:
    others = similarity.round(4)  # the layout would magnify rounding errors
    np.fill_diagonal(others, 0)
    nearest = np.argsort(-others, axis=1, kind="stable")[:, :_NEIGHBOURS]
    neighbours = [best[row[best] >= _LEAST_SIMILARITY].tolist() for row, best in zip(others, nearest, strict=True)]
    return TopicMap(_spread(_embedded(others)).round(4), neighbours)


def _embedded(similarity: np.ndarray) -> np.ndarray:
    """Exact t-SNE. Importing scikit-learn's would take longer than the whole page."""
    count = len(similarity)
    # Squaring favours near neighbours, and the floor keeps an isolated topic from drifting away.
    affinity = similarity**2 + 1e-4 * (1 - np.eye(count))
    affinity /= affinity.sum(axis=1, keepdims=True)
    affinity = (affinity + affinity.T) / (2 * count)
    places, velocity = np.random.default_rng(0).normal(0, 0.01, (count, 2)), np.zeros((count, 2))
    for step in range(_STEPS):
        kernel = 1 / (1 + _squared_distances(places))
        exaggeration = 3 if step < _STEPS // 3 else 1  # early exaggeration lets groups form first
        pull = (exaggeration * affinity - kernel / kernel.sum()) * kernel
        velocity = 0.8 * velocity - count / 8 * (
            pull.sum(axis=1, keepdims=True) * places - pull @ places
        )  # t-SNE's momentum
        places = places + velocity
    return places


def _spread(places: np.ndarray) -> np.ndarray:
    """Fill the unit square, and push apart the topics that would hide each other."""
    room = min(0.22, 0.8 / np.sqrt(len(places)))  # the distance wanted between circles
    for _ in range(_STEPS // 2):
        places = _in_unit_square(places)
        push = np.maximum(room / np.sqrt(_squared_distances(places) + 1e-12) - 1, 0) / 4
        places = places + push.sum(axis=1, keepdims=True) * places - push @ places
    return _in_unit_square(places)


def _in_unit_square(places: np.ndarray) -> np.ndarray:
    return (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-12)


def _squared_distances(places: np.ndarray) -> np.ndarray:
    """N x N, with infinity on the diagonal."""
    across, up = places.T
    distances = np.subtract.outer(across, across) ** 2 + np.subtract.outer(up, up) ** 2
    np.fill_diagonal(distances, np.inf)
    return distances
