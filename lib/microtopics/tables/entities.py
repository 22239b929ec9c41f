"""Named entities: from the input's own columns, from the tagger, and from the user's list of names."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.enrichment.entities.finder import Found, find_entities
from microtopics.tables.batch import Batch
from microtopics.tables.table import Change, Context, Revision, Table


def _build_found(context: Context, posts: Revision, pages: Revision) -> Found:
    return find_entities(posts.rows, pages.rows, context.config.entities, context.hold, None, context.progress)


def _update_found(
    context: Context, batch: Batch, pages: Revision, stored_entity_names: DataFrame | None
) -> Found | None:
    if not (batch or pages.change):
        return None
    settings = context.config.entities
    return find_entities(batch.new, pages.added, settings, context.hold, stored_entity_names, context.progress)


def _infer_found(context: Context, batch: Batch, pages: Revision, stored_entity_names: DataFrame | None) -> Found:
    """Stored names are only matched, so that a label never depends on what the tagger learns from its batch."""
    settings = context.config.entities
    settings = settings if stored_entity_names is None else settings.model_copy(update={"model": None})
    return find_entities(batch.new, pages.added, settings, context.hold, stored_entity_names, context.progress)


def _build_page_entities(context: Context, found: Found | None) -> DataFrame | None:
    return context.hold(found.page_entities) if found else None


def _update_page_entities(context: Context, found: Found | None, pages: Revision) -> Change | None:
    return Change(context.hold(found.page_entities), pages.change.stale) if found and pages.change else None


def _build_post_entities(context: Context, posts: Revision, found: Found | None, page_entities: Revision) -> DataFrame:
    return context.hold(_post_entities(posts.rows, found, posts.rows, page_entities))


def _update_post_entities(
    context: Context, batch: Batch, posts: Revision, found: Found | None, page_entities: Revision
) -> Change | None:
    if not (batch or page_entities.change):
        return None
    linking, stale = batch.new.select("id", "urls"), None
    if batch.counts["removed"]:
        stale = batch.removed.select("id", F.explode(F.array(F.lit("post"), F.lit("page"))).alias("source"))
    if page_entities.change:  # a page may come later than the posts that link to it
        links = posts.rows.select("id", "urls", F.explode("urls").alias("url"))
        linking = linking.union(page_entities.dropped(links).select("id", "urls"))
        of_pages = linking.select("id", F.lit("page").alias("source"))
        stale = of_pages if stale is None else stale.union(of_pages)
    return Change(context.hold(_post_entities(batch.new, found, linking, page_entities)), stale)


def _post_entities(posts: DataFrame, found: Found | None, linking: DataFrame, page_entities: Revision) -> DataFrame:
    """The entities that `posts` name themselves, and those of the pages of the `linking` posts."""
    rows = posts.select("id", F.inline("entities"))
    rows = (rows.union(found.post_entities) if found else rows).withColumn("source", F.lit("post"))
    if page_entities.is_filled:
        links = linking.select("id", F.explode("urls").alias("url")).join(page_entities.rows, "url", "inner")
        rows = rows.union(links.select("id", "type", "entity", F.lit("page")))
    return rows.distinct()


def _build_entity_names(context: Context, found: Found | None) -> DataFrame | None:
    return context.hold(found.names) if found else None


def _update_entity_names(context: Context, batch: Batch, found: Found | None, post_entities: Revision) -> Change | None:
    if found is None:
        return None
    names = found.names
    if batch.counts["removed"]:
        had = post_entities.before.join(batch.removed, "id", "left_semi").select("entity")
        names = names.join(had.subtract(post_entities.rows.select("entity")), "entity", "left_anti")
    return Change(context.hold(names), whole=True)


# With a tagger, these tables depend on the order of arrival: a name that it learns late is not sought in old posts.
FOUND = Table(
    "found",
    settings=("entities",),
    build=_build_found,
    update=_update_found,
    infer=_infer_found,
    when=lambda context: context.config.entities.enabled,
    stage="entities",
    activity="Finding named entities",
)
PAGE_ENTITIES = Table(
    "page_entities",
    schemas.PAGE_ENTITIES,
    key=("url", "type", "entity"),
    build=_build_page_entities,
    update=_update_page_entities,
    infer=_update_page_entities,
    stage="entities",
)
POST_ENTITIES = Table(
    "post_entities",
    schemas.POST_ENTITIES,
    key=("id", "type", "entity", "source"),
    settings=("entities",),
    build=_build_post_entities,
    update=_update_post_entities,
    when=lambda context, batch: "entities" in batch.kinds or context.config.entities.enabled,
    stage="entities",
)
ENTITY_NAMES = Table(
    "entity_names",
    schemas.ENTITY_NAMES,
    key=("spelling", "type", "entity"),
    build=_build_entity_names,
    update=_update_entity_names,
    stage="entities",
    is_exact=False,
)
