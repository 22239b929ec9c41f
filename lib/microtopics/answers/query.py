"""How well posts answer a query: roughly for all of them, and then closely for the best.

No table stores vectors. So terms and topics choose some hundred candidates, and only those are embedded.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from microtopics.engine.machine import cores
from microtopics.errors import UserError
from microtopics.meaning.encoder import Encoder
from microtopics.meaning.space import unit
from microtopics.meaning.texts import plain
from microtopics.model import facets
from microtopics.model.topic_model import TopicModel
from microtopics.text.analyzer import Analyzer
from microtopics.text.queries import LookUp, terms_of_words

_CANDIDATES = 1_000  # on subjects60 they hold 97% of the first 20 hits that embedding every post would give
# About a second of two cores, for 1,000 titles. Where terms have vectors, rough scores are better and fewer will do.
_EMBEDDED_CHARACTERS, _EMBEDDED_AFTER_VECTORS = 60_000, 25_000
_LONGEST_QUERY = 1_000  # characters; an encoder reads no further
_RELATED_TERMS = 1_000  # past these, terms are barely nearer to a query than any other
_PSEUDO_USES = 2  # so that a term seen once does not stand for its topic
# Beside a cosine: having all the query's words lifts a post over any that is only alike, and its topic breaks ties.
_WORDS_WEIGHT, _TOPIC_WEIGHT = 0.3, 0.1
_ROUGH_TOPIC_WEIGHT = 0.3  # beside the share of the words; from 0.3 to 0.5 the candidates are equally good
_MOST_TIES = 100  # one message in a thousand variants has one rough score, and must leave room for other candidates
_NEAR_COPY = 0.7  # of two posts' terms together, the share that both have
_PER_NEAR_COPY, _LEAST_LEFT = 0.85, 0.5  # of a score: variants give way to other answers, but not to any post


class Query(NamedTuple):
    """All that a task needs to score posts roughly."""

    terms: pa.Array
    word_of: np.ndarray
    """For each of `terms`, which word of the query it spells, or -1."""
    relatedness: np.ndarray
    """For each of `terms`, about its cosine to the query."""
    word_weights: np.ndarray
    """The rarer a word, the larger its part of 1."""
    nearness: dict[int, float]
    """Of each topic, from 0 to 1."""
    vector: np.ndarray | None

    @property
    def own_terms(self) -> list[str]:
        return list(self.terms.filter(self.word_of >= 0).to_pylist())

    def rough(self, terms: pa.ListArray, topics: pd.Series) -> pd.DataFrame:
        """For each post: `words`, its share of the query's; its topic's `nearness`; and its `rough` score."""
        posts, found = _distinct_uses(terms, self.terms)
        is_word = self.word_of[found] >= 0
        has = np.zeros((len(terms), len(self.word_weights)), bool)
        has[posts[is_word], self.word_of[found[is_word]]] = True
        words = has @ self.word_weights
        lengths = pc.list_value_length(terms).to_numpy()
        related = np.bincount(posts, self.relatedness[found], len(terms)) / np.sqrt(lengths + 1)
        nearness = topics.map(self.nearness).fillna(0).to_numpy(float)
        rough = words + related + _ROUGH_TOPIC_WEIGHT * nearness
        # Rounded, so that the order of a sum breaks no tie.
        return pd.DataFrame({"words": words, "nearness": nearness, "rough": rough}).round(6)


def check_query(text: str) -> None:
    if not text.strip():
        raise UserError('The query is empty. Give words or a sentence, as in: microtopics search "rail strike"')
    if text.encode(errors="ignore").decode() != text:
        raise UserError("The query has bytes that are not UTF-8. Set the terminal's encoding to UTF-8.")
    if len(text) > _LONGEST_QUERY:
        raise UserError(f"The query has {len(text):,} characters, and may have {_LONGEST_QUERY:,}. Shorten it.")


def read_query(text: str, model: TopicModel, analyzer: Analyzer, look_up: LookUp, encoder: Encoder | None) -> Query:
    spellings = terms_of_words(text, analyzer, look_up)
    words = [terms[0] for terms in spellings]
    vector = _vectors([text], model, encoder)[0] if encoder else None
    if vector is None or not vector.any():
        if not words:
            raise UserError("The query has only stop words, numbers or signs, which no store keeps. Add other words.")
        vector = None
    vocabulary, counts = model.terms(), model.counts[model.rows(facets.SOCIAL)]
    uses = counts.sum(axis=1)
    topics_of_terms = counts / (uses + _PSEUDO_USES)[:, None]
    rows = facets.rows_of(pa.array(words, pa.string()), vocabulary)
    rarity = np.log(2 + model.sizes.sum() / (np.append(uses, 0)[rows] + 1))
    if vector is None:
        nearness = rarity[rows >= 0] @ topics_of_terms[rows[rows >= 0]]
    else:
        nearness = (unit(model.counts[model.rows(facets.MEANING)].T) @ vector).clip(0)
    nearness /= max(nearness.max(), 1e-9)
    if vector is not None and model.space and model.space.predicts:
        vocabulary, relatedness = model.space.terms, model.space.term_vectors.astype(np.float32) @ vector
    else:  # A term is as near as the topics that use it.
        relatedness = _ROUGH_TOPIC_WEIGHT * (topics_of_terms @ (nearness**2).astype(np.float32))
    nearest = np.argsort(-relatedness, kind="stable")[:_RELATED_TERMS]
    related = dict(zip(vocabulary.take(nearest).to_pylist(), relatedness[nearest].clip(0), strict=True))
    spelt = {term: number for number, terms in enumerate(spellings) for term in terms}
    terms = list(spelt | related)
    return Query(
        pa.array(terms, pa.string()),
        np.array([spelt.get(term, -1) for term in terms], int),
        np.array([related.get(term, 0) for term in terms], float),
        rarity / max(rarity.sum(), 1e-9),
        dict(zip(model.topic_ids.tolist(), nearness.tolist(), strict=True)),
        vector,
    )


def candidate_count(limit: int) -> int:
    return max(_CANDIDATES, 2 * limit)


def best_candidates(scored: pd.DataFrame, limit: int) -> pd.DataFrame:
    """Best first, with only the earliest of the posts that share a `fingerprint`. Parts may be chosen on their own."""
    ordered = scored.sort_values(["rough", "time", "id"], ascending=[False, True, True]).drop_duplicates("fingerprint")
    return ordered.groupby("rough").head(max(_MOST_TIES, limit)).head(candidate_count(limit))


def ranked(
    candidates: pa.Table, query: Query, model: TopicModel, analyzer: Analyzer, encoder: Encoder | None, limit: int
) -> pa.Table:
    """The best candidates, with their `score`. A near copy of a better hit gets less."""
    candidates = candidates.sort_by([("rough", "descending"), ("id", "ascending")])
    scores = candidates["rough"].to_numpy()
    if encoder and query.vector is not None:
        budget = _EMBEDDED_AFTER_VECTORS if model.space and model.space.predicts else _EMBEDDED_CHARACTERS
        affordable = np.searchsorted(np.cumsum(pc.utf8_length(candidates["reading"])), budget)
        candidates = candidates[: max(affordable, 2 * limit)]
        words, nearness = candidates["words"].to_numpy(), candidates["nearness"].to_numpy()
        cosines = _vectors(candidates["reading"].to_pylist(), model, encoder) @ query.vector
        # Squared, since one word of several is often there by chance.
        scores = (cosines + _WORDS_WEIGHT * words**2 + _TOPIC_WEIGHT * nearness).clip(0)
    scores = scores.copy()
    leading = np.argsort(-scores, kind="stable")[:_CANDIDATES]
    copies = _near_copies(analyzer.analyze(candidates["reading"].take(leading)).terms)
    scores[leading] *= np.maximum(_PER_NEAR_COPY**copies, _LEAST_LEFT)
    scored = candidates.append_column("score", pa.array(scores.round(4), pa.float64()))
    return scored.sort_by([("score", "descending"), ("id", "ascending")])[:limit]


def _vectors(texts: list[str], model: TopicModel, encoder: Encoder) -> np.ndarray:
    assert model.space
    parts = np.array_split(plain(pa.array(texts, pa.string())).to_numpy(zero_copy_only=False), cores())
    with ThreadPoolExecutor(len(parts)) as pool:
        return model.space.reduced(np.vstack(list(pool.map(encoder.encode, map(list, parts)))))


def _distinct_uses(lists: pa.ListArray, terms: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The list and the place in `terms` of each pair in which a list has a term."""
    found = facets.rows_of(lists.flatten(), terms)
    owners = pc.list_parent_indices(lists).to_numpy()[found >= 0]
    return np.divmod(pd.unique(owners * len(terms) + found[found >= 0]), max(len(terms), 1))


def _near_copies(terms: pa.ListArray) -> np.ndarray:
    """For each post, how many earlier ones have nearly the same terms."""
    known = terms.flatten().unique()
    posts, found = _distinct_uses(terms, known.filter(pc.invert(pc.starts_with(known, "@"))))
    uses = sparse.csr_array((np.ones(len(posts)), (posts, found)), (len(terms), len(known)))
    shared, sizes = (uses @ uses.T).toarray(), uses.sum(axis=1)
    return np.tril(shared > _NEAR_COPY * (sizes + sizes[:, None] - shared), -1).sum(axis=1)
