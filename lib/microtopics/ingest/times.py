"""Times in the ways that people and platforms write them."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pyarrow as pa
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
_LONGEST = 80  # JavaScript's form, with the zone's full name, is the longest. dateutil is slow on long text.


class Times(NamedTuple):
    instants: pa.Array
    is_zoneless: np.ndarray
    is_unreadable: np.ndarray
    written: pa.Array


def read_times(column: Column, zone: tzinfo, order: DateOrder | None, faults: Faults) -> Times:
    """A time that names no zone is taken to be in `zone`. An ambiguous date is a fault that stops the run."""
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
    micros[is_zoneless] -= _offsets(micros[is_zoneless], zone)
    return Times(pa.array(micros, TIMESTAMP, mask=~is_read), is_zoneless, mask(written.is_valid()) & ~is_read, written)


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
    micros, is_zoneless = np.array(found, np.int64)[codes].T
    return micros, is_zoneless.astype(bool)


def _moment(text: str, order: DateOrder | None) -> datetime:
    if len(text) > _LONGEST:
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
    text = _CHINESE_DATE.sub(r"\1-\2-\3 ", _ZONE_BEFORE_OFFSET.sub("", text.partition(" (")[0]))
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
        raise UserError(f"the date {text!r} does not fit input.date_order={order}. Mend the one or the other.")
    return order == "dmy"


def _named_zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name:  # An abbreviation is ambiguous: CST is used in Chicago and in China.
        raise ValueError(name)
    return None
