"""The records of only what a table or a log has changed. They do to the store what a whole read would do.

That holds where no unread row bears on a row that is read. If the store shows that one may, the source is read whole.
"""

from collections.abc import Callable
from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.engine.frames import Hold
from microtopics.engine.lookups import having
from microtopics.ingest import records as kinds
from microtopics.ingest.changed_rows import Changes, ways_to_changes
from microtopics.ingest.commits import descends_from
from microtopics.ingest.frames import field_positions
from microtopics.ingest.holders import ROW_VERSION
from microtopics.ingest.reader import DIGEST, RECORDS, markers, numbered, united, unnumbered_records
from microtopics.ingest.settings import InputSettings
from microtopics.ingest.source import Source
from microtopics.ingest.versions import RESTRICTED, VANISHED

_IS_POST = f"kind = '{kinds.POST}'"
_PER_ID = "OVER (PARTITION BY id)"
_WITHOUT_NUMBER = "regexp_replace(id, '-[0-9]+$', '')"  # What the made ids of equal rows share.


class Past(NamedTuple):
    stored: Callable[[str], DataFrame | None]
    """Gives a table of the store by its name, or None if it has no rows."""
    hold: Hold


def table_increment(
    table: DataFrame, source: Source, since: str, settings: InputSettings, past: Past
) -> list[DataFrame] | None:
    """RECORDS with all present rows of each id that has changed after `since`. None if it must be read whole."""
    spark = table.sparkSession
    if past.stored("holders") is None or not descends_from(spark, source, since):
        return None
    for way in ways_to_changes(table, source, since, field_positions(table, source)):
        try:
            changes = way()
            net = past.hold(_net(changes, source, settings)) if changes else None
        except Exception:  # The feed is off, or files are out of reach. Each engine and catalog has errors of its own.
            continue
        if net is not None:
            return _present_rows(net, source, past)
        if changes is not None:
            return []
    return None


def _net(changes: Changes, source: Source, settings: InputSettings) -> DataFrame:
    """Each distinct record once, with the `copies` that were gained, less those that were lost.

    An update writes a file again with all its other rows, which cancel out here.
    """
    signed = [
        unnumbered_records(rows, source, settings).withColumn("sign", F.lit(sign)) for sign, rows in changes.items()
    ]
    equal = "PARTITION BY id, digest, kind, author_id, record, reason, to_json(kept)"
    rows = united(signed).selectExpr("*", f"{DIGEST} AS hash").drop("digest").withColumnRenamed("hash", "digest")
    counted = rows.selectExpr(
        "*", f"sum(sign) OVER ({equal}) AS copies", f"row_number() OVER ({equal} ORDER BY position) AS place"
    )
    return counted.where("sign(place - 1) = 0 AND sign(copies) != 0").drop("sign", "place")  # `sign` as in `first_per`


def _present_rows(net: DataFrame, source: Source, past: Past) -> list[DataFrame] | None:
    spark, holders, deletions = net.sparkSession, past.stored("holders"), past.stored("deletions")
    assert holders is not None
    held = _about(holders.where(F.col("source") == source.name), net, source)
    rows = _with_unread(net, held)
    doubts = ["unread != 0 AND equal_copies IS NULL"]
    if deletions is not None:
        # An unread row may be the private one that keeps a post out, or a repost that returns with it.
        buried = _about(deletions.where(F.col("reason").isin(RESTRICTED, VANISHED)), net, source)
        rows = rows.join(buried.groupBy(F.col("key").alias("id")).agg(F.min("reason").alias("ending")), "id", "left")
        doubts.append(f"ending = '{RESTRICTED}' AND (copies > 0 OR earlier IS NOT NULL)")
        doubts.append(f"ending = '{VANISHED}' AND copies > 0 AND earlier IS NULL")
    found = rows.selectExpr(
        f"count_if({' OR '.join(doubts)}) AS doubts",
        "count(earlier) AS known",
        f"count_if(kind = '{kinds.REJECT}' AND copies > 0) AS rejects",
    ).collect()[0]
    if found.doubts:
        return None
    parts = [markers(spark, kinds.PART, [source.name])]
    if found.known:
        parts.append(held.selectExpr("id", "source", "version AS digest", f"'{kinds.HELD}' AS kind"))
        net = _with_unread(net, held).withColumn("copies", F.expr("greatest(copies, 0) + coalesce(equal_copies, 0)"))
    present = net.where("copies > 0").withColumn("copy", F.explode(F.expr("sequence(1, int(copies))")))
    parts.append(present if source.has_ids else numbered(present, "id"))
    if found.rejects and (rejects := past.stored("rejects")) is not None:
        again = net.where(f"kind = '{kinds.REJECT}' AND copies > 0").select(*schemas.REJECTS.names)
        parts.append(earlier_rejects(rejects.join(again, schemas.REJECTS.names, "left_semi")))
    return [schemas.conform(part, RECORDS) for part in parts]


def _about(stored: DataFrame, net: DataFrame, source: Source) -> DataFrame:
    """The stored rows about the changed rows or their equals, with the id in `net` as `key`."""
    if source.has_ids:
        return having(stored, "id", net).withColumn("key", F.col("id"))
    return having(stored.withColumn("key", F.expr(_WITHOUT_NUMBER)), "key", net.select("id"))


def _with_unread(net: DataFrame, held: DataFrame) -> DataFrame:
    """Adds what the unread rows of each id sum to, and their number if they are all copies of the changed row.

    A holder's version is a sum over its rows, so it shows whether the table has others than those that changed.
    """
    earlier = held.groupBy(F.col("key").alias("id")).agg(F.sum("version").alias("earlier"))
    lost = f"sum(IF({_IS_POST} AND copies < 0, -copies * {ROW_VERSION}, 0)) {_PER_ID}"
    rows = net.join(earlier, "id", "left").selectExpr(
        "*", f"coalesce(earlier, 0) - {lost} AS unread", f"count(*) {_PER_ID} AS variants"
    )
    unit = f"nullif({ROW_VERSION}, 0)"
    are_copies = f"{_IS_POST} AND variants = 1 AND unread > 0 AND unread % {unit} = 0"
    return rows.selectExpr("*", f"IF({are_copies}, unread DIV {unit}, NULL) AS equal_copies")


def earlier_rejects(rejects: DataFrame) -> DataFrame:
    """RECORDS for stored rejects that a whole read would bring again."""
    return schemas.conform(rejects.withColumn("kind", F.lit(kinds.EARLIER_REJECT)), RECORDS)
