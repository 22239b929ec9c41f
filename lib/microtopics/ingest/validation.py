"""The rules of reading, applied to whole columns. The records of every file, table and DataFrame pass through here."""

from collections.abc import Callable, Mapping
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from microtopics.errors import UserError
from microtopics.ingest import records
from microtopics.ingest.arrays import Column, Faults, add_fault, mask, strings, trimmed
from microtopics.ingest.ids import content_ids, read_authors, read_ids
from microtopics.ingest.kept import EVERY_COLUMN, read_kept
from microtopics.ingest.lists import read_lists
from microtopics.ingest.platforms import weibo
from microtopics.ingest.records import DELETION, ERASURE, POST, PRIVATE, Unreadable
from microtopics.ingest.settings import InputSettings
from microtopics.ingest.source import Source
from microtopics.ingest.times import bare_dates, read_times
from microtopics.ingest.vectors import read_vectors
from microtopics.ingest.visibility import read_visibility

_TIME_EXCERPT_LENGTH = 80  # Enough of an unreadable time to find it in its file.
ROW_WITH_ID = "the row with the id "


def validate(
    columns: Mapping[str, Column],
    source: Source,
    settings: InputSettings,
    faults: Faults,
    locate: Callable[[int], str] | None,
) -> dict[str, pa.Array]:
    """Each record's kind and typed fields. Of a record that is no post, no content is left.

    `columns` has the raw fields, named as in the plain form or in `records.Record`, and `faults` the errors of
    parsing. `locate` gives a row's place in a file. A table's rows have none, and are named by their ids.
    """
    count = len(columns["text"])
    kinds, unknown_visibilities = _kinds(columns, count, settings)
    is_post, is_deletion, is_erasure, is_private = (
        mask(pc.equal(kinds, k)) for k in (POST, DELETION, ERASURE, PRIVATE)
    )
    ids = read_ids(columns.get("id", pa.nulls(count)), faults)
    if source.has_ids:
        add_fault(faults, np.flatnonzero(mask(ids.is_null())), "no id")
    content_faults: Faults = {}
    fields = _content(columns, source, settings, content_faults)
    # A private record keeps its id if it has a sound one, since the store may hold the post from its public days.
    is_named = is_private & ~np.isin(np.arange(count), list(faults if source.has_ids else content_faults))
    # A deletion needs only its id, an erasure its author, and a record that is left out nothing.
    faults = {row: error for row, error in faults.items() if is_post[row] or is_deletion[row]}
    faults = {row: error for row, error in content_faults.items() if is_post[row]} | faults
    add_fault(faults, np.flatnonzero(is_erasure & mask(fields["author"].is_null())), "no account")
    failed = np.isin(np.arange(count), list(faults))
    is_post, is_deletion = is_post & ~failed, is_deletion & ~failed

    fields["content_id"] = pa.nulls(count, pa.string()) if source.has_ids else content_ids(fields)
    needed = dict.fromkeys(("author", "created_at"), is_post | is_erasure)
    needed |= dict.fromkeys(("content_id", "ends_in_id"), is_post | is_named)
    fields = {name: _only(needed.get(name, is_post), field) for name, field in fields.items()}
    fields |= {
        "kind": kinds,
        "id": _only(is_post | is_deletion | is_named, ids),
        "record": pa.nulls(count, pa.string()),
        "kept": read_kept(columns, is_post, is_verbatim=EVERY_COLUMN in settings.keep),
    }
    fields["reason"] = pc.coalesce(fields["reason"], _only(is_private, unknown_visibilities))
    failures = [_failure(faults[row], locate(row) if locate else _row_name(ids[row].as_py())) for row in sorted(faults)]
    for name, replacements in zip(("kind", "record", "reason"), zip(*failures, strict=True), strict=False):
        fields[name] = pc.replace_with_mask(fields[name], failed, pa.array(replacements, pa.string()))
    return fields | {"global_id": pa.array(columns.get("global_id", pa.nulls(count)), pa.bool_()).fill_null(False)}


def _kinds(columns: Mapping[str, Column], count: int, settings: InputSettings) -> tuple[pa.Array, pa.Array]:
    """Each record's kind, and its visibility if that is unknown."""
    kinds = pa.array(columns["kind"], pa.string()).fill_null(POST) if "kind" in columns else pa.repeat(POST, count)
    if settings.include_private:
        kinds = pc.if_else(pc.equal(kinds, PRIVATE), POST, kinds)
    if settings.include_private or "visibility" not in columns:
        return kinds, pa.nulls(count, pa.string())
    is_private, unknown = read_visibility(columns["visibility"], columns["text"])
    return pc.if_else(is_private & mask(pc.equal(kinds, POST)), PRIVATE, kinds), unknown


