"""Finds the separator and the header of a CSV file, or that it has no header."""

import csv
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from microtopics.ingest.choice.candidates import LINK, NUMBER, PROSE
from microtopics.ingest.choice.names import UNKNOWN, tags_of
from microtopics.ingest.columns import find_columns
from microtopics.ingest.files.csv_files import NO_SEPARATOR, Layout, with_quoting
from microtopics.ingest.platforms import weibo
from microtopics.ingest.settings import Role

_SEPARATORS = ",\t;|"
_LINES_ABOVE_HEADER = 30  # Analytics tools put a title and a summary of the query above the table.
_ROWS_BELOW = 100  # Enough for the table's rows to outnumber those lines.
_LEAST_EVENNESS = 0.7  # A table may have some broken rows. The lines of a text agree in their commas less often.
_MARKUP = re.compile(r"""\s*(?:[\[{]\s*$|\[?\s*\{\s*["']|<[?!]|<html|```)""")  # Such a file is no table at all.
_YEAR = re.compile(r"(?:19|20)\d\d")
_TIME = re.compile(r"\d\d:\d\d|\d[/.-]\d\d?[/.-]\d")


class _Merit(NamedTuple):
    has_text: bool
    known: int
    width: int


class _Table(NamedTuple):
    """The file's first rows, split at the separator that gives most of them one width."""

    separator: str
    width: int
    rows: dict[int, list[str]]
    """Those of that width, by their first line."""
    evenness: float


def find_layout(lines: Sequence[str], chosen: Mapping[Role, str], by_name: bool = False) -> Layout:
    """`by_name` takes the first line with a usual name for the header, whatever else it holds."""
    layouts = [_split(number, line, chosen) for number, line in enumerate(lines[:_LINES_ABOVE_HEADER], 1)]
    return with_quoting(_named_header(layouts, chosen) if by_name else _header(lines, layouts, chosen), lines)


def lasting_layout(found: Layout, earlier: Layout | None, lines: Sequence[str]) -> Layout:
    """The layout in which a file was first read, if it still fits. More rows could tip the guess."""
    if earlier is None or earlier.is_headless != found.is_headless:
        return found
    above = lines[earlier.header_line - 1 : earlier.header_line]
    fits = earlier.is_headless or any(_layout(0, line, earlier.separator).header == earlier.header for line in above)
    return with_quoting(earlier, lines) if fits else found


def _header(lines: Sequence[str], layouts: list[Layout], chosen: Mapping[Role, str]) -> Layout:
    tables = (_table(lines, separator) for separator in _SEPARATORS)
    table = max(tables, key=lambda table: (table.width > 1, table.evenness, table.width))
    first_data = next((line for line, cells in table.rows.items() if _is_data(cells, chosen)), len(lines) + 1)
    if options := _possible_headers(lines, layouts, table, first_data, chosen):
        best = max(options, key=lambda layout: (_count_names(layout, chosen), len(layout.header) == table.width))
        may_be_unknown_names = len(best.header) == table.width and not any(map(PROSE.search, best.header))
        if _count_names(best, chosen) or may_be_unknown_names:
            return best
    return layouts[0] if any(_MARKUP.match(line) for line in lines[:3]) else _headless(lines, table, first_data)


def _possible_headers(
    lines: Sequence[str], layouts: list[Layout], table: _Table, first_data: int, chosen: Mapping[Role, str]
) -> list[Layout]:
    """The table's first full row above its data, and the line with the most usual names, in the file's order."""
    full = (line for line, cells in table.rows.items() if line < first_data and 2 * sum(map(bool, cells)) > table.width)
    options = [_layout(line, lines[line - 1], table.separator) for line in islice(full, 1) if table.width > 1]
    # Below a row of data, a line of a long text may read "post", so one usual name is not enough there.
    likely = (layout for layout in layouts if layout.header_line < first_data or _merit(layout, chosen).known > 1)
    if named := [layout for layout in likely if not _is_data(layout.header, chosen)]:
        options.append(_named_header(named, chosen))
    options.sort(key=lambda layout: layout.header_line)
    is_later_a_post = [any(map(_is_sentence, layout.header)) for layout in options] == [False, True]
    return options[:1] if is_later_a_post else options


