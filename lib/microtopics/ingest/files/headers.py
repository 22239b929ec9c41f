"""Finds the separator and the header of a CSV file, or that it has no header."""

import csv
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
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


def _header(lines: Sequence[str], layouts: list[Layout], chosen: Mapping[Role, str]) -> Layout:
    table = max(
        (_table(lines, separator) for separator in _SEPARATORS), key=lambda t: (t.width > 1, t.evenness, t.width)
    )
    first_data = next((line for line, cells in table.rows.items() if _is_data(cells, chosen)), len(lines) + 1)
    # Below a row of data, a line of a long text may read "post". Above the header, a summary may have a date.
    names = [
        layout
        for layout in layouts
        if not _is_data(layout.header, chosen) and (layout.header_line < first_data or _merit(layout, chosen).known > 1)
    ]
    options = [_named_header(names, chosen)] if names else []
    full = (line for line, cells in table.rows.items() if line < first_data and 2 * sum(map(bool, cells)) > table.width)
    if table.width > 1 and (line := next(full, None)):
        options.insert(0, _layout(line, lines[line - 1], table.separator))
    options.sort(key=lambda layout: layout.header_line)
    if [any(map(_is_sentence, layout.header)) for layout in options] == [False, True]:
        del options[1]
    best = max(
        options, key=lambda layout: (_count_names(layout, chosen), len(layout.header) == table.width), default=None
    )
    if best and (
        _count_names(best, chosen) or (len(best.header) == table.width and not any(map(PROSE.search, best.header)))
    ):
        return best
    return _headless(lines, table, first_data)


def _headless(lines: Sequence[str], table: _Table, first_data: int) -> Layout:
    has_data = first_data <= len(lines)
    # Sentences have commas too, but with a space after them, and not as many in each line.
    is_prose = all(f"{table.separator} " in lines[line - 1] for line in table.rows) and not has_data
    if table.width == 1 or table.evenness < 0.7 or is_prose:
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
    known = find_columns(cells, {**weibo.columns(cells), **_by_words(chosen)})
    return len(set(known.values())) <= (
        2 if max(map(len, values)) > 4 else "text" not in known or (cells[0].isdigit() and cells[0] != "0")
    )


def _by_words(chosen: Mapping[Role, str]) -> dict[Role, str]:
    return {role: name for role, name in chosen.items() if not name.isdecimal()}


def _count_names(layout: Layout, chosen: Mapping[Role, str]) -> int:
    """How many of its cells are names of columns that we know, or made of such words."""
    known = find_columns(layout.header, {**weibo.columns(layout.header), **_by_words(chosen)}).values()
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
    found = find_columns(layout.header, {**weibo.columns(layout.header), **_by_words(chosen)})
    return _Merit("text" in found, len(found), sum(map(bool, layout.header)))


def _split(number: int, line: str, chosen: Mapping[Role, str]) -> Layout:
    """At the separator that gives the most usual names."""
    separators = [separator for separator in _SEPARATORS if separator in line] or [NO_SEPARATOR]
    return max((_layout(number, line, mark) for mark in separators), key=lambda layout: _merit(layout, chosen))


def _layout(number: int, line: str, separator: str) -> Layout:
    # The cut keeps a name within the csv module's default limit of 131,072 characters.
    names = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
    return Layout(tuple(name.strip() for name in names), number, separator, f"{separator} " in line)