def _content(
    columns: Mapping[str, Column], source: Source, settings: InputSettings, faults: Faults
) -> dict[str, pa.Array]:
    count = len(columns["text"])

    def column(name: str) -> Column:
        return columns.get(name, pa.nulls(count))

    lists = read_lists(columns, count, faults)
    has_own_zone = source.format == "weibo"
    zone = ZoneInfo(weibo.TIMEZONE if has_own_zone else settings.timezone)
    texts = _texts(columns["text"], lists["urls"], settings, faults)
    order = settings.date_order or source.reading.date_order
    created = read_times(column("created_at"), zone, order, faults, columns.get("timezone"))
    # A time that cannot be read is counted, and the post is kept without it.
    notes = pa.array([None, None if has_own_zone else records.ZONELESS, records.UNREADABLE])
    unread = created.written.filter(created.is_unreadable).cast(pa.string()).to_pylist()
    examples = pa.array([repr(time)[:_TIME_EXCERPT_LENGTH] for time in unread], pa.string())
    return lists | {
        "text": texts,
        "created_at": created.instants,
        "written_day": bare_dates(created, zone) if has_own_zone else pa.nulls(count, pa.date32()),
        "time_note": notes.take(created.is_zoneless + 2 * created.is_unreadable),
        "reason": pc.replace_with_mask(pa.nulls(count, pa.string()), created.is_unreadable, examples),
        "edited_at": read_times(column("edited_at"), zone, order, faults).instants,
        "vector": read_vectors(column("vector"), source.has_vectors or bool(settings.columns.get("vector")), faults),
        "author": read_authors(column("author"), faults),
        # These only help to erase a post, so a fault in them does not cost it.
        "author_id": read_ids(column("author_id"), {}),
        "repost_author": read_ids(column("repost_author"), {}),
        "parent_id": read_ids(column("parent_id"), faults),
        "conversation_id": read_ids(column("thread_id"), faults),
        "repost_of": read_ids(column("repost_of"), faults),
        "open_end": pc.if_else(pa.array(column("is_open"), pa.bool_()), source.size, None),
        "ends_in_id": pa.array(column("ends_in_id"), pa.bool_()),
        "language": trimmed(column("language")),
    }


def _texts(column: Column, urls: pa.Array, settings: InputSettings, faults: Faults) -> pa.Array:
    def number(value: object) -> str | None:
        """A post may say "2024", in a file whose writer guessed at types. NaN is pandas' null."""
        if type(value) not in (int, float):
            raise Unreadable("no text")
        return str(value) if value == value else None

    texts = strings(column, number, faults)
    texts.validate(full=True)  # Nothing has checked yet that the strings of a Parquet file are UTF-8.
    add_fault(faults, np.flatnonzero(mask(texts.is_null()) & (pc.list_value_length(urls).to_numpy() == 0)), "no text")
    is_long = mask(pc.greater(pc.utf8_length(texts), settings.max_text_length))
    add_fault(faults, np.flatnonzero(is_long), "the text is longer than input.max_text_length")
    return texts.fill_null("")


def _only(keep: np.ndarray, field: pa.Array) -> pa.Array:
    """The field with a null, or an empty list, in the other rows."""
    if keep.all():
        return field
    return pc.if_else(keep, field, pa.scalar([] if pa.types.is_list(field.type) else None, field.type))


def _row_name(post_id: str | None) -> str:
    return "a row" if post_id is None else ROW_WITH_ID + post_id


def _failure(error: Exception, place: str) -> tuple[str, str, str]:
    """The `kind`, `record` and `reason` of a record with this error.

    Nothing is quoted, since nobody can tell whether a broken record is private, or whose erasure should remove it.
    """
    if isinstance(error, UserError):
        return records.REFUSAL, place, str(error)
    reason = str(error) if isinstance(error, Unreadable) else "not a post of this format"
    return records.REJECT, place, reason


def refusal(source: str, place: str | None, reason: str | None) -> UserError:
    return UserError(f"{source}, {place}: {reason}" if place else f"{source}: {reason}")


def unreadable_times(source: str, example: str | None) -> UserError:
    return UserError(
        f"{source}: most times cannot be read, such as {example}. Write them as 2024-01-31T18:05:00Z, "
        "name another column with --set input.columns.created_at=NAME, or leave NAME empty to go without times."
    )