def _headless(lines: Sequence[str], table: _Table, first_data: int) -> Layout:
    has_data = first_data <= len(lines)
    # Sentences have commas too, but with a space after them, and not as many in each line.
    is_prose = all(f"{table.separator} " in lines[line - 1] for line in table.rows) and not has_data
    if table.width == 1 or table.evenness < _LEAST_EVENNESS or is_prose:
        return Layout(("1",), 0, NO_SEPARATOR, padded=False, is_headless=True)
    numbers = tuple(str(number) for number in range(1, table.width + 1))
    ends_in_text = 2 * sum(bool(PROSE.search(cells[-1])) for cells in table.rows.values()) > len(table.rows)
    return Layout(numbers, 0, table.separator, padded=False, is_headless=True, ends_in_text=ends_in_text)


def _table(lines: Sequence[str], separator: str) -> _Table:
    rows, line = {}, 1
    # With tabs or pipes, a quote is often only a part of the text.
    is_quoted = separator in ",;" or any('"\n' in text for text in lines)
    first = lines[: _LINES_ABOVE_HEADER + _ROWS_BELOW]
    reader = csv.reader(first, delimiter=separator, skipinitialspace=True, quotechar='"' if is_quoted else None)
    with suppress(csv.Error):
        for cells in reader:
            if any(map(str.strip, cells)):
                rows[line] = [cell.strip() for cell in cells]
            line = reader.line_num + 1
    widths = Counter(map(len, rows.values()))
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    even = {line: cells for line, cells in rows.items() if len(cells) == width}
    return _Table(separator, width, even, len(even) / max(len(rows), 1))


def _is_data(cells: Sequence[str], chosen: Mapping[Role, str]) -> bool:
    """Whether it has a number, a time or a link. A header may have those too, as years or as pandas' 0, 1, 2."""
    values = [
        cell
        for cell in cells
        if NUMBER.fullmatch(cell) or LINK.fullmatch(cell) or (len(cell) < 40 and _TIME.search(cell))
    ]
    if not values or list(cells) == [str(number) for number in range(len(cells))]:
        return False
    known = _usual_names(cells, chosen)
    may_be_years = "text" in known and all(cell == "0" or _YEAR.fullmatch(cell) for cell in values)
    return not may_be_years and len(set(known.values())) < 3


def _usual_names(cells: Sequence[str], chosen: Mapping[Role, str]) -> dict[Role, int]:
    worded = {role: name for role, name in chosen.items() if not name.isdecimal()}
    return find_columns(cells, {**weibo.columns(cells), **worded})


def _count_names(layout: Layout, chosen: Mapping[Role, str]) -> int:
    """How many of its cells are names of columns that we know, or made of such words."""
    known = _usual_names(layout.header, chosen).values()
    worded = (at for at, name in enumerate(layout.header) if tags_of(name) - {UNKNOWN} and not _is_sentence(name))
    return len({*known, *worded})


def _is_sentence(name: str) -> bool:
    return UNKNOWN in tags_of(name) and PROSE.search(name) is not None


def _named_header(layouts: Sequence[Layout], chosen: Mapping[Role, str]) -> Layout:
    """The first line that names a text column, or else the one with the most usual names."""
    merits = {layout: _merit(layout, chosen) for layout in layouts}
    best, *later = [layout for layout in layouts if merits[layout].has_text] or [
        max(layouts, key=lambda layout: (merits[layout].known, any(layout.header)))
    ]
    # A title such as "Post" also names a text column, so a later line wins if it is wider and has more known names.
    for layout in later if "text" not in best.header else ():
        if merits[layout].known > merits[best].known and merits[layout].width > merits[best].width:
            best = layout
    return best


def _merit(layout: Layout, chosen: Mapping[Role, str]) -> _Merit:
    found = _usual_names(layout.header, chosen)
    return _Merit("text" in found, len(found), sum(map(bool, layout.header)))


def _split(number: int, line: str, chosen: Mapping[Role, str]) -> Layout:
    """At the separator that gives the most usual names."""
    separators = [separator for separator in _SEPARATORS if separator in line] or [NO_SEPARATOR]
    return max((_layout(number, line, mark) for mark in separators), key=lambda layout: _merit(layout, chosen))


def _layout(number: int, line: str, separator: str) -> Layout:
    # The cut keeps a name within the csv module's default limit of 131,072 characters.
    names = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
    return Layout(tuple(name.strip() for name in names), number, separator, f"{separator} " in line)
