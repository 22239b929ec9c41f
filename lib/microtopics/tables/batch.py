"""What a run's input does to the stored posts. The graph of tables starts from this."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.engine.frames import Hold
from microtopics.engine.lookups import having
from microtopics.enrichment.analysis import analyse_posts
from microtopics.errors import UserError
from microtopics.ingest.reconciliation import settle
from microtopics.tables.table import Change, Context
from microtopics.threads.forest import link_threads, relinked

_KINDS = {
    "hashtags": "size(hashtags) > 0",
    "links": "size(urls) > 0",
    "cards": "size(cards) > 0",
    "entities": "size(entities) > 0",
    "vectors": "vector IS NOT NULL",
    "threads": "parent_id IS NOT NULL OR conversation_id IS NOT NULL",
}
_COVERAGE = ("count(created_at) AS with_time", "count(author) AS with_author", "count(parent_id) AS with_parent")


@dataclass(frozen=True)
class Batch:
    new: DataFrame
    """The posts that are new or edited."""
    removed: DataFrame
    """The stored posts that are deleted or replaced."""
    counts: Counter[str] = field(default_factory=Counter)
    kinds: frozenset[str] = frozenset()
    """What any post of the store has ever had: hashtags, links, cards, entities, vectors or threads."""
    rejects: DataFrame | None = None
    deletions: DataFrame | None = None
    members: DataFrame | None = None
    """All posts of the threads that `new` and `removed` touch."""
    former_members: DataFrame | None = None
    """The ids of the stored posts that were in those threads."""
    moved: DataFrame | None = None
    """The stored posts that have another thread now."""
    is_outside: bool = False
    """Someone has changed the store's own tables, so what `removed` posts once said is unknown."""
    holders: Change | None = None
    grown: tuple[str, ...] = ()
    """The files that have gone on where they once ended."""
    revalued: DataFrame | None = None
    """The stored posts of which only `kept` changes. Of the other tables, only `topic_groups` follows that."""

    def __bool__(self) -> bool:
        """Whether any post comes or goes."""
        return bool(self.counts["posts"] or self.counts["removed"] or self.is_outside)

    def with_their_threads(self) -> DataFrame:
        """The new posts, and the older ones of the threads that changed."""
        if self.members is None:
            return self.new
        return self.new.unionByName(self.members.join(self.new, "id", "left_anti"))

    def stale_ids(self, others: DataFrame | None = None) -> DataFrame | None:
        """The ids of the removed posts, and these others."""
        if not self.counts["removed"]:
            return others
        return self.removed.select("id") if others is None else self.removed.select("id").union(others)


def read_batch(
    context: Context,
    records: DataFrame | None,
    posts: DataFrame | None = None,
    deletions: DataFrame | None = None,
    holders: DataFrame | None = None,
) -> Batch:
    """Compare records with the stored tables of these names. The new posts are analysed, but not yet computed."""
    config, nothing = context.config, schemas.empty(context.spark, schemas.POSTS)
    if records is None:
        return Batch(nothing, nothing)
    settled = settle(records, config.input, context.hold, posts, deletions, holders)
    counts = Counter(settled.counts)
    if posts is None and not counts["posts"]:
        reasons = settled.rejects.limit(1).collect()
        cause = f" The first reject, from {reasons[0].source}: {reasons[0].reason}" if reasons else ""
        raise UserError(f"The input has no posts among its {counts['records']} records.{cause}")
    removed = nothing
    if posts is not None and counts["removed"]:
        removed = context.hold(having(posts, "id", settled.removed))
    return Batch(
        analyse_posts(settled.posts, config.text, config.input.timezone) if counts["posts"] else nothing,
        removed,
        counts,
        rejects=settled.rejects if counts["rejects"] or settled.grown else None,
        deletions=settled.deletions if counts["tombstones"] else None,
        holders=Change(settled.holdings.rows, settled.holdings.stale) if settled.holdings else None,
        grown=tuple(settled.grown),
        revalued=settled.revalued,
    )


def compute_batch(
    batch: Batch, hold: Hold, posts: DataFrame | None = None, kinds: frozenset[str] = frozenset()
) -> Batch:
    """Compute the new posts, and find their threads. `posts` and `kinds` are the store's."""
    if batch.counts["posts"]:
        new, tallies = hold(batch.new), [f"count_if({test}) AS with_{kind}" for kind, test in _KINDS.items()]
        counted = new.selectExpr("count(*) AS posts", *_COVERAGE, *tallies).collect()[0].asDict()
        batch = replace(batch, new=new, counts=Counter({**batch.counts, **counted}))
    batch = replace(batch, kinds=kinds | {kind for kind in _KINDS if batch.counts[f"with_{kind}"]})
    return _threaded(batch, posts, hold) if batch and "threads" in batch.kinds else batch


def _threaded(batch: Batch, posts: DataFrame | None, hold: Hold) -> Batch:
    """A late post may also join stored threads, and a deleted one may split them."""
    old = None if posts is None else hold(_in_touched_threads(batch, posts))
    candidates = batch.new if old is None else batch.new.unionByName(old)
    links = hold(link_threads(candidates, hold))
    members = candidates.drop("thread_id").join(links, "id", "inner")
    found = batch.new.join(candidates.selectExpr("id AS parent_id"), "parent_id", "left_semi")
    counts = Counter({**batch.counts, "with_found_parent": batch.counts["with_parent"] and found.count()})
    batch = replace(batch, new=hold(relinked(batch.new, links)), members=members, counts=counts)
    if old is None:
        return batch
    moved = hold(relinked(old, links).join(old, ["id", "thread_id"], "left_anti"))
    return replace(batch, former_members=old.select("id"), moved=None if moved.isEmpty() else moved)


def _in_touched_threads(batch: Batch, posts: DataFrame) -> DataFrame:
    ties = ("id", "parent_id", "conversation_id")
    arriving = batch.new.unionByName(batch.removed).select(F.explode(F.array(*ties)).alias("tie"))
    touched = reduce(
        DataFrame.union, (having(posts.select(tie, "thread_id"), tie, arriving).select("thread_id") for tie in ties)
    )
    return having(posts, "thread_id", touched).join(batch.removed, "id", "left_anti")
