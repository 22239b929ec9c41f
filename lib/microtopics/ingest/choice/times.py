"""The merits of a column as a post's time, or as a part of it."""

import numpy as np

from microtopics.ingest.choice.candidates import Candidate, Chosen, Merit
from microtopics.ingest.choice.names import UNKNOWN
from microtopics.ingest.times import zone_named

_HOUR = 3_600e6
_WIDEST_OFFSET = 14 * _HOUR
_OFFSET_STEP, _ROUNDING = _HOUR / 4, _HOUR / 60


def created_at(column: Candidate, _: Chosen) -> Merit:
    usual, is_named = column.usualness("created_at"), column.says("time created", UNKNOWN)
    if usual or is_named:
        is_readable = column.moments.is_readable
    elif column.tags <= {UNKNOWN, "post"}:
        # One moment for all rows is that of the export. Only without a header is a bare number taken for a time.
        is_time = column.is_date or (column.name.isdigit() and column.is_epoch)
        is_readable = is_time and (len(set(column.filled)) > 1 or not column.moments.exactness[1])
    else:
        return None
    # A usual name with times that cannot be read is chosen last, so that the run stops and says so.
    if not (is_readable or usual):
        return None
    return is_readable, column.fullness, _standing(column), usual


def most_exact(best: Candidate, ranked: list[Candidate]) -> tuple[Candidate, list[Candidate]]:
    """Of the columns that tell the same time as `best` the most exact, and those that rival it with another."""
    if not best.moments.is_readable:
        return best, []
    readable = [column for column in ranked if column.moments.is_readable and column.fullness >= best.fullness]
    same = [column for column in readable if _agree(best, column)]
    rivals = [column for column in readable if column not in same and _standing(column) == _standing(best)]
    # A collector that listens all the time adds each post within a minute, so agreeing does not make up for a name.
    named = [column for column in same if column.says("time created", UNKNOWN) or not best.moments.exactness[1]]
    return max([best, *named], key=lambda column: column.moments.exactness), rivals


def _standing(column: Candidate) -> tuple[bool, ...]:
    is_named = column.says("time created", UNKNOWN)
    is_own_name = column.name == "created_at"
    return is_named or not column.is_number, UNKNOWN not in column.tags, is_named, "created" in column.tags, is_own_name


def _agree(one: Candidate, other: Candidate) -> bool:
    """Whether they differ by no more than a zone, or than a day where one has no time of day."""
    gaps = np.abs(one.moments.micros - other.moments.micros)
    gaps = gaps[~np.isnan(gaps)]
    if not len(gaps):  # Day and month cannot be told apart in one of them.
        return UNKNOWN not in other.tags
    if not (one.moments.exactness[1] and other.moments.exactness[1]):
        return bool(np.mean(gaps <= _WIDEST_OFFSET + 24 * _HOUR) > 0.9)
    is_offset = (gaps <= _WIDEST_OFFSET) & ((gaps + _ROUNDING) % _OFFSET_STEP <= 2 * _ROUNDING)
    return bool(np.mean(is_offset) > 0.9)


def time_of_day(column: Candidate, chosen: Chosen) -> Merit:
    date = chosen.get("created_at")
    if date is None or date.moments.exactness[1] or not date.moments.is_readable:
        return None
    is_named = column.says("time created") or column.name.isdigit()
    return (column.fullness,) if is_named and (column.is_clock or (date.is_serial and _is_fraction(column))) else None


def _is_fraction(column: Candidate) -> bool:
    return "time" in column.tags and column.mostly(lambda text: text.startswith("0.") and text[2:].isdigit())


def timezone(column: Candidate, chosen: Chosen) -> Merit:
    date = chosen.get("created_at")
    if date is None or date.moments.exactness[2] or not column.says("zone", "time") or column.share(zone_named) < 1:
        return None
    # A zone that differs from row to row is often that of the author's profile. Two are summer and winter.
    return (column.fullness,) if "time_of_day" in chosen or len(set(column.filled)) <= 2 else None


def edited_at(column: Candidate, _: Chosen) -> Merit:
    usual = column.usualness("edited_at")
    is_named = column.says("edited", "time") and column.moments.is_readable
    return (bool(column.fullness), usual) if usual or is_named else None
