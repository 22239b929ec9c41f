"""How inputs would be read, and their first posts. Nothing is written, and only a table needs an engine."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from microtopics.ingest import batches, records
from microtopics.ingest.account import Note, coverage_line, note_lines, notes_on
from microtopics.ingest.choice.candidates import LINK
from microtopics.ingest.choice.sources import require_kept
from microtopics.ingest.columns import ALL_COLUMNS
from microtopics.ingest.files import parser
from microtopics.ingest.inventory import list_sources
from microtopics.ingest.reading import Readings
from microtopics.ingest.settings import InputSettings
from microtopics.ingest.source import Source
from microtopics.ingest.validation import refusal

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_RECORDS = 2000  # Reading so many takes a few tenths of a second at most.
_POSTS, _TEXT_LENGTH = 3, 200
_SHOWN = ("id", "author", "created_at", "parent_id", "text", "urls")


class Inspection(NamedTuple):
    """Of sources that are read alike. The counts and the posts are from the start of the first."""

    note: Note
    """`source`, `sources`, `form`, `columns` by their roles, and the `kept` and `unused` columns."""
    counts: Counter[str]
    posts: list[dict[str, Any]]
    rejects: list[str]
    """The place and the reason of the first few."""

    def __str__(self) -> str:
        counts = self.counts
        fates = (f"{counts[kind]:,} {name}" for kind, name in _KINDS.items() if counts[kind])
        which = "The first" if counts["records"] == _RECORDS else "All"
        lines = [f"{which} {counts['records']:,} records: {', '.join(fates)}."]
        lines += [coverage_line("those posts", counts), *(f"Rejected: {reject}." for reject in self.rejects)]
        for post in self.posts:
            time = post["created_at"] and f"{post['created_at']:%Y-%m-%d %H:%M:%S} UTC"
            details = (post["id"], post["author"], time, post["parent_id"] and f"answers {post['parent_id']}")
            text = " ".join(post["text"][:_TEXT_LENGTH].split())
            lines += [" | ".join(" ".join(detail.split()) for detail in details if detail), f"  {text}"]
        return "\n".join([*note_lines([self.note], ALL_COLUMNS), *(f"  {line}" for line in lines)])


_KINDS = {
    records.POST: "posts",
    records.PRIVATE: "private",
    records.DELETION: "deletions",
    records.ERASURE: "deleted accounts",
    records.OTHER_EVENT: "other events",
    records.REJECT: "rejected",
}


def inspect_inputs(
    inputs: Sequence["str | DataFrame"], settings: InputSettings, earlier: Readings, spark: Callable[[], "SparkSession"]
) -> list[Inspection]:
    names = [name for name in inputs if isinstance(name, str)]
    listed = list_sources(names, settings, None, earlier) if names else []
    found: list[tuple[Source, DataFrame | None]] = [(source, None) for source in listed if source.kind == "file"]
    if len(found) < len(listed) or len(names) < len(inputs):
        found += _tables(listed, [frame for frame in inputs if not isinstance(frame, str)], settings, earlier, spark)
    sources = [source for source, _ in found]
    require_kept(() if earlier else settings.keep, sources)  # A store's later inputs may lack a column that it keeps.
    return [_inspection(note, *found[at], settings) for at, note in notes_on(sources).items()]


def _tables(
    listed: list[Source],
    frames: list["DataFrame"],
    settings: InputSettings,
    earlier: Readings,
    spark: Callable[[], "SparkSession"],
) -> list[tuple[Source, "DataFrame"]]:
    from microtopics.ingest.frames import DATAFRAME, describe_frame
    from microtopics.ingest.scans import open_table

    opened = [(source, open_table(spark(), source)) for source in listed if source.kind == "table"]
    opened += [(DATAFRAME, frame) for frame in frames]
    return [(describe_frame(frame, source, settings, earlier), frame) for source, frame in opened]


def _first_records(source: Source, frame: "DataFrame | None", settings: InputSettings) -> list[dict[str, Any]]:
    if frame is None:
        read = parser.records_in(source, settings, batch_rows=_RECORDS)
    else:
        from microtopics.ingest.frames import field_columns

        rows = field_columns(frame, source).limit(_RECORDS).toArrow().combine_chunks()
        read = batches.table_batches(rows.to_batches(), source, settings)
    found: list[dict[str, Any]] = []
    for batch in read:
        found += pa.table(batch).select([*_SHOWN, "kind", "content_id", "record", "reason"]).to_pylist()
        if len(found) >= _RECORDS:
            break
    return found[:_RECORDS]


def _inspection(note: Note, source: Source, frame: "DataFrame | None", settings: InputSettings) -> Inspection:
    rows = _first_records(source, frame, settings)
    for row in rows:
        if row["kind"] == records.REFUSAL:
            raise refusal(source.name, row["record"], row["reason"])
    posts = [row | {"id": row["id"] or row["content_id"]} for row in rows if row["kind"] == records.POST]
    ids, counts = {post["id"] for post in posts}, Counter(row["kind"] for row in rows)
    counts.update(
        records=len(rows),
        with_time=sum(post["created_at"] is not None for post in posts),
        with_author=sum(post["author"] is not None for post in posts),
        with_parent=sum(post["parent_id"] is not None for post in posts),
        with_found_parent=sum(post["parent_id"] in ids for post in posts),
        with_links=sum(bool(post["urls"] or LINK.search(post["text"])) for post in posts),
    )
    rejects = [f"{row['record']}: {row['reason']}" for row in rows if row["kind"] == records.REJECT]
    return Inspection(
        note, counts, [{name: post[name] for name in _SHOWN} for post in posts[:_POSTS]], rejects[:_POSTS]
    )
