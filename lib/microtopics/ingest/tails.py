"""The records of only what logs have added. They do to the store what a whole read would do."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from microtopics.engine.lookups import having
from microtopics.ingest import cuts
from microtopics.ingest import records as kinds
from microtopics.ingest.files.logs import Tail
from microtopics.ingest.increments import Past, earlier_rejects
from microtopics.ingest.reader import growth_records, markers, read_records, united
from microtopics.ingest.settings import InputSettings
from microtopics.ingest.source import Source
from microtopics.ingest.versions import RESTRICTED

_LINE = "try_cast(regexp_extract(record, '^line ([0-9]+)$', 1) AS long)"


class Grown(NamedTuple):
    file: Source
    tail: Tail
    ends: list[int]
    """The sizes within its tail at which it was read before, each in the middle of a record."""


def tail_records(
    spark: SparkSession, logs: Sequence[Grown], settings: InputSettings, past: Past
) -> tuple[list[DataFrame], set[str]]:
    """RECORDS, and the names of the logs whose tails they hold. The others must be read whole."""
    tails = {log.file.name: log.tail for log in logs}
    read = read_records(spark, [log.file for log in logs], settings, tails)
    are_plain = all(log.file.has_ids and (log.file.container == "jsonl" or not log.ends) for log in logs)
    if not (are_plain and past.stored("deletions") is None):
        read = past.hold(read)
        doubtful = _doubtful(read, logs, past)
        logs = [log for log in logs if log.file.name not in doubtful]
        read = read.where(~F.col("source").isin(*doubtful)) if doubtful else read
    if not (names := [log.file.name for log in logs]):
        return [], set()
    parts = [read, markers(spark, kinds.PART, names)]
    if ends := _ends(logs):
        parts.append(growth_records(spark, ends))
        if (rejects := past.stored("rejects")) is not None:
            parts += _finished_rejects(rejects, {log.file.name: log.tail for log in logs if log.ends})
    return parts, set(names)


def _ends(logs: Sequence[Grown]) -> list[tuple[str, int]]:
    return [(log.file.name, size) for log in logs for size in log.ends]


def _doubtful(read: DataFrame, logs: Sequence[Grown], past: Past) -> set[str]:
    """The logs in which a row before the tail may bear on one in it."""
    posts, deletions, ends = past.stored("posts"), past.stored("deletions"), _ends(logs)
    assert posts is not None
    without_ids = [log.file.name for log in logs if not log.file.has_ids]
    has_made_id = F.col("source").isin(without_ids) if without_ids else F.lit(False)
    named, posts = read.select("id", "source"), posts.select("id", "source", "open_end")
    cut = cuts.outgrown(posts, growth_records(read.sparkSession, ends)) if ends else named.limit(0)
    # A cut row that now has another id may have hidden an earlier row with its own.
    doubts = [cut.where(~has_made_id).join(read.where(f"kind = '{kinds.POST}'"), ["id", "source"], "left_anti")]
    if without_ids:  # An equal row that the store knows may be in the same file, and then the number goes on from it.
        made = named.where(has_made_id)
        known = made.join(having(posts, "id", made), "id", "left_semi")
        doubts.append(known.join(cut, ["id", "source"], "left_anti"))
    if deletions is not None:  # The private row that keeps a post out is still there.
        buried = named.join(having(deletions.select("id", "reason"), "id", named), "id", "inner")
        doubts.append(buried.where(has_made_id | (F.col("reason") == RESTRICTED)))
    return {row.source for row in united([part.select("source") for part in doubts]).distinct().collect()}


def _finished_rejects(rejects: DataFrame, tails: Mapping[str, Tail]) -> list[DataFrame]:
    """Those above the tails. The others were only cut short, or come again."""
    is_final = f"record != '{kinds.LAST_LINE}' AND coalesce({_LINE}, 0) <= lines"
    starts = rejects.sparkSession.createDataFrame(
        [(name, tail.lines) for name, tail in tails.items()], "source string, lines long"
    )
    return [earlier_rejects(rejects.join(starts, "source", "inner").where(is_final))]
