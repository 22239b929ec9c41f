"""From what a parser found to a record with the right types, or the reason why there is none."""

from collections.abc import Iterable
from zoneinfo import ZoneInfo

from microtopics.errors import UserError
from microtopics.ingest import records
from microtopics.ingest.ids import NULLS, PADDING, clean_id
from microtopics.ingest.records import Record, Unreadable
from microtopics.ingest.settings import InputSettings
from microtopics.ingest.times import read_time
from microtopics.ingest.vectors import looks_like_vector, read_vector

# What a parser raises on a record of another shape than it expects.
_MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError, ArithmeticError)
FAULTS = (Unreadable, UserError, *_MISSHAPEN)


class Checker:
    def __init__(
        self, settings: InputSettings, has_ids: bool = True, timezone: str | None = None, has_vectors: bool = False
    ) -> None:
        """`timezone` is the format's own, where it has one. `has_vectors` says that `vector` holds nothing else."""
        self._has_vectors = has_vectors or bool(settings.columns.get("vector"))
        self._settings, self._has_ids = settings, has_ids
        self._zone = ZoneInfo(timezone or settings.timezone)
        self._zoneless = None if timezone else records.ZONELESS

    def check(self, record: Record) -> Record:
        if record.kind == records.PRIVATE and self._settings.include_private:
            record.kind = records.POST
        if record.kind not in (records.POST, records.DELETION):
            return Record(record.kind)
        record.id = clean_id(record.id)
        if record.id is None and self._has_ids:
            raise Unreadable(records.NO_ID)
        if record.kind == records.DELETION:
            return Record(records.DELETION, record.id, global_id=record.global_id)
        self._check_lists(record)
        self._check_text(record)
        self._check_times(record)
        if record.vector is not None:
            is_meant = self._has_vectors or looks_like_vector(record.vector)
            record.vector = read_vector(record.vector) if is_meant else None
        record.author, record.parent_id = clean_id(record.author), clean_id(record.parent_id)
        record.conversation_id, record.repost_of = (
            clean_id(record.conversation_id),
            clean_id(record.repost_of),
        )
        record.language = _text(record.language)
        return record

    def _check_text(self, record: Record) -> None:
        if record.text is None and record.urls:
            record.text = ""
        if not isinstance(record.text, str):
            raise Unreadable(records.NO_TEXT)
        if len(record.text) > self._settings.max_text_length:
            raise Unreadable(records.LONG_TEXT)

    def _check_times(self, record: Record) -> None:
        """A time that cannot be read costs the post its time, and is counted."""
        written = record.created_at
        try:
            record.created_at, zoneless = self._time(written)
            record.time_note = self._zoneless if zoneless else None
        except ValueError:
            record.created_at, record.time_note, record.reason = None, records.UNREADABLE, repr(written)[:80]
        try:
            record.edited_at = self._time(record.edited_at)[0]
        except ValueError:
            record.edited_at = None

    def _time(self, value: object) -> tuple[int | None, bool]:
        if value is None or value != value or (isinstance(value, str) and value.strip() in NULLS):
            return None, False
        return read_time(value, self._zone, self._settings.date_order)

    @staticmethod
    def _check_lists(record: Record) -> None:
        record.urls = _texts(record.urls) if record.urls else ()
        record.short_urls = _texts(record.short_urls) if record.short_urls else ()
        record.replaces = _texts(map(clean_id, record.replaces)) if record.replaces else ()
        if record.entities:
            named = ((kind, _text(name)) for kind, name in record.entities)
            record.entities = list(dict.fromkeys(entity for entity in named if entity[1]))
        if record.cards:
            cards = ((_text(url), _text(title), _text(summary)) for url, title, summary in record.cards)
            record.cards = list(dict.fromkeys(card for card in cards if card[0] and (card[1] or card[2])))


def failure(error: Exception, place: str, excerpt: str = "") -> Record:
    """The record that stands for one of `FAULTS`."""
    if isinstance(error, UserError):
        return Record(records.REFUSAL, record=place, reason=str(error))
    reason = str(error) if isinstance(error, Unreadable) else "not a post of this format"
    shown = excerpt[: records.EXCERPT_LENGTH].rstrip().encode(errors="replace").decode()
    return Record(records.REJECT, record=f"{place}: {shown}" if shown else place, reason=reason)


def refusal(source: str, place: str | None, reason: str | None) -> UserError:
    return UserError(f"{source}, {place}: {reason}" if place else f"{source}: {reason}")


def unreadable_times(source: str, example: str | None) -> UserError:
    return UserError(
        f"{source}: most times cannot be read, such as {example}. Write them as 2024-01-31T18:05:00Z, "
        "name another column with --set input.columns.created_at=NAME, or leave NAME empty to go without times."
    )


def _text(value: object) -> str | None:
    return (value.strip(PADDING) or None) if isinstance(value, str) else None


def _texts(values: Iterable[object]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(_text, values))))
