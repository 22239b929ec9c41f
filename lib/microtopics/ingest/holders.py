"""Which input tables hold which posts. It shows the rows that a table has changed or dropped since it was last read."""

from collections.abc import Sequence
from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.engine.frames import Hold

# Summed over the rows that share an id. The modulus keeps the sum from overflowing.
_VERSION = f"sum(pmod(digest, {2**40})) AS version"


class Holdings(NamedTuple):
    rows: DataFrame
    """HOLDERS: the rows that are new or changed."""
    stale: DataFrame
    """`id` and `source`: the rows that a table has changed or dropped."""
    vanished: DataFrame
    """`id` and `source`: the posts that no table holds any more."""


def compare(
    posts: DataFrame, tables: Sequence[str], holders: DataFrame | None, stored: DataFrame | None, hold: Hold
) -> Holdings | None:
    """`posts` has all rows of these `tables`. Gives None if they hold what they held before."""
    is_read = F.col("source").isin(tables)
    holders = schemas.empty(posts.sparkSession, schemas.HOLDERS) if holders is None else holders
    before = holders.where(is_read)
    if stored is not None:
        # Format 1 knew only the table that a post came from. No version is negative, so these count as changed.
        unlisted = stored.where(is_read).join(holders, "id", "left_anti")
        before = before.unionByName(unlisted.selectExpr("id", "source", "-1L AS version"))
    now = posts.where(is_read).groupBy("id", "source").agg(F.expr(_VERSION))
    both = now.join(before.withColumnRenamed("version", "earlier"), ["id", "source"], "full")
    changes = hold(both.where("NOT version <=> earlier"))
    if changes.isEmpty():
        return None
    held = holders.where(~is_read).select("id").union(posts.where(is_read).select("id"))
    return Holdings(
        changes.where("version IS NOT NULL").select(*schemas.HOLDERS.names),
        changes.where("earlier IS NOT NULL").select("id", "source"),
        changes.where("version IS NULL").join(held, "id", "left_anti").select("id", "source"),
    )
