"""Counts the records, refuses ambiguous input, and finds out which comparisons a run can spare itself."""

from collections import Counter
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from microtopics.ingest import records as kinds
from microtopics.ingest import versions
from microtopics.ingest.validation import refusal, unreadable_times

UNKNOWN_VISIBILITY = "unknown_visibility"
"""The name of a count. After it and a colon, a value has its own count."""

_NAMED_VISIBILITIES = 5  # As many as fit in one line of the summary.
_FATE_OF_KIND = {
    kinds.POST: "posts",
    kinds.DELETION: "deletions",
    kinds.ERASURE: "deletions",
    kinds.REJECT: "rejects",
    kinds.PRIVATE: "private",
    kinds.OTHER_EVENT: "other_events",
}


@dataclass(frozen=True)
class Survey:
    counts: Counter[str]
    tables: list[str]
    """Those that were read, each whole."""
    parts: list[str]
    """The tables and logs of which only the changes were read."""
    grown: list[str]
    """The files that have gone on where they once ended."""
    repeats: int | None
    """Records beyond the first of each id. They are counted only for an empty store."""

    @property
    def has_endings(self) -> bool:
        """Whether some record removes or replaces a post."""
        return bool(self.counts["deletions"] or self.counts["private"] or self.counts["replacing"])


def survey_records(records: DataFrame, count_repeats: bool) -> Survey:
    """Count the records in one action that sorts nothing. Clean input for an empty store needs no more."""
    groups = records.groupBy("source", "kind", "time_note").agg(
        *versions.columns(
            "count(*) AS size",
            "count(created_at) AS times",
            "count(repost_of) AS reposts",
            "count_if(size(replaces) > 0) AS replacing",
            f"count_if(kind = '{kinds.ERASURE}') AS erasures",
            "count(open_end) AS open_ends",
            "count_if(from_table) AS from_tables",
            f"count_if(kind = '{kinds.PRIVATE}' AND reason IS NOT NULL) AS {UNKNOWN_VISIBILITY}",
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
            counts.update({"records": row.size, fate: row.size})
            counts.update(
                {name: row[name] for name in ("reposts", "replacing", "erasures", "open_ends", UNKNOWN_VISIBILITY)}
            )
        if row.kind == kinds.HELD:
            counts["held"] += row.size
        if row.kind == kinds.POST:
            counts["from_tables"] += row.from_tables
        if row.kind == kinds.POST and row.time_note:
            counts[f"{row.time_note}_times"] += row.size
    if counts[UNKNOWN_VISIBILITY]:
        counts.update(_unknown_visibilities(records))
    return Survey(
        counts,
        tables=[row.source for row in rows if row.kind == kinds.SNAPSHOT],
        parts=[row.source for row in rows if row.kind == kinds.PART],
        grown=[row.source for row in rows if row.kind == kinds.GROWTH],
        repeats=next((row.size for row in rows if not row.kind), None),
    )


def _unknown_visibilities(records: DataFrame) -> dict[str, int]:
    values = records.where(f"kind = '{kinds.PRIVATE}' AND reason != ''").groupBy("reason").count()
    commonest = values.orderBy(F.desc("count"), "reason").limit(_NAMED_VISIBILITIES).collect()
    return {f"{UNKNOWN_VISIBILITY}:{value}": count for value, count in commonest}


def _refuse_ambiguity(records: DataFrame, groups: list[Row]) -> None:
    def first(condition: Column) -> Row:
        found = records.where(condition).orderBy("source", "position", "reason")
        return found.select("source", "record", "reason").limit(1).collect()[0]

    if any(group.kind == kinds.REFUSAL for group in groups):
        raise refusal(*first(F.col("kind") == kinds.REFUSAL))
    readable: Counter[str] = Counter()
    for group in groups:
        readable[group.source] += group.times or 0
    # A few new rows say nothing of most of their source's times.
    parts = {group.source for group in groups if group.kind == kinds.PART}
    for group in (group for group in groups if group.source not in parts):
        if group.time_note == kinds.UNREADABLE and group.size > max(readable[group.source], 1):
            example = first((F.col("source") == group.source) & (F.col("time_note") == kinds.UNREADABLE))
            raise unreadable_times(group.source, example.reason)
