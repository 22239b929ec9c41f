"""Keeping topic ids from one model to the next."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from microtopics.model import facets
from microtopics.model.topic_model import TopicModel, profiles

_LEAST_SIMILARITY = 0.5  # a cosine; a lower one keeps more ids, but may give one to a different subject


def match_topics(new: TopicModel, old: TopicModel, run: int, kept: Sequence[int] = ()) -> TopicModel:
    """The new model, in which a topic has the id of the old topic that it matches, or else an id never used.

    No topic gets the id of a `kept` one, which `carried_over` adds.
    """
    rows = facets.rows_of(new.vocabulary, old.vocabulary)
    shared = (rows >= 0) & facets.within(new.vocabulary, facets.CONTENT)
    ours, theirs = (np.flatnonzero(facets.within(m.vocabulary, facets.CONTENT)) for m in (new, old))
    similarity = (
        profiles(new.counts[ours])[shared[ours]].T @ profiles(old.counts[theirs])[np.searchsorted(theirs, rows[shared])]
    )
    similarity[(similarity < _LEAST_SIMILARITY) | np.isin(old.topic_ids, kept)] = 0
    new_columns, old_columns = linear_sum_assignment(similarity, maximize=True)
    alike = similarity[new_columns, old_columns] > 0
    new_columns, old_columns = new_columns[alike], old_columns[alike]
    ids, first_run = np.full(new.topic_count, -1, np.int32), np.full(new.topic_count, run, np.int32)
    ids[new_columns], first_run[new_columns] = old.topic_ids[old_columns], old.first_run[old_columns]
    next_id = old.next_id + new.topic_count - len(new_columns)
    ids[ids < 0] = np.arange(old.next_id, next_id)
    names = {key: old.metadata[key] for key in ("names", "written_names") if key in old.metadata}  # they go by id
    new = replace(new, metadata=new.metadata | names)
    themes = old.themes._replace(asked=None)
    return replace(new, topic_ids=ids, first_run=first_run, next_id=next_id, themes=themes, edits=old.edits)
