"""Reconciles new records with the store: one post per id, after duplicates, edits and deletions."""

from collections import Counter
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.engine.frames import Hold, first_per
from microtopics.errors import UserError
from microtopics.ingest import authors, versions
from microtopics.ingest import records as kinds
from microtopics.ingest.reader import united
from microtopics.ingest.settings import InputSettings
from microtopics.ingest.validation import refusal, unreadable_times

FATES = ("posts", "duplicates", "edits", "deleted", "deletions", "rejects", "private", "other_events")
"""Every record has one of these, so they add up to "records"."""

_NOTES = ("updated", "removed", "tombstones", "zoneless_times", "unreadable_times")
_FATE_OF_KIND = {
    kinds.POST: "posts",
    kinds.DELETION: "deletions",
    kinds.ERASURE: "deletions",
    kinds.REJECT: "rejects",
    kinds.PRIVATE: "private",
    kinds.OTHER_EVENT: "other_events",
}
# What `digest` hashes. Stores hold digests, so this must not change. A null adds nothing to the hash, so the
# labels tell apart neighbouring ids.
_CONTENT = (
    "text, author, created_at, edited_at, language, 'parent', parent_id, 'thread', conversation_id, "
    "'repost', repost_of, urls, short_urls, cards, entities, vector"
)
_BROADCAST_IDS = 200_000  # At 50 bytes an id, this is Spark's own limit for a broadcast, 10 MB.


@dataclass(frozen=True)
class Settled:
    posts: DataFrame
    """READ_POSTS: the posts that are new or edited."""
    removed: DataFrame
    """`id`: the stored posts that are deleted, or that an edit replaces under this or another id."""
    deletions: DataFrame
    """DELETIONS: the tombstones to add."""
    rejects: DataFrame
    counts: dict[str, int]


@dataclass(frozen=True)
class _Survey:
    counts: Counter[str]
    tables: list[str]
    has_endings: bool  # Some record deletes or replaces a post.
    repeats: int | None  # Records beyond the first of each id. They are counted only for an empty store.


def settle(
    records: DataFrame,
    settings: InputSettings,
    hold: Hold,
    stored: DataFrame | None = None,
    deleted: DataFrame | None = None,
) -> Settled:
    """`stored` is the store's posts, and `deleted` its tombstones."""
    records = hold(records)  # They are scanned at least three times, and even Parquet costs more to read again.
    survey = _survey(records, count_repeats=stored is None and deleted is None)
    counts = survey.counts
    only_posts = counts["posts"] == counts["records"] and not survey.tables
    posts = records if only_posts else records.where(f"kind = '{kinds.POST}'")
    posts = posts.withColumn("digest", F.expr(f"xxhash64({_CONTENT})"))
    removed = tombstones = schemas.empty(records.sparkSession, schemas.DELETIONS)
    if survey.has_endings or (survey.repeats != 0 and (counts["posts"] or survey.tables)):
        erasure = _erasure(records, posts, stored, deleted, survey, hold)
        claims = _claims(records, posts, stored, deleted, survey, erasure)
        judged = hold(versions.judge(claims, settings.timezone))
        totals = _totals(judged, settings)
        posts = _winners(posts, judged, totals)
        removed = judged.where("is_removed")
        tombstones = judged.where("tombstone IS NOT NULL").select("id", "tombstone.*")
        counts.update({name: totals[name] for name in (*FATES, *_NOTES) if name in totals})
        if erasure and erasure.size:
            tombstones = tombstones.unionByName(erasure.tombstones, allowMissingColumns=True)
            counts["tombstones"] += erasure.size
        counts["posts"] -= totals["duplicates"] + totals["edits"] + totals["deleted"]
    return Settled(
        posts=schemas.conform(posts, schemas.READ_POSTS),
        removed=removed.select("id"),
        deletions=schemas.conform(tombstones, schemas.DELETIONS),
        rejects=schemas.conform(records.where(f"kind = '{kinds.REJECT}'"), schemas.REJECTS),
        counts={name: counts[name] for name in ("records", *FATES, *_NOTES)},
    )


