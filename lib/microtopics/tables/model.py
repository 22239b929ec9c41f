"""The topic model, and the labels that it gives."""

from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.distributed.labels import label_posts
from microtopics.distributed.meaning import Meaning
from microtopics.distributed.training import fit_model
from microtopics.distributed.update import update_model
from microtopics.enrichment.surroundings import Surroundings
from microtopics.model.settings import ModelSettings
from microtopics.model.topic_ids import match_topics
from microtopics.model.topic_model import TopicModel
from microtopics.tables.batch import Batch
from microtopics.tables.entities import lost_entities
from microtopics.tables.table import Change, Context, Revision, Table

# A stored model can follow these. The encoder may only have moved: the run checks that its weights are the same.
_CHANGEABLE = ("decay", "encoder", "embedded_posts")


def _build_surroundings(
    context: Context, thread_posts: Revision, url_terms: Revision, pages: Revision, post_entities: Revision
) -> Surroundings:
    return Surroundings(
        thread_posts=thread_posts.rows_if_any,
        url_terms=url_terms.rows_if_any,
        pages=pages.rows_if_any,
        post_entities=post_entities.rows_if_any,
        time_sensitive=context.config.enrichment.time_sensitive,
    )


def _build_model(
    context: Context,
    posts: Revision,
    surroundings: Surroundings,
    first_copies: DataFrame,
    chatter: Change | None,
    meaning: Meaning,
    stored_model: TopicModel | None,
) -> TopicModel:
    settings, count = context.config.model, posts.rows.count()
    surroundings = replace(surroundings, first_copies=first_copies)
    if chatter and settings.hashtag_weight:
        # At an earned weight only the start reads hashtag terms, so no more posts get them than its sample holds.
        step = -(-count // settings.sample_size) if settings.hashtag_weight == "auto" else 1
        surroundings = replace(surroundings, chatter=chatter.rows, chatter_step=step)
    enriched = meaning.added_to(surroundings.enrich(posts.rows))
    model = fit_model(enriched, settings, context.hold, context.progress, context.exchange, meaning.space, count)
    return model if stored_model is None else match_topics(model, stored_model, context.run)


def _update_model(
    context: Context,
    batch: Batch,
    posts: Revision,
    pages: Revision,
    url_terms: Revision,
    post_entities: Revision,
    surroundings: Surroundings,
    first_copies: DataFrame,
    chatter: Change | None,
    meaning: Meaning,
    stored_model: TopicModel,
) -> TopicModel:
    settings, model = context.config.model, stored_model
    if meaning.space is not model.space:
        model = replace(model, space=meaning.space)
    if batch.counts["removed"]:
        model = model.without_terms(_lost_terms(batch, posts, pages, url_terms, post_entities))
    if not batch.counts["posts"]:
        return model
    surroundings = replace(surroundings, first_copies=first_copies)
    if chatter and settings.hashtag_weight not in (0, "auto"):
        surroundings = replace(surroundings, chatter=chatter.rows)
    enriched = meaning.added_to(surroundings.enrich(batch.new))
    return update_model(model, enriched, settings, context.run, context.hold, context.progress, context.exchange)


def _lost_terms(
    batch: Batch, posts: Revision, pages: Revision, url_terms: Revision, post_entities: Revision
) -> list[str]:
    """The words, names and authors that only the removed posts had."""
    own = F.explode(F.array_append("terms", F.col("author")))
    had = batch.removed.select(own).union(lost_entities(batch, post_entities))
    had = had.union(pages.dropped(url_terms.before).select("term"))
    remaining = posts.rows.select(own).union(url_terms.rows.select("term")).union(post_entities.rows.select("entity"))
    return list(had.dropna().subtract(remaining).toArrow().column(0).to_pylist())


def _build_post_topics(
    context: Context, posts: Revision, surroundings: Surroundings, meaning: Meaning, model: TopicModel
) -> DataFrame:
    enriched = meaning.added_to(surroundings.enrich(posts.rows))
    return context.hold(label_posts(model, enriched, exchange=context.exchange))


def _update_post_topics(
    context: Context, batch: Batch, surroundings: Surroundings, meaning: Meaning, model: TopicModel
) -> Change | None:
    if not batch:
        return None
    enriched = meaning.added_to(surroundings.enrich(batch.with_their_threads()))
    rows = label_posts(model, enriched, exchange=context.exchange)
    if batch.members is not None:  # a late reply is read with its thread, whose older posts keep their labels
        rows = rows.join(batch.new, "id", "left_semi")
    return Change(context.hold(rows), batch.stale_ids())


SURROUNDINGS = Table("surroundings", settings=("enrichment.time_sensitive",), build=_build_surroundings)
MODEL = Table(
    "model",
    settings=("model",),
    build=_build_model,
    update=_update_model,
    stage="train",
    activity="Learning topics",
    is_learned=True,
    fixed=tuple(f"model.{name}" for name in ModelSettings.model_fields if name not in _CHANGEABLE),
)
POST_TOPICS = Table(
    "post_topics",
    schemas.POST_TOPICS,
    key=("id",),
    build=_build_post_topics,
    update=_update_post_topics,
    stage="label",
    activity="Labelling posts",
    is_exact=False,
    is_learned=True,
    refers_to=("posts", "topics"),
)
