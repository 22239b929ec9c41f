"""How often, and for how long, each link is shared."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.engine.lookups import having
from microtopics.enrichment.recency import merged_variance, shared_links, url_variance
from microtopics.tables.batch import Batch
from microtopics.tables.merging import Additions, joined, may_wait
from microtopics.tables.table import Change, Context, Revision, Table


def _count_all(context: Context, posts: Revision, pages: Revision) -> Additions:
    return Additions(context.hold(url_variance(shared_links(posts.rows, pages.rows_if_any))))


def _count_new(
    context: Context,
    batch: Batch,
    posts: Revision,
    pages: Revision,
    stored_url_variance: DataFrame | None,
    stored_recent_links: DataFrame | None,
) -> Additions:
    if (
        stored_url_variance is None
        or (batch.counts["removed"] and not batch.removed.where("size(urls) > 0").isEmpty())
        or _is_redirected(joined(stored_url_variance, stored_recent_links), pages)
    ):
        return _count_all(context, posts, pages)
    if not batch.counts["with_links"]:
        return Additions()
    known = having(pages.rows, "url", batch.new.select(F.explode("urls"))) if pages.is_filled else None
    new = context.hold(url_variance(shared_links(batch.new, known)))
    waiting = joined(new, stored_recent_links)
    if may_wait(stored_url_variance, waiting):
        return Additions(waiting=new)
    return Additions(context.hold(merged_variance(stored_url_variance, waiting)))


def _is_redirected(counted: DataFrame, pages: Revision) -> bool:
    """Whether a link that is counted already turns out to end at another address."""
    if pages.change is None:
        return False
    before, after = (
        pages.removed.selectExpr("url", "final_url AS old"),
        pages.added.selectExpr("url", "final_url AS new"),
    )
    moved = before.join(after, "url", "full").where("coalesce(old, url) != coalesce(new, url)")
    return not having(counted, "url", moved.selectExpr("coalesce(old, url)")).isEmpty()


def _update_url_variance(link_counts: Additions | None) -> Change | None:
    return link_counts and link_counts.to_large()


def _update_recent_links(link_counts: Additions | None, stored_recent_links: DataFrame | None) -> Change | None:
    return link_counts and link_counts.to_small(stored_recent_links)


LINK_COUNTS = Table(
    "link_counts", build=_count_all, update=_count_new, when=lambda batch: "links" in batch.kinds, stage="url-variance"
)
URL_VARIANCE = Table(
    "url_variance", schemas.URL_VARIANCE, ("url",), update=_update_url_variance, stage="url-variance", lags=True
)
RECENT_LINKS = Table("recent_links", schemas.URL_VARIANCE, update=_update_recent_links, stage="url-variance")
