"""Times in the ways that people and platforms write them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from microtopics.errors import UserError
from microtopics.ingest.arrays import NULLS, Column, Faults, each, mask, strings, trimmed
from microtopics.ingest.settings import DateOrder

TIMESTAMP = pa.timestamp("us", "UTC")
_EPOCH, _UTC_EPOCH, _MICROSECOND = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_DAY = timedelta(days=1) // _MICROSECOND
# A time outside the years 1700 to 2200 is a placeholder, such as year 1 or 9999.
_EARLIEST, _TOO_LATE = ((datetime(year, 1, 1) - _EPOCH) // _MICROSECOND for year in (1700, 2201))
_NUMBER = re.compile(r"[0-9]{1,19}(?:\.[0-9]+)?")
_COMPACT_DATE = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d(?:[0-2]\d[0-5]\d(?:[0-5]\d)?)?")
_TWITTER = re.compile(r"\w{3} \w{3} \d\d \d\d:\d\d:\d\d [+-]\d{4} \d{4}")
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(?:\d{4}|\d\d)(?![\d:])")
# dateutil would read GMT+8 as POSIX does, eight hours behind.
_ZONE_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-]\d)")
_CHINESE_DATE = re.compile(r"(\d{4})年(\d\d?)月(\d\d?)日")
CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[AaPp]\.?[Mm]\.?)? ?(?:Z|UTC|[+-]\d\d:?\d\d)?")
_MIDNIGHT = re.compile(r"[ T]00:00(?::00(?:\.0+)?)?(?:Z|\+00:00)?$")
_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d\d?):?([0-5]\d)?")
# Abbreviations with one usual meaning. CST, IST and BST each have several.
_ZONES = {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2}
_ZONES |= {"EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11}
_ABBREVIATION = rf"\b({'|'.join(_ZONES)})\b"
_SERIAL = re.compile(r"[3-6]\d{4}(?:[.,]\d+)?")  # Spreadsheets count days from 1900. These are 1982 to 2091.
_SERIAL_EPOCH = datetime(1899, 12, 30)
LONGEST_TIME = 80  # JavaScript's form, with the zone's full name, is the longest. dateutil is slow on long text.


class Times(NamedTuple):
    instants: pa.Array
    is_zoneless: np.ndarray
    is_unreadable: np.ndarray
    written: pa.Array


def read_times(
    column: Column, zone: tzinfo, order: DateOrder | None, faults: Faults, zones: Column | None = None
) -> Times:
    """A time that names no zone is in that of its row's `zones`, or in `zone`. An ambiguous date stops the run."""
    if isinstance(column, pa.TimestampArray | pa.Date32Array | pa.Date64Array):
        written, own_zone = column, getattr(column.type, "tz", None)
        micros = column.cast(pa.timestamp("us", own_zone), safe=False).cast(pa.int64()).fill_null(_TOO_LATE).to_numpy()
        is_zoneless = np.full(len(column), own_zone is None)
    else:
        written = trimmed(strings(column, str, faults), NULLS)
        micros, is_zoneless = _parsed(written, order, faults)
    is_read = (micros >= _EARLIEST) & (micros < _TOO_LATE)
    is_zoneless &= is_read
    micros = micros.copy()
    names = pa.array([], pa.string()) if zones is None else trimmed(zones)
    for name in names.unique().drop_null().to_pylist():
        if named := zone_named(name):
            # A date without a time stays on its day.
            rows = is_zoneless & mask(pc.equal(names, name)) & ~_is_bare(written, micros)
            micros[rows] -= _offsets(micros[rows], named)
            is_zoneless &= ~rows
    micros[is_zoneless] -= _offsets(micros[is_zoneless], zone)
    return Times(pa.array(micros, TIMESTAMP, mask=~is_read), is_zoneless, mask(written.is_valid()) & ~is_read, written)


def bare_dates(times: Times, zone: tzinfo) -> pa.Array:
    """The dates that were written without a time, and so were read as midnight in `zone`."""
    micros = times.instants.cast(pa.int64()).fill_null(0).to_numpy()
    local = micros + _offsets(micros, zone)
    return pa.array(
        (local // _DAY).astype(np.int32), pa.date32(), mask=~(times.is_zoneless & _is_bare(times.written, local))
    )


def _is_bare(written: pa.Array, local: np.ndarray) -> np.ndarray:
    return (local % _DAY == 0) & ~mask(pc.match_substring(written.cast(pa.string()), ":"))


def zone_named(name: str) -> tzinfo | None:
    """For an offset such as +0530, an abbreviation with one meaning, or a name such as Europe/Oslo."""
    if offset := _OFFSET.fullmatch(name):
        span = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-span if offset[1] == "-" else span) if span < timedelta(hours=15) else None
    if name in _ZONES:
        return timezone(timedelta(hours=_ZONES[name]))
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name) if "/" in name or name in ("UTC", "GMT") else None
    return None


def with_offsets(texts: pa.Array) -> Column:
    """Times with an offset in place of an abbreviation such as PDT."""
    if not mask(pc.match_substring_regex(texts, _ABBREVIATION)).any():
        return texts
    return [text and re.sub(_ABBREVIATION, lambda name: f"{_ZONES[name[1]]:+03}00", text) for text in texts.to_pylist()]


