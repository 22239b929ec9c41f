"""Reconciles new records with the store: one post per id, after duplicates, edits and deletions."""

from dataclasses import dataclass
from functools import partial

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.engine.frames import Hold, first_per
from microtopics.errors import UserError
from microtopics.ingest import authors, claims, versions
from microtopics.ingest import records as kinds
from microtopics.ingest.holders import Holdings, compare
from microtopics.ingest.kept_frames import with_latest_values
from microtopics.ingest.reader import DIGEST
from microtopics.ingest.related import narrowed
from microtopics.ingest.settings import InputSettings
from microtopics.ingest.survey import UNKNOWN_VISIBILITY, Survey, survey_records

FATES = ("posts", "duplicates", "edits", "deleted", "deletions", "rejects", "private", "other_events")
"""Every record has one of these, so they add up to "records"."""

_NOTES = ("updated", "removed", "tombstones", "returned", "zoneless_times", "unreadable_times")


@dataclass(frozen=True)
class Settled:
    posts: DataFrame
    """READ_POSTS: the posts that are new or edited."""
    removed: DataFrame
    """`id`: the stored posts that are deleted, or that an edit replaces under this or another id."""
    deletions: DataFrame
    """DELETIONS: the tombstones to add, each in place of its id's earlier one."""
    rejects: DataFrame
    counts: dict[str, int]
    holdings: Holdings | None
    """What changes in the table of holders."""
    grown: list[str]
    """The files that have gone on where they once ended."""
    revalued: DataFrame | None
    """The stored posts that are unchanged but for their kept columns, with the new values."""


def settle(
    records: DataFrame,
    settings: InputSettings,
    hold: Hold,
    stored: DataFrame | None = None,
    deleted: DataFrame | None = None,
    holders: DataFrame | None = None,
) -> Settled:
    """`stored` is the store's posts, `deleted` its tombstones, and `holders` says which tables hold its posts."""
    records = hold(records)  # They are scanned at least three times, and even Parquet costs more to read again.
    survey = survey_records(records, count_repeats=stored is None and deleted is None)
    counts = survey.counts.copy()
    only_posts = counts["posts"] == counts["records"] and not (survey.tables or survey.parts or survey.grown)
    posts = records if only_posts else records.where(f"kind = '{kinds.POST}'")
    posts = posts.withColumn("digest", F.expr(DIGEST))
    holdings = compare(records, posts, survey, holders, stored, hold)
    revalued = None
    removed = tombstones = schemas.empty(records.sparkSession, schemas.DELETIONS)
    evidence = erasure = None
    if survey.has_endings or (survey.repeats != 0 and (counts["posts"] or holdings or survey.grown)):
        reasons = set() if deleted is None else {row.reason for row in deleted.select("reason").distinct().collect()}
        erasure = _erasure(records, posts, survey, stored, deleted if authors.AUTHOR in reasons else None, hold)
        erased = erasure.posts if erasure else None
        evidence = narrowed(claims.Evidence(records, posts, survey, stored, deleted, holdings, erased), hold)
    if evidence is not None:
        stored = evidence.stored
        evidence = claims.with_standing(evidence, reasons, settings.include_private)
        is_large = stored is not None and counts["posts"] > claims.BROADCAST_IDS
        judge = partial(versions.judge_many, hold=hold) if is_large else versions.judge
        judged = hold(judge(claims.gather(evidence), settings.timezone))
        totals = _totals(judged, settings)
        read, posts = posts, _winners(posts, judged, totals)
        if totals["judged"] and (settings.keep or (stored is not None and totals["updated"])):
            posts, revalued = with_latest_values(posts, read, judged, stored, hold)
        removed = judged.where("is_removed")
        tombstones = judged.where("tombstone IS NOT NULL").select("id", "tombstone.*")
        counts.update({name: totals[name] for name in (*FATES, *_NOTES) if name in totals})
        counts["posts"] -= totals["duplicates"] + totals["edits"] + totals["deleted"]
    if erasure and erasure.size:
        tombstones = tombstones.unionByName(erasure.tombstones, allowMissingColumns=True)
        counts["tombstones"] += erasure.size
    unknown = [name for name in +counts if name.startswith(UNKNOWN_VISIBILITY)]
    return Settled(
        posts=schemas.conform(posts, schemas.READ_POSTS),
        removed=removed.select("id"),
        deletions=schemas.conform(tombstones, schemas.DELETIONS),
        rejects=schemas.conform(records.where(F.col("kind").isin(kinds.REJECT, kinds.EARLIER_REJECT)), schemas.REJECTS),
        counts={name: counts[name] for name in ("records", *FATES, *_NOTES, *unknown)},
        holdings=holdings,
        grown=survey.grown,
        revalued=revalued,
    )


def _erasure(
    records: DataFrame,
    posts: DataFrame,
    survey: Survey,
    stored: DataFrame | None,
    deleted: DataFrame | None,
    hold: Hold,
) -> authors.Erasure | None:
    events = records.where(f"kind = '{kinds.ERASURE}'") if survey.counts["erasures"] else None
    if events is None and deleted is None:
        return None
    buried = schemas.empty(records.sparkSession, schemas.DELETIONS) if deleted is None else deleted
    return authors.erase(events, posts, stored, buried.where(f"reason = '{authors.AUTHOR}'"), hold)


def _totals(judged: DataFrame, settings: InputSettings) -> dict[str, int]:
    totals = judged.selectExpr(
        *(f"coalesce(sum({name}), 0) AS {name}" for name in ("duplicates", "edits", "deleted")),
        "count(*) AS judged",
        "count_if(is_written) AS written",
        "count_if(is_written AND was_stored) AS updated",
        "count_if(is_written AND was_buried AND NOT was_stored) AS returned",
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
    alone = posts.join(claims.few_ids(judged, totals["judged"]), "id", "left_anti")
    if not totals["written"]:
        return alone
    chosen = judged.where("is_written").select("id", "source", "digest", "earlier_texts")
    chosen = F.broadcast(chosen) if totals["written"] <= claims.BROADCAST_IDS else chosen
    # Rows with one digest are equal, so it does not matter which is kept.
    winners = first_per(posts.drop("earlier_texts").join(chosen, ["id", "source", "digest"], "inner"), "id", "digest")
    return alone.unionByName(winners)
