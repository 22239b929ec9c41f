"""Gathers what the records and the store say about each id, for `versions` to judge."""

from dataclasses import dataclass, replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics.ingest import cuts, versions
from microtopics.ingest import records as kinds
from microtopics.ingest.holders import Holdings
from microtopics.ingest.reader import united
from microtopics.ingest.survey import Survey
from microtopics.ingest.versions import CUT, DELETED, ERASED, PRIVATE, REPLACED, RESTRICTED, VANISHED

BROADCAST_IDS = 200_000  # At 50 bytes an id, this is Spark's own limit for a broadcast, 10 MB.


@dataclass(frozen=True)
class Evidence:
    records: DataFrame
    posts: DataFrame
    """The records that are posts."""
    survey: Survey
    stored: DataFrame | None
    tombstones: DataFrame | None
    """`gather` needs them as `with_standing` gives them."""
    holdings: Holdings | None
    erased: DataFrame | None
    """The posts of erased authors."""

    def of_kind(self, kind: str) -> DataFrame:
        return self.records.where(f"kind = '{kind}'")

    @property
    def outgrown(self) -> DataFrame | None:
        if self.stored is None or not self.survey.grown:
            return None
        return cuts.outgrown(self.stored, self.of_kind(kinds.GROWTH))


def with_standing(evidence: Evidence, reasons: set[str], include_private: bool) -> Evidence:
    """Its tombstones gain `stands`, false where the post may return or has. `reasons` are those that occur."""
    if evidence.tombstones is None:
        return evidence
    marked = _standing(evidence.tombstones, reasons, evidence.posts, evidence.stored, include_private)
    return replace(evidence, tombstones=marked)


def _standing(
    tombstones: DataFrame, reasons: set[str], posts: DataFrame, stored: DataFrame | None, include_private: bool
) -> DataFrame:
    if reasons.isdisjoint((PRIVATE, RESTRICTED, VANISHED)):
        return tombstones.withColumn("stands", F.lit(True))
    buried = tombstones.selectExpr("id", "reason AS ending", "source AS ended_by")
    # An old export brings nothing back. Any table may have a post again, but only its source can publish it again.
    returns = f"ending = '{VANISHED}' AND from_table OR ending IN ('{RESTRICTED}', '{VANISHED}') AND source = ended_by"
    back = posts.join(buried, "id", "inner").where(returns).select("id")
    if stored is not None:
        may_return = buried.where(F.col("ending").isin(PRIVATE, RESTRICTED, VANISHED))
        back = back.union(stored.select("id").join(may_return, "id", "left_semi"))
    marked = tombstones.join(back.distinct().withColumn("is_back", F.lit(True)), "id", "left")
    is_allowed = F.col("reason").isin(PRIVATE, RESTRICTED) & F.lit(include_private)
    return marked.withColumn("stands", F.col("is_back").isNull() & ~is_allowed)


def gather(evidence: Evidence) -> DataFrame:
    """The claims on every id that may have more than one."""
    posts, survey = evidence.posts, evidence.survey
    read = versions.post_claims(_marked(evidence), "post")
    endings = [versions.ending_claims(part, "'deletion'") for part in _endings(evidence)]
    if survey.repeats is not None and survey.counts["posts"] > BROADCAST_IDS:
        # Nothing is stored, so most ids have one claim.
        doubtful = [posts.groupBy("id").count().where("count > 1")] if survey.repeats or not endings else []
        ids = united([part.select("id") for part in (*doubtful, *endings)])
        read = read.join(ids if endings else few_ids(ids, survey.repeats), "id", "left_semi")
    new = united([read, *endings])
    old = [] if evidence.stored is None else [versions.post_claims(evidence.stored, "stored")]
    if evidence.tombstones is not None:
        old.append(versions.ending_claims(evidence.tombstones, "IF(stands, 'tombstone', 'lifted')"))
    if not old:
        return new
    # One record can end any number of posts.
    ids = new.select("id") if endings else few_ids(new, survey.counts["records"])
    return new.union(united(old).join(ids, "id", "left_semi"))