def is_serial(text: str) -> bool:
    return _SERIAL.fullmatch(text) is not None


def from_serial(text: str) -> str:
    """A spreadsheet's count of days as a date or a time. Any other text stays."""
    if not is_serial(text):
        return text
    moment = _SERIAL_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    return str(moment.date() if text.isdigit() else moment)


def with_clock(date: str | None, clock: str | None) -> str | None:
    """A date and a time of day as one text. A spreadsheet may give the time as a fraction of the day."""
    if clock and re.fullmatch(r"0\.\d+", clock):
        clock = str(timedelta(seconds=min(round(float(clock) * 86_400), 86_399)))
    if not (date and clock and CLOCK.fullmatch(clock)):
        return date
    day = _MIDNIGHT.sub("", date)
    return date if ":" in day else f"{day} {clock}"


def _offsets(local: np.ndarray, zone: tzinfo) -> np.ndarray:
    """The zone's offset at each local time. It is looked up once a day, except on days when the clocks change."""

    def at(times: np.ndarray) -> np.ndarray:
        offsets = (zone.utcoffset(_EPOCH + time * _MICROSECOND) or timedelta() for time in times.tolist())
        return np.array([offset // _MICROSECOND for offset in offsets], np.int64)

    days, day_of = np.unique(local // _DAY * _DAY, return_inverse=True)
    offsets = at(days)[day_of]
    changes = offsets != at(days + _DAY)[day_of]
    offsets[changes] = at(local[changes])
    return offsets


def _parsed(texts: pa.Array, order: DateOrder | None, faults: Faults) -> tuple[np.ndarray, np.ndarray]:
    """Microseconds since 1970, and whether the text names no zone. Each distinct text is parsed once."""

    def parse(text: str) -> tuple[int, bool] | None:
        try:
            moment = _moment(text.strip(), order)
            return (moment - (_UTC_EPOCH if moment.tzinfo else _EPOCH)) // _MICROSECOND, moment.tzinfo is None
        except ValueError:
            return None

    distinct = texts.dictionary_encode(null_encoding="encode")
    codes, refused = distinct.indices.to_numpy(), Faults()
    found = [time or (_TOO_LATE, False) for time in each(distinct.dictionary.to_pylist(), parse, refused)]
    for row in np.flatnonzero(np.isin(codes, list(refused))).tolist():
        faults.setdefault(row, refused[codes[row]])
    micros, is_zoneless = np.array(found, np.int64).reshape(-1, 2)[codes].T
    return micros, is_zoneless.astype(bool)


def _moment(text: str, order: DateOrder | None) -> datetime:
    if len(text) > LONGEST_TIME:
        raise ValueError(text)
    if _NUMBER.fullmatch(text) and not _COMPACT_DATE.fullmatch(text):
        return _from_epoch(Decimal(text))
    try:
        return _written(text, order) if text.isdigit() else datetime.fromisoformat(text)
    except ValueError:
        return _written(text, order)


def _from_epoch(number: Decimal) -> datetime:
    """Seconds, milliseconds, microseconds or nanoseconds. From 1973 (10^8 seconds) on, their ranges do not overlap."""
    if number < 10**8:
        raise ValueError(number)
    while number >= 10**11:
        number /= 1000
    return _UTC_EPOCH + timedelta(microseconds=int(number * 10**6))


def _written(text: str, order: DateOrder | None) -> datetime:
    if _TWITTER.fullmatch(text):
        return datetime.strptime(text, "%a %b %d %H:%M:%S %z %Y")
    day_first = _day_first(text, order)
    text = _CHINESE_DATE.sub(r"\1-\2-\3 ", _ZONE_BEFORE_OFFSET.sub("", text.partition(" (")[0].replace("·", "")))
    try:
        # dateutil fills in what is missing from a default, so two defaults agree only on a whole date.
        first, second = (
            parser.parse(text, default=default, dayfirst=day_first, tzinfos=_named_zone)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
    except (ArithmeticError, TypeError) as error:
        raise ValueError(text) from error
    if first != second:
        raise ValueError(text)
    return first


def order_shown(texts: list[str]) -> DateOrder | None:
    """The only order of day and month that fits all these dates."""
    dates = list(filter(None, map(_DAY_AND_MONTH.search, texts)))
    is_day_first, is_month_first = (any(int(date[part]) > 12 for date in dates) for part in (1, 3))
    return None if is_day_first == is_month_first else "dmy" if is_day_first else "mdy"


def _day_first(text: str, order: DateOrder | None) -> bool:
    if not (numbers := _DAY_AND_MONTH.search(text)):
        return False
    first, second = int(numbers[1]), int(numbers[3])
    if order is None and first != second and 0 < min(first, second) <= max(first, second) <= 12:
        raise UserError(
            f"the date {text!r} may have the day or the month first. "
            "Add --set input.date_order=dmy or --set input.date_order=mdy."
        )
    if order and (second if order == "dmy" else first) > 12:
        raise UserError(f"the date {text!r} does not fit the order {order}. Mend it, or set input.date_order.")
    return order == "dmy"


def _named_zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name:  # An abbreviation is ambiguous: CST is used in Chicago and in China.
        raise ValueError(name)
    return None
