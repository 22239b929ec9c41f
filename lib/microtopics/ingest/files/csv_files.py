"""CSV files: finds the style of quoting, and reads rows past broken ones."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from microtopics.ingest.records import LONG_RECORD

NO_SEPARATOR = "\x1f"  # For a file with one column, since the csv module must be given some separator.
_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum|summe|gesamt|合计|总计)\W*", re.IGNORECASE)
_FIGURE = re.compile(r"[-+=$€£]?[\d.,' %]*|=\w+\(.*\)")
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
    is_headless: bool = False  # `header` has the columns' numbers, and `header_line` is the last line above the rows.
    ends_in_text: bool = False  # Without a header, a last column of sentences may hold separators that nobody quoted.

    def reader(self, lines: Iterable[str]) -> Iterator[list[str]]:
        options = _QUOTINGS[self.quoting]
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=self.padded, strict=True, **options)


class Row(NamedTuple):
    line: int
    written: str
    cells: list[str]
    fault: str | None
    is_in_quotes: bool
    """It follows a quote that the file never closes, and so may be a line of a text that is cut short."""


def with_quoting(layout: Layout, lines: Sequence[str]) -> Layout:
    """The style of quotes in which the file's first lines have the fewest faults."""
    quotings = [replace(layout, quoting=quoting) for quoting in _QUOTINGS]
    # The last line may be cut short, so its open quote must not count as a fault.
    return min(quotings, key=lambda option: _faults(lines[:-1], option, sum(map(len, lines))))


def _faults(lines: Sequence[str], layout: Layout, limit: int) -> float:
    if (
        layout.quoting == "none"
        and layout.separator != "\t"
        and not (layout.is_headless and layout.separator in "|" + NO_SEPARATOR)
    ):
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
            if layout.ends_in_text and len(cells) > (width := len(layout.header)):
                cells[width - 1 :] = [layout.separator.join(cells[width - 1 :])]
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


def without_totals(rows: Iterator[Row]) -> Iterator[Row]:
    """A spreadsheet's last row may sum the others up. It gets a fault."""
    for row in rows:
        while _is_total(row):
            if (following := next(rows, None)) is None:
                yield row._replace(fault="a row of totals")
                return
            yield row
            row = following
        yield row


def _is_total(row: Row) -> bool:
    if len(row.cells) < 2 or not _TOTAL.fullmatch(row.cells[0] or next(filter(None, row.cells), "")):
        return False
    return sum(not _FIGURE.fullmatch(cell.strip()) for cell in row.cells) == 1


def _width_fault(cells: list[str], layout: Layout) -> str | None:
    width = len(layout.header)
    if len(cells) != width and any(map(str.strip, cells)):
        is_short = any(layout.header[len(cells) :])
        # One separator may end a row. With more, the row has other columns, and its cells are out of place.
        if is_short or len(cells) > width + 1 or any(map(str.strip, cells[width:])):
            return f"{len(cells)} fields, where the header has {width}"
    elif (
        cells
        and not layout.is_headless
        and cells[0].strip() == layout.header[0]
        and tuple(map(str.strip, cells)) == layout.header
    ):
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
