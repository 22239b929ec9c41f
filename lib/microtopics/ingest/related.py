"""The few stored posts and tombstones on which a small batch bears. Only they are compared with it."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from microtopics.engine.frames import Hold
from microtopics.engine.lookups import among
from microtopics.ingest import records as kinds
from microtopics.ingest.claims import Evidence
from microtopics.ingest.cuts import IS_OPEN
from microtopics.ingest.reader import united

MOST_IDS = 100_000  # A few megabytes on the driver. More ids are spread over too many files to spare any.


def narrowed(evidence: Evidence, hold: Hold) -> Evidence | None:
    """None if there is nothing to compare, since every post is new and none goes."""
    stored, tombstones, survey = evidence.stored, evidence.tombstones, evidence.survey
    if stored is None or survey.counts["records"] > MOST_IDS or (named := _few(_named(evidence))) is None:
        return evidence
    ids = named["id"].unique()
    read, gone = (named.filter(pc.field("role") == role)["id"].unique() for role in ("read", "gone"))
    # Ids alone are read first, so that the other columns are read only in the files that have one of the posts.
    lookups = [among(table.select("id"), "id", ids) for table in (stored, tombstones) if table is not None]
    if len(gone):
        lookups.append(among(stored.select("id", "repost_of"), "repost_of", gone).select("id"))
    if survey.grown:
        lookups.append(stored.where(IS_OPEN).select("id"))
    if (found := _few(united(lookups))) is None:
        return evidence
    if not (len(found) or len(gone) or survey.has_endings or len(read) < survey.counts["posts"]):
        return None
    known = found["id"].unique()
    posts = among(stored, "id", known)
    buried = None if tombstones is None else among(tombstones, "id", pa.concat_arrays([ids, known]).unique())
    return replace(evidence, stored=hold(posts) if len(known) else posts, tombstones=buried)


def _named(evidence: Evidence) -> DataFrame:
    """Every `id` that the batch names. Its `role` is read, gone or other."""
    posts, counts = evidence.posts, evidence.survey.counts
    gone = [evidence.erased, evidence.holdings and evidence.holdings.vanished]
    if evidence.survey.has_endings:
        gone += [evidence.of_kind(kinds.DELETION), evidence.of_kind(kinds.PRIVATE)]
    parts = [posts.selectExpr("id", "'read' AS role")]
    parts += [part.selectExpr("id", "'gone' AS role") for part in gone if part is not None]
    if counts["reposts"]:
        parts.append(posts.selectExpr("repost_of AS id", "'other' AS role"))
    if counts["replacing"]:
        parts.append(posts.selectExpr("explode(replaces) AS id", "'other' AS role"))
    return united(parts).where("id IS NOT NULL")


def _few(rows: DataFrame) -> pa.Table | None:
    found = rows.limit(MOST_IDS + 1).toArrow()
    return found if len(found) <= MOST_IDS else None
