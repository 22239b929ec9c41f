"""A fitted model: plain arrays, and ways to read them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from microtopics.meaning.space import Space
from microtopics.model import facets
from microtopics.model.edits import Edit, dropped, moves, owners
from microtopics.model.settings import ModelSettings

_RELEVANCE = 0.6  # lambda in Sievert and Shirley's LDAvis, at the value they advise: 1 ranks by weight, 0 by lift
_UBIQUITOUS = 0.4  # uses per document; a term above this in three quarters of the topics describes none of them
_SUMS = ("counts", "sizes", "borrowed")
_BY_COLUMN = (*_SUMS, "alpha", "topic_ids", "first_run")
_TOP_TERMS = pa.schema(
    {
        "topic": pa.int32(),
        "facet": pa.string(),
        "rank": pa.int32(),
        "term": pa.string(),
        "weight": pa.float64(),
        "relevance": pa.float64(),
    }
)


class Round(NamedTuple):
    """One distributed round. `perplexity` is that of the held-out words after it."""

    documents: int
    perplexity: float
    seconds: float
    bytes_sent: int
    bytes_received: int
    rho: float = 1.0  # how far the model moved towards the round's batch


class History(NamedTuple):
    documents: int = 0
    start_seconds: float = 0.0
    start_perplexity: float = 0.0
    rounds: tuple[Round, ...] = ()
    converged: bool = False  # False if training stopped at the limit of rounds

    @property
    def held_out(self) -> list[float]:
        """The perplexity of held-out words after the start and after each round."""
        return [self.start_perplexity, *(done.perplexity for done in self.rounds)]


class Themes(NamedTuple):
    of_topic: dict[int, int] = {}  # noqa: RUF012
    next_id: int = 0  # above every id ever given
    asked: int | Literal["auto"] | None = None  # the setting that they follow; None if they come from an earlier model

    @staticmethod
    def from_json(of_topic: dict[str, int], next_id: int, asked: int | Literal["auto"] | None) -> "Themes":
        return Themes({int(topic): theme for topic, theme in of_topic.items()}, next_id, asked)


@dataclass(frozen=True, eq=False)
class TopicModel:
    """K topics over V rows. Column k of every array is the topic `topic_ids[k]`."""

    settings: ModelSettings
    vocabulary: pa.Array  # V sorted keys, see facets.py
    counts: np.ndarray  # V x K: the paper's lambda, less its prior; for meaning, sums of vectors
    sizes: np.ndarray  # K: documents
    borrowed: np.ndarray  # K: posts' own words that came from the auxiliary facet
    alpha: np.ndarray  # K
    topic_ids: np.ndarray
    first_run: np.ndarray
    next_id: int  # above every id ever given
    weights: dict[str, float] = field(default_factory=dict)  # by facet's letter; 1 if absent
    space: Space | None = None  # where the vectors of the meaning facet come from
    rare_terms: dict[str, float] = field(default_factory=dict)  # by key: uses that refreshes saw and `counts` lacks
    history: History = field(default_factory=History)
    metadata: dict[str, Any] = field(default_factory=dict)
    themes: Themes = field(default_factory=Themes)
    edits: tuple[Edit, ...] = ()

    @property
    def topic_count(self) -> int:
        return len(self.topic_ids)

    @property
    def theme_of(self) -> dict[int, int]:
        return self.themes.of_topic | moves(self.edits)

    @property
    def owners(self) -> np.ndarray:
        """K: the topic that each column stands for. That is its own, unless it has been merged."""
        found = owners(self.edits)
        return np.array([found.get(topic, topic) for topic in self.topic_ids.tolist()], np.int32)

    @property
    def is_shown(self) -> np.ndarray:
        """K: whether the column's topic is neither merged into another nor dropped."""
        return (self.owners == self.topic_ids) & ~np.isin(self.topic_ids, dropped(self.edits))

    def shown(self) -> "TopicModel":
        """The topics as the user sees them. It serves to describe them, and not to label posts or to learn."""
        if (is_shown := self.is_shown).all():
            return self
        shown, owned_by = self.columns(is_shown), self.owners
        for column in np.flatnonzero(np.isin(owned_by, shown.topic_ids) & ~is_shown):
            for name in _SUMS:
                getattr(shown, name)[..., shown.topic_ids == owned_by[column]] += getattr(self, name)[..., [column]]
        return shown

    def columns(self, chosen: np.ndarray) -> "TopicModel":
        """The model with only these columns, given as a mask or by their places."""
        places = np.arange(self.topic_count)[chosen]
        return replace(self, **{name: getattr(self, name).take(places, axis=-1) for name in _BY_COLUMN})

    def with_topics(self, ids: ArrayLike, first_run: ArrayLike, *sums: np.ndarray) -> "TopicModel":
        """The model with further columns, which are empty unless `sums` has their counts, sizes and `borrowed`."""
        alpha = (
            np.median(self.alpha) if self.topic_count else 1.0 if self.settings.alpha == "1/K" else self.settings.alpha
        )
        grown: dict[str, Any] = {}
        added = dict(zip(_BY_COLUMN, [*(sums or (0, 0, 0)), alpha, ids, first_run], strict=True))
        for name, values in added.items():
            array = getattr(self, name)
            more = np.broadcast_to(np.asarray(values, array.dtype), (*array.shape[:-1], np.size(ids)))
            grown[name] = np.ascontiguousarray(np.concatenate([array, more], axis=-1))
        return replace(self, **grown, next_id=max(self.next_id, int(np.max(ids, initial=-1)) + 1))

    @property
    def auxiliary_share(self) -> np.ndarray:
        """The switch: each topic's chance that a word of a post comes from the auxiliary facet."""
        own = self.counts[self.rows(facets.SOCIAL)].sum(axis=0, dtype=np.float64)
        return self.borrowed / np.maximum(self.borrowed + own, 1e-9)

    def rows(self, facet: str) -> slice:
        return facets.spans(self.vocabulary).get(facet, slice(0, 0))

    def terms(self, facet: str = "social") -> pa.Array:
        return facets.terms_of(self.vocabulary[self.rows(facets.NAMED[facet])])

    def term_weights(self, facet: str = "social") -> np.ndarray:
        """`terms(facet)` x topics. A column sums to 1, or to 0 where the topic has nothing in the facet."""
        counts = self.counts[self.rows(facets.NAMED[facet])]
        return counts / np.maximum(counts.sum(axis=0, dtype=np.float64), 1e-9).astype(np.float32)

    def day_counts(self) -> tuple[np.ndarray, np.ndarray]:
        """The days seen in training, in order, and each topic's counts on them."""
        rows = self.rows(facets.DAY)
        days = facets.terms_of(self.vocabulary[rows]).cast(pa.int32()).to_numpy()
        return np.sort(days).astype("datetime64[D]"), self.counts[rows][np.argsort(days)]

    def top_terms(self, n: int = 20) -> pa.Table:
        """For each topic and facet, the n heaviest terms and the n most relevant, ranked by weight."""
        if not self.is_shown.all():
            return self.shown().top_terms(n)
        tables = [_TOP_TERMS.empty_table()]
        for facet, code in facets.NAMED.items():
            terms, counts = self.terms(facet), self.counts[self.rows(code)]
            counts = _discount_ubiquitous(counts, self.sizes)
            overall = counts.sum(axis=1, dtype=np.float64) / max(counts.sum(dtype=np.float64), 1e-9)
            for topic, column in zip(self.topic_ids, np.ascontiguousarray(counts.T), strict=True):
                rows, weight, relevance = _leading(column, overall, n)
                ranks = np.arange(1, len(rows) + 1)
                columns = [[topic] * len(rows), [facet] * len(rows), ranks, terms.take(rows), weight, relevance]
                tables.append(pa.table(columns, schema=_TOP_TERMS))
        return pa.concat_tables(tables).combine_chunks()

    def similarity(self) -> np.ndarray:
        """K x K, from 0 to 1: how alike the topics' distinctive terms are."""
        vectors = profiles(self.counts[facets.within(self.vocabulary, facets.CONTENT)])
        return np.clip(vectors.T @ vectors, 0, 1).astype(np.float64)

    def every_term(self) -> pa.Array:
        """The terms, entities and authors that the model holds anywhere."""
        terms = facets.terms_of(self.vocabulary.filter(~facets.within(self.vocabulary, facets.AXES)))
        rare = pa.array([key[1:] for key in self.rare_terms], pa.string())
        return pa.concat_arrays([terms, rare, *([self.space.terms] if self.space else [])]).unique()

    def without_terms(self, terms: Iterable[str]) -> "TopicModel":
        """The model with no trace of these terms, entities or authors, in any facet."""
        gone = pa.array(list(terms), pa.string())
        is_axis = facets.within(self.vocabulary, facets.AXES)
        stays = (facets.rows_of(facets.terms_of(self.vocabulary), gone) < 0) | is_axis
        space = self.space and self.space.without_terms(gone)
        lost = set(gone.to_pylist())
        rare = {key: uses for key, uses in self.rare_terms.items() if key[1:] not in lost}
        vocabulary = self.vocabulary.filter(stays)
        return replace(self, vocabulary=vocabulary, counts=self.counts[stays], space=space, rare_terms=rare)