def _survey(records: DataFrame, count_repeats: bool) -> _Survey:
    """Count the records in one action that sorts nothing. Clean input for an empty store needs no more."""
    groups = records.groupBy("source", "kind", "time_note").agg(
        *versions.columns(
            "count(*) AS size",
            "count(created_at) AS times",
            "count(repost_of) AS reposts",
            "count_if(size(replaces) > 0) AS replacing",
        )
    )
    if count_repeats:
        # Hashes shuffle faster than ids. A collision only causes the full comparison, which finds nothing.
        hashes = records.where("id IS NOT NULL").groupBy(F.xxhash64("id")).count()
        repeats = hashes.selectExpr("coalesce(sum(count - 1), 0) AS size")
        groups = groups.unionByName(repeats, allowMissingColumns=True)
    rows = groups.collect()
    _refuse_ambiguity(records, rows)
    counts: Counter[str] = Counter()
    for row in rows:
        if fate := _FATE_OF_KIND.get(row.kind):
            counts.update({"records": row.size, fate: row.size, "reposts": row.reposts})
            counts["erasures"] += row.size * (row.kind == kinds.ERASURE)
        if row.kind == kinds.POST and row.time_note:
            counts[f"{row.time_note}_times"] += row.size
    return _Survey(
        counts,
        tables=[row.source for row in rows if row.kind == kinds.SNAPSHOT],
        has_endings=counts["deletions"] > 0 or any(row.replacing for row in rows),
        repeats=next((row.size for row in rows if not row.kind), None),
    )


def _refuse_ambiguity(records: DataFrame, groups: list[Row]) -> None:
    def first(condition: Column) -> Row:
        found = records.where(condition).orderBy("source", "position", "reason")
        return found.select("source", "record", "reason").limit(1).collect()[0]

    if any(group.kind == kinds.REFUSAL for group in groups):
        raise refusal(*first(F.col("kind") == kinds.REFUSAL))
    readable: Counter[str] = Counter()
    for group in groups:
        readable[group.source] += group.times or 0
    for group in groups:
        if group.time_note == kinds.UNREADABLE and group.size > max(readable[group.source], 1):
            example = first((F.col("source") == group.source) & (F.col("time_note") == kinds.UNREADABLE))
            raise unreadable_times(group.source, example.reason)


def _erasure(
    records: DataFrame,
    posts: DataFrame,
    stored: DataFrame | None,
    deleted: DataFrame | None,
    survey: _Survey,
    hold: Hold,
) -> authors.Erasure | None:
    buried = schemas.empty(records.sparkSession, schemas.DELETIONS) if deleted is None else deleted
    buried = buried.where(f"reason = '{authors.AUTHOR}'")
    events = records.where(f"kind = '{kinds.ERASURE}'") if survey.counts["erasures"] else None
    if events is None and (deleted is None or buried.isEmpty()):
        return None
    return authors.erase(events, posts, stored, buried, hold)


def _claims(
    records: DataFrame,
    posts: DataFrame,
    stored: DataFrame | None,
    deleted: DataFrame | None,
    survey: _Survey,
    erasure: authors.Erasure | None,
) -> DataFrame:
    """The claims on every id that may have more than one; see `versions`."""
    read = versions.post_claims(posts, "post")
    if survey.repeats is not None and not survey.has_endings and survey.counts["posts"] > _BROADCAST_IDS:
        repeated = posts.groupBy("id").count().where("count > 1")
        return read.join(_ids(repeated, survey.repeats), "id", "left_semi")
    endings = _endings(records, posts, stored, deleted, survey, erasure)
    new = united([read, *(versions.ending_claims(part, "deletion") for part in endings)])
    old = [] if deleted is None else [versions.ending_claims(deleted, "tombstone")]
    if stored is not None:
        is_reread = F.col("source").isin(survey.tables) if survey.tables else F.lit(False)
        old.append(versions.post_claims(stored.withColumn("from_table", is_reread), "stored"))
    if not old:
        return new
    known = united(old)
    # Any stored row of a table that was read again may have vanished. Otherwise only the ids just read matter.
    if not survey.tables:
        known = known.join(_ids(new, survey.counts["records"]), "id", "left_semi")
    return new.union(known)


