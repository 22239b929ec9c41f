"""Which terms a model holds."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from microtopics.errors import UserError
from microtopics.model import facets
from microtopics.model.settings import MOST_AUTO_TOPICS, ModelSettings

if TYPE_CHECKING:  # a run checks a model's size before it loads the kernels
    from microtopics.model.documents import Documents

MOST_CELLS = 100_000_000  # of terms x topics: 400 MB in float32, which every task holds
_FEW_DOCUMENTS = 100  # a smaller corpus repeats too few words to do without the rare ones
_RAREST_SHARE = 5e-6  # one document in 200,000; in a large corpus even typing errors reach `min_documents`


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


def choose_vocabulary(survey: Survey, settings: ModelSettings, keep_rare: bool = True) -> pa.Array:
    """The keys worth learning, sorted. With `keep_rare`, a corpus too small or varied to repeat itself keeps all."""
    is_axis = facets.within(survey.keys, facets.AXES)
    frequent = survey.frequencies >= max(settings.min_documents, _RAREST_SHARE * survey.documents)
    repeats = (frequent & facets.within(survey.keys, facets.CONTENT)).any()
    if keep_rare and (survey.documents < _FEW_DOCUMENTS or not repeats):
        frequent[:] = True
    terms = survey.keys.filter(frequent & ~is_axis)
    # The switch lets a post use any word of a page, so each of those needs a social row too.
    borrowable = facets.keyed(facets.SOCIAL, facets.terms_of(terms.filter(facets.within(terms, facets.AUXILIARY))))
    terms = pa.concat_arrays([terms, borrowable]).unique()[: settings.max_terms]
    return pa.concat_arrays([terms, survey.keys.filter(is_axis)]).sort()


def check_size(terms: int, settings: ModelSettings) -> None:
    topics = MOST_AUTO_TOPICS if settings.topics == "auto" else settings.topics
    if terms * topics > MOST_CELLS:
        raise UserError(
            f"Up to {terms:,} terms by {topics:,} topics make a model of {terms * topics * 4 / 1e6:,.0f} MB, and each "
            f"task can hold {MOST_CELLS * 4 / 1e6:,.0f} MB. Lower --topics, or add "
            f"--set model.max_terms={MOST_CELLS // topics}"
        )