def profiles(counts: np.ndarray) -> np.ndarray:
    """V x K unit columns: the square roots of a topic's term shares, less half those of the average topic."""
    shares = counts / np.maximum(counts.sum(axis=0), 1e-9)
    vectors = np.maximum(np.sqrt(shares) - np.sqrt(shares.mean(axis=1, keepdims=True)) / 2, 0)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=0), 1e-9)


def _discount_ubiquitous(counts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A term that fills nearly every topic, such as the hashtag collected on, counts only above that level."""
    if np.count_nonzero(sizes >= 1) < 2:
        return counts
    common = np.flatnonzero(counts.sum(axis=1) > _UBIQUITOUS * sizes.sum())
    level = np.quantile(counts[common][:, sizes >= 1] / sizes[sizes >= 1], 0.25, axis=1, method="lower")
    counts = counts.copy()
    counts[common] = (counts[common] - np.outer(level * (level > _UBIQUITOUS), sizes)).clip(0)
    return counts


def _leading(counts: np.ndarray, overall: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows = np.flatnonzero(counts >= 0.05)  # less is only a residue of soft assignments
    weight = counts[rows] / counts.sum(dtype=np.float64)
    relevance = np.log(weight) - (1 - _RELEVANCE) * np.log(overall[rows])
    # Rounded, so that ties are broken by term and not by the order of a sum.
    by_weight = np.argsort(-counts[rows].round(2), kind="stable")
    is_chosen = np.arange(len(rows)) < n
    is_chosen[np.argsort(-relevance[by_weight].round(3), kind="stable")[:n]] = True
    chosen = by_weight[is_chosen]
    return rows[chosen], np.minimum.accumulate(weight[chosen]), relevance[chosen]