def _endings(
    records: DataFrame,
    posts: DataFrame,
    stored: DataFrame | None,
    deleted: DataFrame | None,
    survey: _Survey,
    erasure: authors.Erasure | None,
) -> list[DataFrame]:
    """The ids to remove: deleted posts, their reposts, which repeat their text, and versions that edits replace."""
    as_deleted = f"'{versions.DELETED}' AS reason"
    events = records.where(f"kind = '{kinds.DELETION}'").selectExpr("id", "source", as_deleted)
    replaced = posts.selectExpr("explode(replaces) AS id", "source", f"'{versions.REPLACED}' AS reason")
    endings = [events, replaced] if survey.has_endings else []
    originals = [events] if survey.counts["deletions"] else []
    if erasure:
        erased = erasure.posts.withColumn("reason", F.lit(versions.ERASED))
        endings, originals = [*endings, erased], [*originals, erased]
    reposts = posts.select("id", "repost_of")
    if originals and stored is not None:
        reposts = reposts.union(stored.select("id", "repost_of"))
    if deleted is not None and survey.counts["reposts"]:
        originals.append(
            deleted.where(f"reason IN ('{versions.DELETED}', '{versions.ERASED}')").select("id", "source", "reason")
        )
    if originals:
        gone = united(originals).withColumnRenamed("id", "repost_of")
        endings.append(reposts.join(gone, "repost_of", "inner"))
    return endings


def _ids(rows: DataFrame, count: int) -> DataFrame:
    return F.broadcast(rows.select("id")) if count <= _BROADCAST_IDS else rows.select("id")


def _totals(judged: DataFrame, settings: InputSettings) -> dict[str, int]:
    totals = judged.selectExpr(
        *(f"coalesce(sum({name}), 0) AS {name}" for name in ("duplicates", "edits", "deleted")),
        "count(*) AS judged",
        "count_if(is_written) AS written",
        "count_if(is_written AND was_stored) AS updated",
        "count_if(is_removed) AS removed",
        "count(tombstone) AS tombstones",
        "count(rival) AS clashes",
        "min(IF(rival IS NULL, NULL, struct(id, source, rival, was_stored))) AS clash",
    ).collect()[0]
    if totals.clashes:
        raise _clash(totals.clash, totals.clashes, settings)
    return totals.asDict()


def _clash(clash: Row, count: int, settings: InputSettings) -> UserError:
    others = f" (and {count - 1:,} more)" if count > 1 else ""
    remedy = "If each file numbers its own posts, add --prefix-ids."
    if clash.source != clash.rival:
        where = " and ".join(sorted([clash.source, clash.rival]))
    elif clash.was_stored:
        where = f"{clash.source} and the earlier {clash.source} that the store has read"
        remedy = "Give the new file a name of its own" + ("." if settings.prefix_ids else ", and add --prefix-ids.")
    else:
        where = clash.source
        remedy = (
            "Name the right column with --set input.columns.id=NAME, leave NAME empty to have ids made, "
            "or split the file and add --prefix-ids."
        )
    return UserError(
        f"Different posts share the id {clash.id!r}{others} in {where}. {remedy} "
        "If they are edits, give their times in a column edited_at."
    )


def _winners(posts: DataFrame, judged: DataFrame, totals: dict[str, int]) -> DataFrame:
    """The posts to write: those whose id has no other claim, which are not shuffled, and the winning versions."""
    if not totals["judged"]:
        return posts
    alone = posts.join(_ids(judged, totals["judged"]), "id", "left_anti")
    if not totals["written"]:
        return alone
    chosen = judged.where("is_written").select("id", "source", "digest", "earlier_texts")
    chosen = F.broadcast(chosen) if totals["written"] <= _BROADCAST_IDS else chosen
    # Rows with one digest are equal, so it does not matter which is kept.
    winners = first_per(posts.drop("earlier_texts").join(chosen, ["id", "source", "digest"], "inner"), "id", "digest")
    return alone.unionByName(winners)
