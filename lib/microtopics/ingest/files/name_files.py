"""A CSV file of names for topics and themes."""

import csv
import re
from collections.abc import Iterator, Mapping

from microtopics.errors import UserError
from microtopics.ingest.files.streams import BOM, DAMAGE, open_text, require_decoded
from microtopics.report.inert import one_line, spreadsheet_cell

_LONGEST_FILE = 5_000_000  # characters; the most topics that a store can have, with all their words, take under that
_SEPARATORS = ",\t;|"
_NUMBER = re.compile(r"'?(\d{1,9})([.,]0+)?")  # a spreadsheet may write 12 as 12.0
_FORM = "It needs the columns topic and name, as microtopics topics --format csv prints them."


def read_names(file: str, encoding: str, current: Mapping[str, str]) -> dict[str, str]:
    """The names that differ from the `current` ones, by "topic 3" or "theme 0". An empty cell changes nothing."""
    names: dict[str, str] = {}
    try:
        with open_text(file, encoding) as stream:
            text = stream.read(_LONGEST_FILE + 1)
        if len(text) > _LONGEST_FILE:
            raise UserError(f"it has more than {_LONGEST_FILE:,} characters.")
        if text.startswith("PK\x03\x04"):
            raise UserError("it is a workbook. Save it as CSV.")
        require_decoded(text.replace("\0", "\udc80"), encoding)  # UTF-16 without a mark decodes, with zeros between
        for line, key, name in _named([line.rstrip(" ") + "\n" for line in text.lstrip(BOM).split("\n")]):
            if key not in current:
                raise UserError(f"line {line} names {key}, which the store lacks. microtopics topics lists them.")
            is_same = spreadsheet_cell(name) == spreadsheet_cell(current[key])
            if not is_same and names.setdefault(key, name) != name:
                raise UserError(f"line {line} names {key} {name!r}, and an earlier line {names[key]!r}. Keep one.")
    except (UserError, csv.Error, EOFError, *DAMAGE) as error:
        raise UserError(f"Cannot read the names in {file}: {error}") from None
    return names


def _named(lines: list[str]) -> Iterator[tuple[int, str, str]]:
    start, separator, columns, width = _layout(lines)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    for cells in ([one_line(cell) for cell in row] for row in reader):
        line = start + reader.line_num
        if any(cells[width:]):
            raise UserError(f"line {line} has more cells than there are columns. Put its name in quotes.")
        cells += [""] * (width - len(cells))
        for part, (number, name) in columns.items() if _columns(cells) != columns else ():  # a header may repeat
            if cells[name] and (found := _NUMBER.fullmatch(cells[number])):
                # The apostrophe only told a spreadsheet that the cell is no formula.
                is_guarded = spreadsheet_cell(cells[name][1:]) == cells[name]
                yield line, f"{part} {int(found[1])}", cells[name][is_guarded:]
            elif cells[name]:
                raise UserError(f"line {line} has {cells[number]!r} where the number of a {part} belongs.")


def _layout(lines: list[str]) -> tuple[int, str, dict[str, tuple[int, int]], int]:
    """The first line of names, the separator, the columns, and how many there are. A title may come first."""
    for number, line in enumerate(lines):
        rows = {mark: next(csv.reader([line], delimiter=mark, skipinitialspace=True), []) for mark in _SEPARATORS}
        for separator, cells in rows.items():
            if columns := _columns(cells):
                return number + 1, separator, columns, len(cells)
        for separator, cells in rows.items():
            if len(cells) > 1 and _NUMBER.fullmatch(cells[0].strip()):
                if any(map(str.strip, lines[:number])):  # a header, but of other columns
                    raise UserError(f"line {number} is no header that can be used. {_FORM}")
                return number, separator, {"topic": (0, 1)}, 2
    raise UserError(f"it has no names. {_FORM}")


def _columns(header: list[str]) -> dict[str, tuple[int, int]]:
    """For topics and for themes, the columns of the number and of the name."""
    headings = [re.sub(r"[\W_]+", "", cell.casefold()) for cell in header]

    def place(*wanted: str) -> int | None:
        return next((headings.index(heading) for heading in wanted if heading in headings), None)

    topic, theme = place("topic", "topicid", "id"), place("theme", "themeid")
    plain = ("newname", "name", "label")
    pairs = {
        "topic": (topic, place("topicname", *plain)),
        "theme": (theme, place("themename", *plain * (topic is None))),
    }
    return {part: (number, name) for part, (number, name) in pairs.items() if number is not None and name is not None}
