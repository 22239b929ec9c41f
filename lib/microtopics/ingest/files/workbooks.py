"""The sheets of Excel and OpenDocument workbooks, as the lines of CSV that a spreadsheet would save."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import suppress

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from microtopics import files

MAGICS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MOST_BYTES = 1 << 30  # A sheet is held in memory. Excel's million rows of posts take about half of this.
_EXACT_DIGITS = 15  # A spreadsheet rounds a longer number.


def open_workbook(name: str) -> CalamineWorkbook:
    content = io.BytesIO(files.read_bytes(name))
    with suppress(zipfile.BadZipFile):
        if sum(member.file_size for member in zipfile.ZipFile(content).infolist()) > _MOST_BYTES:
            raise OSError("it is a zip archive or a workbook of over 1 GB; unpack it, or save the sheet as CSV")
    content.seek(0)
    try:
        return CalamineWorkbook.from_filelike(content)
    except CalamineError:
        raise OSError(
            "it is a zip archive or a workbook that is damaged or locked; unpack it, or save it as CSV"
        ) from None


def sheet_names(workbook: CalamineWorkbook) -> list[str]:
    shown = (sheet for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible)
    return [sheet.name for sheet in shown if sheet.typ == SheetTypeEnum.WorkSheet]


def lines_of(workbook: CalamineWorkbook, sheet: str) -> Iterator[str]:
    """One for each row, even if a cell has a line break."""
    try:
        cells = workbook.get_sheet_by_name(sheet, load_merged_cells=False)
    except CalamineError as error:
        raise OSError(error) from None
    for row in cells.iter_rows() if cells.height else ():
        yield ",".join(map(_written, row)) + "\n"


def _written(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return f"{cell:.0f}" if abs(cell) < 10**_EXACT_DIGITS else f"{cell:E}"
    return '"' + cell.replace('"', '""') + '"' if isinstance(cell, str) else str(cell)
