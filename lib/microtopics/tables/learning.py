"""What the model learns from the posts that come and go, and the recent posts that it keeps in view."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.distributed.edits import id_list
from microtopics.distributed.meaning import Meaning
from microtopics.distributed.update import RECENT_POSTS, collected, sample_labelled, update_model
from microtopics.engine.lookups import among, having
from microtopics.enrichment.repeats import first_copies
from microtopics.enrichment.surroundings import Surroundings
from microtopics.meaning.texts import FEWEST_OWN_TERMS
from microtopics.model.topic_model import TopicModel
from microtopics.tables.batch import Batch
from microtopics.tables.editing import Editing
from microtopics.tables.relabelling import waiting_in
from microtopics.tables.removal import counted, recounted, without_counts, without_lost_terms
from microtopics.tables.table import Change, Context, Revision, Table
from microtopics.tables.topics import given_names


class Learning(NamedTuple):
    model: TopicModel
    recent: pa.Table | None = None
    labels: pa.Table | None = None
    """Of the new posts, unless they are too many for the driver."""
    relabelled: pa.Table | None = None
    merged: dict[int, int] | None = None


def _learn(
    context: Context,
    batch: Batch,
    posts: Revision,
    pages: Revision,
    url_terms: Revision,
    post_entities: Revision,
    thread_posts: Revision,
    surroundings: Surroundings,
    first_copies: DataFrame,
    chatter: Change | None,
    meaning: Meaning,
    stored_model: TopicModel,
    stored_topics: DataFrame,
    stored_deletions: DataFrame | None,
    stored_recent_posts: DataFrame | None,
) -> Learning | None:
    settings, model = context.config.model, stored_model
    if not batch:
        return None if meaning.space is model.space else Learning(replace(model, space=meaning.space))
    surroundings = replace(surroundings, first_copies=first_copies)
    waiting = waiting_in(stored_recent_posts)
    if batch.is_outside:
        waiting = None if waiting is None else waiting.join(batch.removed, "id", "left_anti")
        model = recounted(context, model, surroundings.enrich(counted(posts.rows, waiting)))
    elif batch.counts["removed"]:
        before = Surroundings(None, thread_posts.before, url_terms.before, pages.before, None, post_entities.before)
        model = without_counts(context, model, batch, posts, first_copies, before, stored_topics, waiting)
    model = replace(model, space=meaning.space, settings=settings)
    recent = None if stored_recent_posts is None else stored_recent_posts.where(~_founds_seed(model)).toArrow()
    if batch.is_outside or batch.counts["removed"]:
        model = without_lost_terms(model, posts.rows, url_terms.rows, post_entities.rows)
        recent = recent and _read_again(context, model, recent, posts.rows, batch.removed, surroundings)
    if batch.is_outside or not batch.counts["posts"]:
        return Learning(model, recent)

    if chatter and settings.hashtag_weight not in (0, "auto"):
        surroundings = replace(surroundings, chatter=chatter.rows)
    enriched = meaning.added_to(surroundings.enrich(batch.with_their_threads()))
    if batch.members is None:
        enriched = enriched.withColumn("is_new", F.lit(True))
    else:
        enriched = enriched.join(batch.new.select("id", F.lit(True).alias("is_new")), "id", "left").fillna(
            {"is_new": False}
        )
    returning = None
    if stored_deletions is not None:
        returning = sample_labelled(model, enriched.where("is_new"), having(stored_deletions, "id", batch.new))

    named = partial(given_names, stored_topics)
    context.progress("Looking for new topics", 0.3)
    done, is_whole = update_model(
        model, enriched, recent, context.run, context.hold, context.exchange, returning, named
    )
    return Learning(done.model, done.recent, done.labels if is_whole else None, done.relabelled, done.merged)


def _read_again(
    context: Context, model: TopicModel, recent: pa.Table, posts: DataFrame, removed: DataFrame, around: Surroundings
) -> pa.Table:
    """The recent posts that stay. A removed one may have been their original, or have given them a page or a name."""
    left = context.hold(among(posts, "id", recent["id"].combine_chunks()).join(removed, "id", "left_anti"))
    copies = first_copies(having(posts.select("id", "created_at", "fingerprint"), "fingerprint", left))
    fresh = collected(model, replace(around, first_copies=copies).enrich(left))
    former = recent.take(pc.index_in(fresh["id"], recent["id"]))
    # A post with few words was embedded with the beginning of its page.
    pages = (pc.binary_join(rows["page_terms"], " ") for rows in (fresh, former))
    is_outdated = pc.and_(pc.not_equal(*pages), pc.less(pc.list_value_length(fresh["terms"]), FEWEST_OWN_TERMS))
    fresh = fresh.drop_columns("embedding").append_column(
        "embedding", pc.if_else(is_outdated, None, former["embedding"])
    )
    return fresh.append_column("topic", former["topic"]).append_column("run", former["run"])


def _after_training(model: TopicModel) -> None:
    """A fresh model has counted every post, so none is recent."""


def _founds_seed(model: TopicModel) -> Column:
    """Whether a post waited until a seed took it. It stays for an undo, but no story may take it from the seed."""
    return F.array_contains(id_list(edit.number for edit in model.edits if edit.kind == "seed"), F.col("run"))


def _after_edit(editing: Editing, recent: DataFrame) -> DataFrame | None:
    """A post that is counted leaves if the edit has moved its counts. Merged and dropped topics keep theirs."""
    edit = editing.edit or editing.undone
    if edit is None or editing.labels is None or edit.kind not in ("seed", "split"):
        return None
    if edit.kind == "seed" and editing.undone:
        recent = recent.withColumn("topic", F.when(F.col("run") != edit.number, F.col("topic")))
    elif edit.kind == "seed":
        won = editing.labels.rows.select("id")
        founders = recent.where("topic IS NULL").join(won, "id", "left_semi")
        founders = founders.withColumns({"topic": F.lit(edit.new_topics[0]), "run": F.lit(edit.number)})
        recent = recent.join(won, "id", "left_anti").unionByName(founders)
    topic = F.col("topic")
    return recent.where(topic.isNull() | topic.isin(editing.model.topic_ids.tolist()) | _founds_seed(editing.model))


def _update_recent_posts(
    context: Context, learning: Learning | None, editing: Editing | None, stored_recent_posts: DataFrame | None
) -> Change | None:
    if editing and stored_recent_posts is not None and (left := _after_edit(editing, stored_recent_posts)) is not None:
        return Change(context.hold(left.coalesce(1)), whole=True)
    if learning is None or learning.recent is None:
        return None
    rows = schemas.from_arrow(context.spark, learning.recent).coalesce(1)
    return Change(rows, whole=True, counts={"waiting": learning.recent["topic"].null_count})


LEARNING = Table(
    "learning", settings=("model",), update=_learn, stage="train", activity="Learning topics", is_learned=True
)
RECENT = Table(
    "recent_posts", RECENT_POSTS, ("id",), build=_after_training, update=_update_recent_posts, is_exact=False
)
