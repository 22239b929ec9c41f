"""Rows of POST_TOPICS, as the edits change them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from microtopics.model import edits
from microtopics.model.labels import NEXT_TOPICS
from microtopics.model.topic_model import TopicModel

# A seed's word, as written, multiplies its topic's odds. Its stem may tell little: "housing" has that of "House".
_SEED_ODDS = 4


class Editor(NamedTuple):
    """All that a partition needs of the edits. The first three arrays are indexed by id, and -1 stands for none."""

    owners: np.ndarray
    is_shown: np.ndarray
    reasons: pa.Array
    topic_ids: np.ndarray

    @staticmethod
    def of(model: TopicModel) -> "Editor":
        ids = np.append(np.arange(model.next_id), -1)
        owners, dropped = ids.copy(), edits.dropped(model.edits)
        owners[model.topic_ids] = model.owners
        reasons = pa.array([edits.dropped_reason(id_) if id_ in dropped else None for id_ in ids.tolist()], pa.string())
        return Editor(owners, np.isin(ids, model.topic_ids[model.is_shown]), reasons, model.topic_ids)

    def edited(self, rows: pa.Table) -> pa.Table:
        """The labels with no topics but those that are shown.

        A column `seeded` lists the topics whose seed's words a post has, and `former` is made its first runner-up.
        """
        topics = np.column_stack([rows["topic"].fill_null(-1).to_numpy(), _padded(rows["next_topics"], -1)])
        odds = np.column_stack([rows["probability"].fill_null(0).to_numpy(), _padded(rows["next_probabilities"], 0)])
        if "vector" in rows.column_names:
            vectors = _with_seeds(rows, self.topic_ids[None], _padded(rows["vector"], 0))
            shown = self.topic_ids[self.is_shown[self.topic_ids]]
            summed = vectors @ (self.owners[self.topic_ids][:, None] == shown)
            rows = _with_columns(rows, vector=_lists(summed, np.ones_like(summed, bool)))
        if "seeded" in rows.column_names:
            odds = _with_seeds(rows, topics, odds)
            order = np.argsort(-odds, axis=1, kind="stable")
            topics, odds = np.take_along_axis(topics, order, 1), np.take_along_axis(odds, order, 1)
        topics = self.owners[topics]
        if "former" in rows.column_names:
            topics, odds = np.insert(topics, 1, rows["former"].to_numpy(), axis=1), np.insert(odds, 1, 0, axis=1)
        for place in range(1, topics.shape[1]):
            for earlier in range(place):
                same = topics[:, earlier] == topics[:, place]
                odds[same, earlier] += odds[same, place]
                topics[same, place], odds[same, place] = -1, 0
        reasons = self.reasons.take(topics[:, 0] % len(self.reasons))
        fits = pc.and_(rows["fits"], reasons.is_null())
        rows = _with_columns(rows, fits=fits, reason=pc.coalesce(reasons, rows["reason"].cast(pa.string())))
        return _ranked(rows, np.where(self.is_shown[topics], topics, -1), odds.clip(max=1))

    def held(self, rows: pa.Table) -> pa.Table:
        """Each post goes to the best of the columns that `among` lists, by its `vector`."""
        vectors, among = _padded(rows["vector"], 0), _padded(rows["among"], -1)
        is_allowed = np.zeros((len(rows), len(self.owners)), bool)
        np.put_along_axis(is_allowed, among, True, axis=1)
        keys = vectors.copy()
        keys[np.arange(len(rows)), np.where(is_allowed[:, self.topic_ids], vectors, vectors - 2).argmax(axis=1)] = 2
        order = np.argsort(-keys, axis=1, kind="stable")[:, : NEXT_TOPICS + 1]
        topics = np.where(rows["topic"].is_valid().to_numpy()[:, None], self.topic_ids[order], -1)
        return _ranked(rows.drop_columns("vector"), topics, np.take_along_axis(vectors, order, 1))


def _with_seeds(rows: pa.Table, topics: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    if "seeded" not in rows.column_names:
        return probabilities
    is_seeded = (topics[:, :, None] == _padded(rows["seeded"], -2)[:, None, :]).any(axis=2)
    gains = (_SEED_ODDS - 1) * probabilities * is_seeded
    return (probabilities + gains) / (1 + gains.sum(axis=1, keepdims=True))


def _ranked(rows: pa.Table, topics: np.ndarray, probabilities: np.ndarray) -> pa.Table:
    """The rows with these topics, of which the first is a post's own."""
    has_none = topics[:, 0] < 0
    is_next = (topics[:, 1:] >= 0) & ~has_none[:, None]
    is_next &= is_next.cumsum(axis=1) <= NEXT_TOPICS
    return _with_columns(
        rows,
        topic=pa.array(topics[:, 0], pa.int32(), mask=has_none),
        probability=pa.array(probabilities[:, 0], mask=has_none),
        next_topics=_lists(topics[:, 1:].astype(np.int32), is_next),
        next_probabilities=_lists(probabilities[:, 1:], is_next),
    )


def _with_columns(rows: pa.Table, **columns: pa.Array) -> pa.Table:
    return pa.table({name: columns.get(name, rows[name]) for name in rows.column_names})


def _padded(column: pa.ChunkedArray, filler: int) -> np.ndarray:
    """Lists as the rows of a matrix."""
    lists = column.combine_chunks()
    lengths, values = pc.list_value_length(lists).fill_null(0).to_numpy(), lists.flatten().to_numpy()
    matrix = np.full((len(lists), lengths.max(initial=0)), filler, values.dtype)
    matrix[np.arange(matrix.shape[1]) < lengths[:, None]] = values
    return matrix


def _lists(values: np.ndarray, is_kept: np.ndarray) -> pa.Array:
    return pa.ListArray.from_arrays(np.append(0, is_kept.sum(axis=1).cumsum()).astype(np.int32), values[is_kept])
