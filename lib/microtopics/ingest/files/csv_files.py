"""CSV files: finds the header, the separator and the style of quoting, and reads rows past broken ones."""

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from microtopics.ingest.columns import find_columns
from microtopics.ingest.platforms import weibo
from microtopics.ingest.records import LONG_RECORD
from microtopics.ingest.settings import Role

_SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\x1f"  # For a file with one column, since the csv module must be given some separator.
_LINES_ABOVE_HEADER = 30  # Analytics tools put a title and a summary of the query above the table.
_QUOTINGS: dict[str, dict[str, Any]] = {
    "doubled": {},
    "backslash": {"escapechar": "\\"},  # Spark's default
    "none": {"quoting": csv.QUOTE_NONE},
}


@dataclass(frozen=True)
class Layout:
    header: tuple[str, ...]
    header_line: int
    separator: str
    padded: bool  # A space follows each separator.
    quoting: str = "doubled"

    def reader(self, lines: Iterable[str]) -> Iterator[list[str]]:
        options = _QUOTINGS[self.quoting]
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=self.padded, strict=True, **options)


class _Merit(NamedTuple):
    has_text: bool
    known: int
    width: int


class Row(NamedTuple):
    line: int
    written: str
    cells: list[str]
    fault: str | None
    is_in_quotes: bool
    """It follows a quote that the file never closes, and so may be a line of a text that is cut short."""


def find_layout(head: str, chosen: Mapping[Role, str]) -> Layout:
    lines = list(io.StringIO(head))
    layout = _header(lines[:_LINES_ABOVE_HEADER], chosen)
    quotings = [replace(layout, quoting=quoting) for quoting in _QUOTINGS]
    # The last line may be cut short, so its open quote must not count as a fault.
    return min(quotings, key=lambda option: _faults(lines[:-1], option, len(head)))


def _header(lines: Sequence[str], chosen: Mapping[Role, str]) -> Layout:
    """The first line that names a text column, split at the separator that gives the most known names."""

    def merit(layout: Layout) -> _Merit:
        found = find_columns(layout.header, {**weibo.columns(layout.header), **chosen})
        return _Merit("text" in found, len(found), sum(map(bool, layout.header)))

    def split(number: int, line: str) -> Layout:
        separators = [separator for separator in _SEPARATORS if separator in line] or [_NO_SEPARATOR]
        layouts = (Layout(_names(line, mark), number, mark, f"{mark} " in line) for mark in separators)
        return max(layouts, key=merit)

    layouts = [split(number, line) for number, line in enumerate(lines, 1)]
    best, *later = [layout for layout in layouts if merit(layout).has_text] or [
        max(layouts, key=lambda layout: (merit(layout).known, any(layout.header)))
    ]
    # A title such as "Post" also names a text column, so a later line wins if it is wider and has more known names.
    for layout in later if "text" not in best.header else ():
        if merit(layout).known > merit(best).known and merit(layout).width > merit(best).width:
            best = layout
    return best


def _names(line: str, separator: str) -> tuple[str, ...]:
    # The cut keeps a name within the csv module's default limit of 131,072 characters.
    names = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
    return tuple(name.strip() for name in names)


def _faults(lines: Sequence[str], layout: Layout, limit: int) -> float:
    if layout.quoting == "none" and layout.separator != "\t":
        return float("inf")
    return sum(row.fault is not None for row in list(rows_in(iter(lines), layout, limit))[:-1])


def rows_in(lines: Iterator[str], layout: Layout, limit: int) -> Iterator[Row]:
    """The rows under the header. A quote that is never closed costs its own row, not those after it."""
    # The module's limit is shared by all threads, so each sets the same one. `_Feed` enforces the real limit.
    csv.field_size_limit(2**31 - 1)
    feed = _Feed(islice(lines, layout.header_line, None), limit)
    reader, number = layout.reader(feed), layout.header_line + 1
    is_in_quotes = False
    while True:
        feed.start_row()
        try:
            cells = next(reader)
            fault = _width_fault(cells, layout)
        except StopIteration:
            return
        except csv.Error as error:
            cells, fault = [], LONG_RECORD if feed.length > limit else f"broken quotes: {error}"
            feed.give_back(layout)
        if fault or any(map(str.strip, cells)):
            yield Row(number, "".join(feed.taken), cells, fault, is_in_quotes)
        is_in_quotes = feed.has_ended
        number += len(feed.taken)


def _width_fault(cells: list[str], layout: Layout) -> str | None:
    width = len(layout.header)
    if len(cells) != width and any(map(str.strip, cells)):
        is_short = any(layout.header[len(cells) :])
        if is_short or any(map(str.strip, cells[width:])):
            return f"{len(cells)} fields, where the header has {width}"
    elif cells and cells[0].strip() == layout.header[0] and tuple(map(str.strip, cells)) == layout.header:
        return "repeats the header"
    return None


class _Feed:
    """Lines for the csv module, which can be read again after a row has failed."""

    def __init__(self, lines: Iterator[str], limit: int) -> None:
        self._lines, self._limit = lines, limit
        self._again: deque[str] = deque()
        self.has_ended = False
        self.start_row()

    def start_row(self) -> None:
        self.taken: list[str] = []
        self.length = 0

    def __iter__(self) -> "_Feed":
        return self

    def __next__(self) -> str:
        line = self._again.popleft() if self._again else next(self._lines, None)
        if line is None:
            self.has_ended = True
            raise StopIteration
        self.taken.append(line)
        self.length += len(line)
        if self.length > self._limit:
            raise csv.Error
        return line

    def give_back(self, layout: Layout) -> None:
        """Queue the failed row's lines again, from the first that has enough separators to be a row itself."""
        for position, line in enumerate(self.taken[1:], 1):
            if line.count(layout.separator) >= len(layout.header) - 1:
                self._again.extendleft(reversed(self.taken[position:]))
                del self.taken[position:]
                return
