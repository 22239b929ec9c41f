"""Carrying out one edit, or undoing one: the model and the labels that it leaves."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics.distributed.edits import id_list
from microtopics.distributed.update import sample_labelled
from microtopics.errors import UserError
from microtopics.model import edited_topics, edits
from microtopics.model.edits import Edit, EditRequest, Names
from microtopics.model.global_step import blend
from microtopics.model.topic_model import TopicModel
from microtopics.tables.relabelling import Stored, topic_among, waiting_in
from microtopics.tables.removal import counted
from microtopics.tables.seeding import seeded
from microtopics.tables.table import Change
from microtopics.text.analyzer import analyzer_for
from microtopics.text.queries import terms_of_words


class Editing(NamedTuple):
    model: TopicModel
    labels: Change | None
    names: Names
    """Those that this run gives or takes."""
    edit: Edit | None = None
    """None for an undo."""
    undone: Edit | None = None


class Naming(NamedTuple):
    """By "topic 3" or "theme 0", for all that are shown."""

    shown: dict[str, str]
    given: Names
    """The user's own name, or None."""


def carry_out(request: EditRequest, stored: Stored, model: TopicModel, naming: Naming) -> Editing:
    if request.kind == "undo":
        return _undo(_undoable(model, request.number), stored, model, naming)
    _check_shown([*(f"topic {topic}" for topic in request.topics), *request.names], model, naming)
    # An edit may hide these topics and their themes. Their names then come back when it is undone.
    touched = [key for topic in request.topics for key in (f"topic {topic}", f"theme {model.theme_of[topic]}")]
    former = {key: naming.given.get(key) for key in [*touched, *request.names]}
    edit = Edit(
        number=stored.context.run, kind=request.kind, topics=request.topics, names=request.names, former_names=former
    )
    if request.kind == "split":
        return _split(edit, request.parts, stored, model)
    if request.kind == "seed":
        return _seed(edit, request, stored, model)
    if request.kind == "move":
        edit, model = _with_theme(edit, request, model, naming)
    model = replace(model, edits=(*model.edits, edit))
    if not model.is_shown.any():
        raise UserError("This would drop every topic. Leave one at least.")
    gone = {"merge": edit.topics[1:], "drop": edit.topics}.get(edit.kind)
    return Editing(model, stored.change(model, gone) if gone else None, edit.names, edit)


def _check_shown(keys: Iterable[str], model: TopicModel, naming: Naming) -> None:
    for key in (key for key in keys if key not in naming.shown):
        hiding = [edit for edit in model.edits if edit.kind in ("merge", "split", "drop")]
        ends = [edit for edit in hiding if key in (f"topic {topic}" for topic in edit.topics)]
        cause = f": edit {ends[-1].number} {ends[-1].description}" if ends else ""
        raise UserError(f"There is no {key}{cause}. microtopics topics lists them.")


def _with_theme(edit: Edit, request: EditRequest, model: TopicModel, naming: Naming) -> tuple[Edit, TopicModel]:
    """A name that no theme has makes a new one."""
    named = [key for key, name in naming.shown.items() if name.casefold() == request.name.casefold()]
    theme = next(iter(edits.numbered("theme", dict.fromkeys(named))), request.number)
    if theme is not None:
        _check_shown([f"theme {theme}"], model, naming)
        return edit.model_copy(update={"theme": theme}), model
    theme = model.themes.next_id
    edit = edit.model_copy(update={"theme": theme, "names": {f"theme {theme}": request.name}})
    return edit, replace(model, themes=model.themes._replace(next_id=theme + 1))


def _split(edit: Edit, count: int, stored: Stored, model: TopicModel) -> Editing:
    (topic,), labels = edit.topics, stored.labels.where(F.col("topic") == edit.topics[0])
    enriched = stored.read_labelled(labels)
    labelled = sample_labelled(model, enriched, counted(labels, waiting_in(stored.recent)))
    divided, pieces = edited_topics.split(
        model, topic, labelled.by_topic[topic] if labelled else None, count, edit.number
    )
    parts = tuple(sorted({piece.part for piece in pieces}))
    edit = edit.model_copy(update={"new_topics": parts, "pieces": tuple(pieces)})
    themes = model.themes._replace(of_topic=model.themes.of_topic | dict.fromkeys(parts, model.theme_of[topic]))
    divided = replace(divided, edits=(*model.edits, edit), themes=themes)
    rows = stored.relabelled(divided, enriched, labels.withColumn("among", id_list(piece.column for piece in pieces)))
    return Editing(divided, stored.change(divided, [topic], rows), {}, edit)