def few_ids(rows: DataFrame, count: int) -> DataFrame:
    return F.broadcast(rows.select("id")) if count <= BROADCAST_IDS else rows.select("id")


def _marked(evidence: Evidence) -> DataFrame:
    """The posts with `is_edit` and `is_cut`; see `versions.CLAIMS`."""
    posts, stored = evidence.posts, evidence.stored
    marked = posts
    if stored is not None:
        changed = evidence.holdings and evidence.holdings.stale
        edits = [part for part in (cuts.completing(posts, stored), evidence.outgrown, changed) if part is not None]
        marked = marked.join(united(edits).distinct().withColumn("is_edit", F.lit(True)), ["id", "source"], "left")
    if evidence.survey.counts["open_ends"]:
        cut = cuts.cut_short(posts, stored).distinct().withColumn("is_cut", F.lit(True))
        marked = marked.join(cut, ["id", "source", "position"], "left")
    return marked


def _endings(evidence: Evidence) -> list[DataFrame]:
    """`id`, `source` and `reason` of the posts to remove."""
    posts, counts = evidence.posts, evidence.survey.counts
    gone = _withdrawn(evidence)
    endings = gone + _reposts(evidence, gone)
    if counts["replacing"]:
        endings.append(_ending(posts.selectExpr("explode(replaces) AS id", "source"), REPLACED))
    if (outgrown := evidence.outgrown) is not None:
        # The whole row has another id, or is no post.
        endings.append(_ending(outgrown.join(posts, "id", "left_anti"), CUT))
    return endings


def _withdrawn(evidence: Evidence) -> list[DataFrame]:
    """The endings after which the post's text must not be shown."""
    counts, gone = evidence.survey.counts, []
    if counts["deletions"]:
        gone.append(_ending(evidence.of_kind(kinds.DELETION), DELETED))
    if counts["private"]:
        # A table's row can change, and an unknown visibility may be a slip, and a last id may be cut short.
        reason = f"IF(from_table OR reason IS NOT NULL OR ends_in_id, '{RESTRICTED}', '{PRIVATE}') AS reason"
        gone.append(evidence.of_kind(kinds.PRIVATE).where("id IS NOT NULL").selectExpr("id", "source", reason))
    if evidence.erased is not None:
        gone.append(_unless_open(_ending(evidence.erased, ERASED), evidence))
    if evidence.holdings and evidence.holdings.vanished is not None and evidence.stored is not None:
        gone.append(_ending(evidence.holdings.vanished, VANISHED))
    return gone


def _reposts(evidence: Evidence, gone: list[DataFrame]) -> list[DataFrame]:
    """A repost repeats its original's text, and so shares its ending."""
    has_read = evidence.survey.counts["reposts"] > 0
    reposts = [evidence.posts] if has_read else []
    if gone and evidence.stored is not None:
        reposts.append(evidence.stored)
    if has_read and evidence.tombstones is not None:
        standing = evidence.tombstones.where(f"stands AND reason != '{REPLACED}'")
        gone = [*gone, standing.select("id", "source", "reason")]
    if not (reposts and gone):
        return []
    originals = united(gone).selectExpr("id AS repost_of", "reason")
    found = united([part.select("id", "source", "repost_of") for part in reposts]).join(originals, "repost_of", "inner")
    return [_unless_open(found.select("id", "source", "reason"), evidence)]


def _unless_open(endings: DataFrame, evidence: Evidence) -> DataFrame:
    """An open-ended row may have only the start of its author or its original, so it goes without a tombstone."""
    if not evidence.survey.counts["open_ends"]:
        return endings
    opened = F.broadcast(evidence.posts.where(cuts.IS_OPEN).select("id", "open_end"))
    reason = f"IF({cuts.IS_OPEN}, '{CUT}', reason) AS reason"
    return endings.join(opened, "id", "left").selectExpr("id", "source", reason)


def _ending(rows: DataFrame, reason: str) -> DataFrame:
    return rows.selectExpr("id", "source", f"'{reason}' AS reason")
