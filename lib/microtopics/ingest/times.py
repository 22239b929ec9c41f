"""Times in the ways that people and platforms write them."""

import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import lru_cache

from dateutil import parser

from microtopics.errors import UserError
from microtopics.ingest.settings import DateOrder

FIRST_YEAR, LAST_YEAR = 1700, 2200  # outside them stand placeholders, such as year 1 or 9999
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_NUMBER = re.compile(r"[0-9]{1,19}(?:\.[0-9]+)?")
_COMPACT_DATE = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d(?:[0-2]\d[0-5]\d(?:[0-5]\d)?)?")
_TWITTER = re.compile(r"\w{3} \w{3} \d\d \d\d:\d\d:\d\d [+-]\d{4} \d{4}")
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(?:\d{4}|\d\d)(?![\d:])")
# dateutil would read GMT+8 as POSIX does, eight hours behind.
_ZONE_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-]\d)")
_CHINESE_DATE = re.compile(r"(\d{4})年(\d\d?)月(\d\d?)日")
_LONGEST = 80


def read_time(value: object, zone: tzinfo, order: DateOrder | None = None) -> tuple[int, bool]:
    """Microseconds since 1970, and whether `zone` had to be assumed. ValueError if it is no time."""
    moment = _moment(value, order)
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        raise ValueError(value)
    zoneless = moment.tzinfo is None
    return ((moment.replace(tzinfo=zone) if zoneless else moment) - _EPOCH) // _MICROSECOND, zoneless


def _moment(value: object, order: DateOrder | None) -> datetime:
    if isinstance(value, datetime):
        return value
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day)
    text = str(value).strip()
    if len(text) > _LONGEST:
        raise ValueError(text)
    if _NUMBER.fullmatch(text) and not _COMPACT_DATE.fullmatch(text):
        return _from_epoch(Decimal(text))
    try:
        return _written(text, order) if text.isdigit() else datetime.fromisoformat(text)
    except ValueError:
        return _written(text, order)


def _from_epoch(number: Decimal) -> datetime:
    """Seconds, milliseconds, microseconds or nanoseconds: from 1973 on, their ranges do not overlap."""
    if number < 10**8:
        raise ValueError(number)
    while number >= 10**11:
        number /= 1000
    return _EPOCH + timedelta(microseconds=int(number * 10**6))


@lru_cache(maxsize=4096)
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
    if name:  # CST is in Chicago and in China
        raise ValueError(name)
    return None
