"""The meaning of posts. No table stores it, so a run embeds only the posts that it cleans, trains on or labels."""

from typing import NamedTuple

from pyspark.sql import DataFrame

from microtopics.distributed.meaning import Meaning, learn_meaning, read_meaning, space_under
from microtopics.engine.frames import Hold
from microtopics.enrichment.surroundings import Surroundings
from microtopics.model.topic_model import TopicModel
from microtopics.tables.batch import Batch
from microtopics.tables.table import Context, Revision, Table
from microtopics.text.settings import TextSettings


class Embedder(NamedTuple):
    """Gives posts their vectors in the model's space."""

    learned: Meaning
    """The space and, if it was learned in this run, the embeddings of all posts."""
    budget: tuple[int, TextSettings] | None = None
    """Past this many posts the space learns to predict vectors. Only a store may change its rule in this way."""

    def embed(self, posts: DataFrame, hold: Hold) -> Meaning:
        if self.learned.embeddings is not None:
            return self.learned
        return read_meaning(self.learned.space, posts, hold, self.budget)


def _build_embedder(context: Context, posts: Revision, pages: Revision, url_terms: Revision) -> Embedder:
    config = context.config
    return Embedder(learn_meaning(_with_pages(posts.rows, pages, url_terms), config.model, config.text, context.hold))


def _infer_embedder(context: Context, stored_model: TopicModel) -> Embedder:
    return Embedder(Meaning(space_under(stored_model.space, context.config.model.encoder)))


def _update_embedder(context: Context, stored_model: TopicModel) -> Embedder:
    budget = context.config.model.embedded_posts, context.config.text
    return _infer_embedder(context, stored_model)._replace(budget=budget)


def _build_meaning(
    context: Context, embedder: Embedder, posts: Revision, pages: Revision, url_terms: Revision
) -> Meaning:
    return embedder.embed(_with_pages(posts.rows, pages, url_terms), context.hold)


def _update_meaning(
    context: Context, embedder: Embedder, batch: Batch, pages: Revision, url_terms: Revision
) -> Meaning:
    if not batch:
        return embedder.learned
    return embedder.embed(_with_pages(batch.with_their_threads(), pages, url_terms, True), context.hold)


def _with_pages(posts: DataFrame, pages: Revision, url_terms: Revision, are_few: bool = False) -> DataFrame:
    return Surroundings(url_terms=url_terms.rows_if_any, pages=pages.rows_if_any, looks_up=are_few).enrich(posts)


EMBEDDER = Table(
    "embedder",
    settings=("model.encoder", "model.embedded_posts", "text"),
    build=_build_embedder,
    update=_update_embedder,
    infer=_infer_embedder,
    stage="embed",
    activity="Embedding posts",
    is_learned=True,
)
MEANING = Table("meaning", build=_build_meaning, update=_update_meaning, stage="embed", activity="Embedding posts")
