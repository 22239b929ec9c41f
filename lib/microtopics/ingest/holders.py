"""Which input tables hold which posts. It shows the rows that a table has changed or dropped since it was last read."""

from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.engine.frames import Hold
from microtopics.engine.lookups import having
from microtopics.ingest import records as kinds
from microtopics.ingest.survey import Survey

ROW_VERSION = f"pmod(digest, {2**40})"
"""A holder's version sums this over the rows that share its id. The modulus keeps the sum from overflowing."""


class Holdings(NamedTuple):
    rows: DataFrame
    """HOLDERS: the rows that are new or changed."""
    stale: DataFrame | None = None
    """`id` and `source`: the rows that a table has changed or dropped, if there are any."""
    vanished: DataFrame | None = None
    """`id` and `source`: the posts that no table holds any more. None if no table has dropped a row."""


def compare(
    records: DataFrame,
    posts: DataFrame,
    survey: Survey,
    holders: DataFrame | None,
    stored: DataFrame | None,
    hold: Hold,
) -> Holdings | None:
    """`posts` are among the `records`. Gives None if the tables hold what they held before."""
    now = posts.where("from_table").groupBy("id", "source").agg(F.expr(f"sum({ROW_VERSION}) AS version"))
    if not (survey.tables or survey.counts["held"]):
        return Holdings(now) if survey.counts["from_tables"] else None
    holders = schemas.empty(posts.sparkSession, schemas.HOLDERS) if holders is None else holders
    before = records.where(f"kind = '{kinds.HELD}'").selectExpr("id", "source", "digest AS version")
    if survey.tables:
        before = before.unionByName(_held_by(survey.tables, holders, stored))
    both = now.join(before.withColumnRenamed("version", "earlier"), ["id", "source"], "full")
    changes = hold(both.where("NOT version <=> earlier"))
    size, stale, present = changes.selectExpr("count(*)", "count(earlier)", "count(version)").collect()[0]
    if not size:
        return None
    rows = changes.where("version IS NOT NULL").select(*schemas.HOLDERS.names)
    holdings = Holdings(rows, changes.where("earlier IS NOT NULL").select("id", "source") if stale else None)
    if present == size:
        return holdings
    dropped = changes.where("version IS NULL").select("id", "source")
    held = having(holders, "id", dropped).join(dropped, ["id", "source"], "left_anti").select("id")
    return holdings._replace(vanished=dropped.join(held.union(rows.select("id")), "id", "left_anti"))


def _held_by(tables: list[str], holders: DataFrame, stored: DataFrame | None) -> DataFrame:
    is_read = F.col("source").isin(tables)
    if stored is None:
        return holders.where(is_read)
    # Format 1 knew only the table that a post came from. No version is negative, so these count as changed.
    unlisted = stored.where(is_read).join(holders, "id", "left_anti")
    return holders.where(is_read).unionByName(unlisted.selectExpr("id", "source", "-1L AS version"))
