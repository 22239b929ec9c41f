"""Which terms a model holds."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from microtopics.errors import UserError
from microtopics.model import facets
from microtopics.model.settings import MOST_AUTO_TOPICS, ModelSettings

if TYPE_CHECKING:  # a run checks a model's size before it loads the kernels
    from microtopics.model.documents import Documents
    from microtopics.model.topic_model import TopicModel

MOST_CELLS = 100_000_000  # of terms x topics: 400 MB in float32, which every task holds
_FEW_DOCUMENTS = 100  # a smaller corpus repeats too few words to do without the rare ones
_RAREST_SHARE = 5e-6  # one document in 200,000; in a large corpus even typing errors reach `min_documents`
_MOST_RARE_TERMS = 50_000  # the latest are remembered; posts bring about one new term for every three of them


class Survey(NamedTuple):
    documents: int
    entries: int  # distinct terms, summed over documents
    keys: pa.Array  # the commonest first
    frequencies: np.ndarray  # documents per key


def frequencies_in(documents: "Documents") -> tuple[pa.Array, np.ndarray]:
    """The keys that a model might hold, and how many documents have each."""
    frequencies = np.bincount(documents.counts.indices, minlength=len(documents.keys))
    frequencies[documents.meaning] = len(documents.hashes)
    wanted = (frequencies > 0) & ~facets.within(documents.keys, facets.CHATTER)
    return documents.keys.filter(wanted), frequencies[wanted]


def choose_vocabulary(survey: Survey, settings: ModelSettings) -> pa.Array:
    """The keys worth learning, sorted. A corpus too small or varied to repeat itself keeps all."""
    is_axis = facets.within(survey.keys, facets.AXES)
    frequent = survey.frequencies >= _fewest_documents(survey.documents, settings)
    repeats = (frequent & facets.within(survey.keys, facets.CONTENT)).any()
    if survey.documents < _FEW_DOCUMENTS or not repeats:
        frequent[:] = True
    terms = survey.keys.filter(frequent & ~is_axis)
    terms = _with_borrowable(terms)[: settings.max_terms]
    return pa.concat_arrays([terms, survey.keys.filter(is_axis)]).sort()


def widened(model: "TopicModel", keys: pa.Array) -> "TopicModel":
    """The model with an empty row for each of these keys that it lacks."""
    keys = _with_borrowable(keys)
    vocabulary = pa.concat_arrays([model.vocabulary, keys.filter(facets.rows_of(keys, model.vocabulary) < 0)])
    order = pc.sort_indices(vocabulary).to_numpy()
    counts = np.zeros((len(vocabulary), model.topic_count), np.float32)
    counts[order < len(model.vocabulary)] = model.counts
    return replace(model, vocabulary=vocabulary.take(order), counts=counts)


def narrowed(model: "TopicModel", learned: pa.Array, keys: pa.Array, frequencies: np.ndarray) -> "TopicModel":
    """A widened model with the keys `learned` before, and those now common enough, up to `max_terms`.

    The `frequencies` of the newly counted `keys` add up over refreshes, so that a rare word is learned in time.
    """
    vocabulary, settings, rare = model.vocabulary, model.settings, dict(model.rare_terms)
    is_axis, stays = facets.within(vocabulary, facets.AXES), facets.rows_of(vocabulary, learned) >= 0
    earlier, seen = np.zeros((2, len(vocabulary)))
    rows = facets.rows_of(pa.array(list(rare), pa.string()), vocabulary)
    earlier[rows[rows >= 0]] = np.fromiter(rare.values(), float)[rows >= 0]
    seen[facets.rows_of(keys, vocabulary)] = frequencies
    uses = np.where(stays, model.counts.sum(axis=1), seen)
    stays |= (seen > 0) & (is_axis | (seen + earlier >= _fewest_documents(model.sizes.sum(), settings)))
    social, auxiliary = facets.twins(vocabulary)
    stays[social] |= stays[auxiliary]
    terms = np.flatnonzero(stays & ~is_axis)
    commonest = np.argsort(-(uses + earlier)[terms].round(2), kind="stable")  # rounded, so ties go by term
    stays[terms[commonest[settings.max_terms :]]] = False
    left = np.flatnonzero(~stays & ~is_axis & (uses > 0))
    for key, count in zip(vocabulary.take(left).to_pylist(), uses[left].round(2).tolist(), strict=True):
        rare[key] = rare.pop(key, 0) + count
    rare = dict(list(rare.items())[-_MOST_RARE_TERMS:])
    return replace(model, vocabulary=vocabulary.filter(stays), counts=model.counts[stays], rare_terms=rare)


def check_size(terms: int, settings: ModelSettings) -> None:
    topics = MOST_AUTO_TOPICS if settings.topics == "auto" else settings.topics
    if terms * topics > MOST_CELLS:
        raise UserError(
            f"Up to {terms:,} terms by {topics:,} topics make a model of {terms * topics * 4 / 1e6:,.0f} MB, and each "
            f"task can hold {MOST_CELLS * 4 / 1e6:,.0f} MB. Lower --topics, or add "
            f"--set model.max_terms={MOST_CELLS // topics}"
        )


def _fewest_documents(documents: float, settings: ModelSettings) -> float:
    return max(settings.min_documents, _RAREST_SHARE * documents)


def _with_borrowable(keys: pa.Array) -> pa.Array:
    """The switch lets a post use any word of a page, so each of those needs a social row too."""
    borrowable = facets.keyed(facets.SOCIAL, facets.terms_of(keys.filter(facets.within(keys, facets.AUXILIARY))))
    return pa.concat_arrays([keys, borrowable]).unique()