def _seed(edit: Edit, request: EditRequest, stored: Stored, model: TopicModel) -> Editing:
    if earlier := edits.seed_named(model.edits, request.name):
        raise UserError(f"Edit {earlier.number} is a seed of that name. Undo it first, or choose another name.")
    analyzer = analyzer_for(stored.context.config.text)
    terms = tuple(terms_of_words(word, analyzer, stored.spellings) for word in request.words)
    for word in (word for word, found in zip(request.words, terms, strict=True) if not found):
        raise UserError(
            f"The seed's {word!r} has only stop words, numbers or signs, which no store keeps. Leave it out."
        )
    topic = model.next_id
    made = {"new_topics": (topic,), "words": request.words, "terms": terms, "names": {f"topic {topic}": request.name}}
    edit = edit.model_copy(update=made)
    model, rows = seeded(stored, model, edit)
    return Editing(model, stored.change(model, (), rows), edit.names, edit)


def _undoable(model: TopicModel, number: int | None) -> Edit:
    edit = next((edit for edit in reversed(model.edits) if number in (None, edit.number)), None)
    if edit is None:
        raise UserError(f"There is no edit {number or 'to undo'}. microtopics edits lists them.")
    for later in reversed(edits.dependants(model.edits, edit)):
        raise UserError(f"Edit {later.number} builds on edit {edit.number}: it {later.description}. Undo it first.")
    return edit


def _undo(edit: Edit, stored: Stored, before: TopicModel, naming: Naming) -> Editing:
    left, names = edits.without(before.edits, edit, naming.given)
    model = replace(before, edits=left)
    if edit.kind in ("move", "name"):
        return Editing(model, None, names, undone=edit)
    # The topics in which the edit's posts are now, and the columns to which they may go back.
    now = edit.new_topics or set(before.owners[np.isin(before.topic_ids, edit.topics)].tolist())
    labels = stored.context.hold(stored.labels.withColumn("topic", topic_among(now)).dropna(subset="topic"))
    enriched = stored.read_labelled(labels)
    if edit.kind == "seed":
        model, labels = _unseeded(edit, stored, model, enriched, labels)
    elif edit.kind == "split":
        model = edited_topics.rejoined(model, edit.pieces)
        labels = labels.withColumn("among", id_list({piece.parent for piece in edit.pieces}))
    else:
        own = (
            F.when(F.col("topic") == topic, id_list(before.topic_ids[before.owners == topic].tolist())) for topic in now
        )
        labels = labels.withColumn("among", F.coalesce(*own))
    if not model.is_shown.any():
        raise UserError("This would leave no topic. Undo a drop first.")
    change = stored.change(model, edit.new_topics, stored.relabelled(model, enriched, labels))
    return Editing(model, change, names, undone=edit)


def _unseeded(
    seed: Edit, stored: Stored, before: TopicModel, enriched: DataFrame, labels: DataFrame
) -> tuple[TopicModel, DataFrame]:
    """The model with the seed's counts given back, and its labels with the columns that each may go `among`."""
    model = before.columns(before.topic_ids != seed.new_topics[0])
    waiting = stored.recent.where(f"topic IS NULL OR run = {seed.number}").select("id", F.lit(True).alias("waits"))
    labels, every = labels.join(waiting, "id", "left"), id_list(model.topic_ids.tolist())
    # No label names a dropped topic as a runner-up, so any that was dropped since may be the origin.
    dropped = edits.dropped([edit for edit in model.edits if edit.number > seed.number])
    origins = F.concat(F.slice("next_topics", 1, 1), id_list(model.topic_ids[np.isin(model.owners, dropped)].tolist()))
    has_origin = F.try_element_at("next_topics", F.lit(1)).isNotNull() & F.col("waits").isNull()
    labels = labels.withColumn("among", F.when(has_origin, origins).otherwise(every))
    columns = stored.relabelled(replace(model, edits=()), enriched, labels.where("waits IS NULL"))
    columns = stored.context.hold(columns.select("id", "topic"))
    if back := sample_labelled(model, enriched, columns):
        model = blend(model, back.statistics(model.vocabulary, model.topic_ids), 1, 1)
    labels = labels.drop("topic").join(columns, "id", "left")
    labels = labels.withColumn("among", F.when(F.col("topic").isNull(), every).otherwise(F.array("topic")))
    return edited_topics.without_emptied_terms(model, before), labels
