"""The stages that take posts in: settling them against the store, and finding their threads."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics.distributed.meaning import read_meaning
from microtopics.enrichment.analysis import PAGE_TEXT, WRITTEN_TEXT, analyse_posts, count_words
from microtopics.errors import UserError
from microtopics.ingest.reconciliation import settle
from microtopics.run.work import Work
from microtopics.threads.cleaning import clean_threads
from microtopics.threads.forest import link_threads, relinked

_KINDS_OF_POST = {
    "hashtags": "size(hashtags) > 0",
    "links": "size(urls) > 0",
    "cards": "size(cards) > 0",
    "entities": "size(entities) > 0",
    "vectors": "vector IS NOT NULL",
    "threads": "parent_id IS NOT NULL OR conversation_id IS NOT NULL",
}


def settle_records(work: Work, records: DataFrame) -> DataFrame:
    """Sort records into posts, rejects and deletions. Gives the new posts, analysed but not yet computed."""
    draft = work.draft
    stored = None if draft.is_first else draft.stored("posts")
    deleted = draft.stored("deletions") if "deletions" in work.holds else None
    settled = settle(records, work.config.input, work.hold, stored, deleted)
    work.counts.update(settled.counts)
    if draft.is_first and not work.counts["posts"]:
        reasons = settled.rejects.limit(1).collect()
        cause = f" The first reject, from {reasons[0].source}: {reasons[0].reason}" if reasons else ""
        raise UserError(f"The input has no posts among its {work.counts['records']} records.{cause}")
    if work.counts["rejects"]:
        # A file that has grown is read again from its start.
        draft.update("rejects", work.hold(settled.rejects.exceptAll(draft.stored("rejects"))))
    if work.counts["tombstones"]:
        work.holds.add("deletions")
        draft.update("deletions", settled.deletions)
    if work.counts["removed"]:
        work.removed = work.hold(draft.stored("posts").join(settled.removed, "id", "left_semi"))
    return analyse_posts(settled.posts, work.config.text, work.config.input.timezone)


def admit_posts(work: Work, posts: DataFrame) -> None:
    """Make these analysed posts the run's new ones."""
    work.new = work.hold(posts)
    kinds = [f"count_if({condition}) AS with_{kind}" for kind, condition in _KINDS_OF_POST.items()]
    for name, count in work.new.selectExpr("count(*) AS posts", *kinds).collect()[0].asDict().items():
        work.counts[name] = count
    work.holds |= {kind for kind in _KINDS_OF_POST if work.counts[f"with_{kind}"]}


def link_posts(work: Work) -> None:
    """Give the new posts their threads. A late post may also join, and a deleted one part, stored threads."""
    if not work.posts_changed:
        return
    rows, stale = work.new, work.with_removed()
    if "threads" in work.holds:
        old = None if work.draft.is_first else work.hold(_in_touched_threads(work))
        candidates = work.new if old is None else work.new.unionByName(old)
        links = work.hold(link_threads(candidates, work.hold))
        work.members = candidates.drop("thread_id").join(links, "id", "inner")
        rows = work.new = work.hold(relinked(work.new, links))
        if old is not None:
            moved = work.hold(relinked(old, links).join(old, ["id", "thread_id"], "left_anti"))
            work.touched = old.select("id")
            if not moved.isEmpty():
                rows, stale = rows.unionByName(moved), work.with_removed(moved.select("id"))
    work.draft.update("posts", rows, stale)


def clean(work: Work) -> None:
    posts, settings, meaning = work.draft.read("posts"), work.config.threads, work.meaning

    def embed(sample: DataFrame) -> DataFrame:
        return read_meaning(meaning.space, sample, work.hold).added_to(sample)

    if "clean-threads" in work.redo and "threads" in work.holds:
        members = meaning.added_to(posts.join(_member_ids(work), "id", "left_semi"))
        work.draft.replace("thread_posts", work.hold(clean_threads(members, settings, work.hold, None, meaning.space)))
    elif work.members is not None:
        corpus = None if work.draft.is_first else posts.join(_member_ids(work), "id", "left_semi")
        cleaned = clean_threads(meaning.added_to(work.members), settings, work.hold, corpus, meaning.space, embed)
        work.draft.update("thread_posts", work.hold(cleaned), work.with_removed(work.touched))


def count_spellings(work: Work) -> None:
    """Keep `words` equal to a count over the posts and pages that the store holds now."""
    added, gone = (posts.selectExpr(f"{WRITTEN_TEXT} AS text") for posts in (work.new, work.removed))
    if work.new_pages is not None and work.stale_pages is not None:
        added = added.union(work.new_pages.selectExpr(PAGE_TEXT))
        gone = gone.union(work.draft.stored("pages").join(work.stale_pages, "url", "left_semi").selectExpr(PAGE_TEXT))
    elif not work.posts_changed:
        return
    words = count_words(added, work.config.text)
    if not work.draft.is_first:
        words = words.union(work.draft.stored("words"))
        if work.counts["removed"] or work.stale_pages is not None:
            words = words.union(count_words(gone, work.config.text).withColumn("count", -F.col("count")))
        words = words.groupBy("term", "word").agg(F.sum("count").alias("count")).where(F.col("count") > 0)
    work.draft.replace("words", work.hold(words))


def _member_ids(work: Work) -> DataFrame:
    stored = work.draft.stored("thread_posts").select("id")
    return stored if work.members is None else stored.union(work.members.select("id"))


def _in_touched_threads(work: Work) -> DataFrame:
    stored = work.draft.stored("posts")
    ties = F.explode(F.array_compact(F.array("id", "parent_id", "conversation_id"))).alias("tie")
    arriving = work.new.unionByName(work.removed).select(ties)
    touched = stored.select("thread_id", ties).join(arriving, "tie", "left_semi")
    return stored.join(touched, "thread_id", "left_semi").join(work.removed, "id", "left_anti")
