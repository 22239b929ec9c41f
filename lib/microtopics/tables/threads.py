"""Reply threads: which replies belong to them, and their own topics."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.distributed.meaning import Meaning, read_meaning
from microtopics.enrichment.repeats import first_copies
from microtopics.enrichment.surroundings import Surroundings
from microtopics.model.edits import EditRequest
from microtopics.model.topic_model import TopicModel
from microtopics.tables.batch import Batch
from microtopics.tables.meaning import Embedder
from microtopics.tables.table import Change, Context, Revision, Table
from microtopics.threads.cleaning import SAMPLE_POSTS, clean_threads
from microtopics.threads.detection import Threads, meaning_weight
from microtopics.threads.forest import link_threads
from microtopics.threads.settings import ThreadSettings

_CLEANING = ("clean", "similarity", "reply_bonus", "author_bonus", "hour_bonus", "least_relevance")
_LATEST_POSTS = 3 * SAMPLE_POSTS  # since many posts are in no thread


def _build_thread_posts(
    context: Context, batch: Batch, posts: Revision, meaning: Meaning, stored_thread_posts: DataFrame | None
) -> DataFrame | None:
    members = _all_members(batch, posts, stored_thread_posts)
    if stored_thread_posts is None and context.run > 1:  # someone has dropped the table
        members = posts.rows.join(link_threads(posts.rows, context.hold), "id", "left_semi")
    if members is None:
        return None
    cleaned = clean_threads(meaning.added_to(members), context.config.threads, context.hold, None, meaning.space)
    return context.hold(cleaned)


def _update_thread_posts(
    context: Context,
    batch: Batch,
    posts: Revision,
    meaning: Meaning,
    stored_thread_posts: DataFrame | None,
    stored_topic_counts: DataFrame | None,
) -> Change | None:
    """Cleans the threads that changed, by statistics from a sample of the latest threads."""
    if batch.members is None:
        return None

    def embed(sample: DataFrame) -> DataFrame:
        return read_meaning(meaning.space, sample, context.hold).added_to(sample)

    members, corpus = meaning.added_to(batch.members), _all_members(batch, posts, stored_thread_posts)
    if corpus is not None and stored_topic_counts is not None and (since := _first_of_latest_days(stored_topic_counts)):
        is_late = F.coalesce(F.col("day") >= since, F.lit(True))
        corpus = context.hold(corpus.where(is_late).unionByName(batch.members.where(~is_late)))
    cleaned = clean_threads(members, context.config.threads, context.hold, corpus, meaning.space, embed)
    return Change(context.hold(cleaned), batch.stale_ids(batch.former_members))


def _first_of_latest_days(topic_counts: DataFrame) -> date | None:
    """From this day on there are enough posts for the sample. None if it takes them all."""
    posts = 0
    for day, count in topic_counts.dropna(subset="day").groupBy("day").sum("posts").orderBy(F.desc("day")).collect():
        if (posts := posts + count) >= _LATEST_POSTS:
            return day
    return None


def _all_members(batch: Batch, posts: Revision, stored: DataFrame | None) -> DataFrame | None:
    """Every post that is in a thread after this run."""
    if stored is None:
        return batch.members
    ids = stored.select("id")
    if batch.members is not None and (stale := batch.stale_ids(batch.former_members)) is not None:
        ids = ids.join(stale, "id", "left_anti").union(batch.members.select("id"))
    return posts.rows.join(ids, "id", "left_semi")


def _build_thread_topics(
    context: Context,
    thread_request: Mapping[str, Any],
    posts: Revision,
    surroundings: Surroundings,
    embedder: Embedder,
    model: TopicModel,
    edit: EditRequest | None,
    stored_thread_topics: DataFrame | None,
) -> DataFrame | None:
    if edit:  # They have a numbering of their own, which no edit concerns.
        return stored_thread_topics
    count, seed = thread_request.get("topics", "auto"), thread_request.get("seed", context.config.model.seed)
    enriched = replace(surroundings, first_copies=context.hold(first_copies(posts.rows))).enrich(posts.rows)
    if meaning_weight(model):
        meaning = embedder.embed(enriched, context.hold)
        enriched, model = meaning.added_to(enriched), replace(model, space=meaning.space)
    threads = Threads.of(enriched, context.hold, model, context.exchange)
    count = int(model.is_shown.sum()) if count == "auto" else count
    return threads.topics(count, seed, context.config.threads, context.progress)


THREAD_POSTS = Table(
    "thread_posts",
    schemas.THREAD_POSTS,
    key=("id",),
    settings=tuple(f"threads.{name}" for name in _CLEANING),
    build=_build_thread_posts,
    update=_update_thread_posts,
    when=lambda batch: "threads" in batch.kinds,
    stage="clean-threads",
    activity="Cleaning threads",
    is_exact=False,  # threads that no new post touches keep their scores
)
THREAD_TOPICS = Table(
    "thread_topics",
    schemas.THREAD_TOPICS,
    key=("thread_id",),
    settings=("model.seed", *(f"threads.{name}" for name in ThreadSettings.model_fields if name not in _CLEANING)),
    build=_build_thread_topics,
    when=lambda thread_request: thread_request is not None,
    stage="thread-topics",
    activity="Finding the topics of threads",
    is_exact=False,
    refers_to=("posts",),
)
