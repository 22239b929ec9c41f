"""Keeping topic ids from one model to the next."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from microtopics.model import facets
from microtopics.model.topic_model import TopicModel, profiles

_LEAST_SIMILARITY = 0.5


def match_topics(new: TopicModel, old: TopicModel, run: int) -> TopicModel:
    """The new model with the old ids where topics correspond, and ids never used before elsewhere."""
    rows = facets.rows_of(new.vocabulary, old.vocabulary)
    shared = (rows >= 0) & facets.within(new.vocabulary, facets.CONTENT)
    ours, theirs = (np.flatnonzero(facets.within(m.vocabulary, facets.CONTENT)) for m in (new, old))
    similarity = (
        profiles(new.counts[ours])[shared[ours]].T @ profiles(old.counts[theirs])[np.searchsorted(theirs, rows[shared])]
    )
    similarity[similarity < _LEAST_SIMILARITY] = 0
    heirs, forebears = linear_sum_assignment(similarity, maximize=True)
    alike = similarity[heirs, forebears] > 0
    heirs, forebears = heirs[alike], forebears[alike]
    ids, first_run = np.full(new.topic_count, -1, np.int32), np.full(new.topic_count, run, np.int32)
    ids[heirs], first_run[heirs] = old.topic_ids[forebears], old.first_run[forebears]
    next_id = old.next_id + new.topic_count - len(heirs)
    ids[ids < 0] = np.arange(old.next_id, next_id)
    return replace(new, topic_ids=ids, first_run=first_run, next_id=next_id)
