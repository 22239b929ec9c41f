"""The stage that fills the entity facets: from the input's own columns, and from the tagger."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics.enrichment.entities.finder import find_entities
from microtopics.run.work import Work


def name_entities(work: Work) -> None:
    draft, everything = work.draft, "entities" in work.redo
    if not (everything or work.posts_changed or work.new_pages is not None):
        return
    posts = draft.read("posts") if everything else work.new
    rows = given_entities(posts)
    stale = work.removed.select("id", F.explode(F.array(F.lit("post"), F.lit("page"))).alias("source"))
    has_stale = bool(work.counts["removed"])
    if work.config.entities.enabled:
        rows = rows.union(_tagged(work, posts, everything))
        linking = posts.select("id", "urls")
        if work.new_pages is not None and not everything:  # a page may come later than the posts that link to it
            links = draft.read("posts").select("id", "urls", F.explode("urls").alias("url"))
            linking = linking.union(links.join(work.new_pages, "url", "left_semi").select("id", "urls"))
            stale, has_stale = stale.union(linking.select("id", F.lit("page"))), True
        rows = rows.union(linked_entities(linking, draft.read("page_entities")))
    if "entities" not in work.holds:
        return
    if everything:
        draft.replace("post_entities", work.hold(rows.distinct()))
    else:
        draft.update("post_entities", work.hold(rows.distinct()), stale if has_stale else None)
    if work.counts["removed"] and work.config.entities.model:
        draft.replace("entity_names", draft.read("entity_names").join(lost_entities(work), "entity", "left_anti"))


def given_entities(posts: DataFrame) -> DataFrame:
    """POST_ENTITIES from the input's own columns and annotations."""
    return posts.select("id", F.inline("entities")).withColumn("source", F.lit("post"))


def linked_entities(posts: DataFrame, page_entities: DataFrame) -> DataFrame:
    links = posts.select("id", F.explode("urls").alias("url"))
    return links.join(page_entities, "url", "inner").select("id", "type", "entity", F.lit("page").alias("source"))


def lost_entities(work: Work) -> DataFrame:
    """Each `entity` that only the removed posts had."""
    had = work.draft.stored("post_entities").join(work.removed, "id", "left_semi")
    return had.select("entity").subtract(work.draft.read("post_entities").select("entity"))


def _tagged(work: Work, posts: DataFrame, everything: bool) -> DataFrame:
    """The posts' entities. Those of pages, and the names learned, go to their own tables."""
    draft = work.draft
    pages = draft.read("pages") if everything else work.new_pages
    known = None if everything or draft.is_first else draft.stored("entity_names")
    to_tag = draft.stored("pages").limit(0) if pages is None else pages
    found = find_entities(posts, to_tag, work.config.entities, work.hold, known, work.progress)
    work.holds.add("entities")
    work.notes["entities"] = found.summary
    draft.replace("entity_names", work.hold(found.names))
    if everything:
        draft.replace("page_entities", work.hold(found.page_entities))
    elif pages is not None:
        draft.update("page_entities", work.hold(found.page_entities), work.stale_pages)
    return found.post_entities.withColumn("source", F.lit("post"))
