"""A model that was trained on a narrow corpus, such as one event, and that refreshes have widened since."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from microtopics.model import facets
from microtopics.model.catalogue import FACETS
from microtopics.model.edits import Edit
from microtopics.model.likeness import join_topics
from microtopics.model.topic_model import TopicModel

FOUND = "found_topics"  # in the model's metadata: the ids of the topics that refreshes have made since training
MERGED = "merged_topics"  # there too: the topics that a refresh last merged, each with its heir
_SMOOTHING = 5  # pseudo-counts that shrink a topic's days to the corpus's


def is_outgrown(model: TopicModel) -> bool:
    """Whether most documents are in topics that training never saw."""
    return bool(model.sizes[np.isin(model.topic_ids, model.metadata.get(FOUND, []))].sum() > model.sizes.sum() / 2)


def with_time_earned(model: TopicModel) -> TopicModel:
    """Days tell nothing within one event, and much among several."""
    if not model.settings.earn_weights:
        return model
    spans = {letter: rows for letter, rows in facets.spans(model.vocabulary).items() if letter in facets.TIME}
    earned = {letter: _weight(letter, model.counts[rows]) for letter, rows in spans.items()}
    return replace(model, weights=model.weights | earned)


def without_repeats(model: TopicModel, pinned: Collection[int]) -> tuple[TopicModel, dict[int, int]]:
    """Merges the topics that are one subject in the wider corpus. Also gives the id that each lost one has joined."""
    if any(edit.kind != "name" for edit in model.edits):  # the user has arranged the topics, and may undo that
        return model, {}
    ids = model.topic_ids
    may_go = (np.isin(ids, model.metadata[FOUND]) | (model.settings.topics == "auto")) & ~np.isin(ids, list(pinned))
    ends = join_topics(model.vocabulary, model.counts, model.sizes, may_go)
    if not (heirs := {old: new for old, new in zip(ids.tolist(), ids[ends].tolist(), strict=True) if old != new}):
        return model, {}
    merged = as_if_merged(model, heirs).shown()
    return replace(merged, edits=model.edits, metadata=model.metadata | {MERGED: list(heirs.items())}), heirs


def as_if_merged(model: TopicModel, heirs: Mapping[int, int]) -> TopicModel:
    """The model with no edits but a merge of each topic into its heir."""
    return replace(model, edits=tuple(Edit(number=0, kind="merge", topics=pair[::-1]) for pair in heirs.items()))


def _weight(letter: str, counts: np.ndarray) -> float:
    """As in training, but from the topics' counts: the share of entropy that they explain, with each use left out."""
    facet, total = FACETS[letter], max(counts.sum(dtype=np.float64), 1)
    overall = (counts.sum(axis=1, keepdims=True) - 1).clip(0.3) / total
    in_topic = ((counts - 1).clip(0) + _SMOOTHING * overall) / ((counts.sum(axis=0) - 1).clip(0) + _SMOOTHING)
    gain, entropy = ((counts * np.log(each)).sum() / total for each in (in_topic / overall, 1 / overall))
    explained = max(gain, 0) / max(entropy, 0.5)
    return round(float(min((explained / facet.full_weight_at) ** 2, facet.max_weight)), 3)
