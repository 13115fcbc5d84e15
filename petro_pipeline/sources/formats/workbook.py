"""Spreadsheets.

Calamine is ten times faster than openpyxl, but it lays a sheet out whole and cannot see formulas. So a workbook
with far-flung cells, or with formulas that were never calculated, is streamed by openpyxl.
"""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, CellError

from petro_pipeline.sources.formats.archive import open_archive
from petro_pipeline.sources.formats.sheet import HEADER_WITHIN_ROWS, Batch, Sheet, Unreadable, batches_of, find_header

MAX_CELLS = 100_000_000
MOST_EMPTY_CELLS = 2_000_000
SPARSE = 3
COMPOUND_FILE = bytes.fromhex("d0cf11e0")
UNSAVED = "(a formula with no saved value)"
NO_RESULT = rb"(</(\w+:)?f>|<(\w+:)?f [^>]*/>)\s*(<(\w+:)?v ?/>|</(\w+:)?c>|<(\w+:)?v>%s</)"
Rows = Iterable[tuple[int, Sequence[Any]]]


@dataclass(frozen=True)
class Outline:
    """What a workbook's XML shows before any sheet is loaded."""

    from_1904: bool
    zeros_are_unsaved: bool
    """Programs that cannot calculate write 0 for every formula, and ask the next reader to do it."""
    plain: bool


def _outline(path: Path) -> Outline:
    with path.open("rb") as file:
        if file.read(4) == COMPOUND_FILE:
            raise Unreadable("it is protected by a password, or is an old .xls. Save it as .xlsx without one")
    with open_archive(path) as archive:
        book = b"".join(archive.read(name) for name in archive.namelist() if name.endswith("/workbook.xml"))
        from_1904, zeros = (bool(re.search(key + rb'="(1|true)"', book)) for key in (b"date1904", b"fullCalcOnLoad"))
        plain = True
        for name in (name for name in archive.namelist() if re.search(r"/worksheets/[^/]+\.xml$", name)):
            cells, height, width, tail = 0, 0, 0, b""
            with archive.open(name) as sheet:
                while block := sheet.read(2**24):
                    columns = re.findall(rb' r="([A-Z]+)\d', block := tail + block)
                    cells, tail = cells + len(columns), block[-100:]
                    height = max([height, *map(int, re.findall(rb' r="[A-Z]+(\d+)"', block[block.rfind(b"row ") :]))])
                    width = max([width, *(26 ** (len(each) - 1) * (each[0] - 64) for each in set(columns))])
                    if (b"f>" in block or b"f t=" in block) and re.search(NO_RESULT % (b"0?" * zeros), block):
                        plain = False
            if cells > MAX_CELLS:
                raise Unreadable(f"it has a sheet of {cells:,} cells, and the limit is {MAX_CELLS:,}. Save it as CSV")
            plain = plain and height * width < max(MOST_EMPTY_CELLS, SPARSE * cells)
    return Outline(from_1904, zeros, plain)


def _laid_out(path: Path) -> Iterator[tuple[str, Rows]]:
    with CalamineWorkbook.from_path(path) as workbook:
        for name in workbook.sheet_names:
            cells = workbook.get_sheet_by_name(name, load_merged_cells=False)
            yield name, enumerate(cells.to_python(skip_empty_area=False, preserve_errors=True), 1)


def _streamed(path: Path, zeros_are_unsaved: bool) -> Iterator[tuple[str, Rows]]:
    import openpyxl

    def value_of(saved: Any, written: Any) -> Any:
        missing = (saved.value is None and saved.data_type == "n") or (zeros_are_unsaved and saved.value == 0)
        return UNSAVED if missing and written.data_type == "f" else saved.value

    load = partial(openpyxl.load_workbook, path, read_only=True)
    with closing(load(data_only=True)) as values, closing(load()) as formulas:
        for sheets in zip(values.worksheets, formulas.worksheets, strict=True):
            for sheet in sheets:
                sheet.reset_dimensions()
            rows = enumerate(zip(*(sheet.iter_rows() for sheet in sheets), strict=True), 1)
            yield sheets[0].title, ((n, list(map(value_of, *row, strict=False))) for n, row in rows if row[0])


def _as_text(cell: Any, from_1904: bool) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        if cell.is_integer() and abs(cell) < 2**53:
            return str(int(cell))
        # A fourth decimal shows that 1.234 was a number and not a thousand and more.
        return f"{cell:.4f}" if round(cell, 3) == cell != round(cell, 2) and abs(cell) < 1000 else repr(cell)
    if isinstance(cell, date):
        moment = cell if isinstance(cell, datetime) else datetime(cell.year, cell.month, cell.day)
        # A time of 24 hours or more in a clock's format comes as one of the calendar's first days.
        since = moment - (datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 31))
        if since >= timedelta(days=59):
            return str(moment).removesuffix(" 00:00:00")
        cell = since
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell).total_seconds()), 60)
        return f"{'-' * (cell < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return cell.value if isinstance(cell, CellError) else "" if cell is None else str(cell)


def _read(header: list[str], body: list[tuple[int, list[str]]], take: Sequence[int]) -> Iterator[Batch]:
    # A sum under the table is no row of it, and is set aside like any other.
    for line, row in (each for each in body[:-1] or body if UNSAVED in each[1]):
        for n in (n for n in take if row[n] == UNSAVED):
            raise Unreadable(
                f"its column '{header[n]}' has formulas with no saved value, from row {line:,}. "
                "Open it in a spreadsheet program and save it again"
            )
    return batches_of(body, len(header), take)


def open_workbook(path: Path, wanted: Sequence[str]) -> list[Sheet]:
    outline, sheets = _outline(path), []
    day_zero = date(1904, 1, 1) if outline.from_1904 else Sheet.day_zero
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for name, cells in _laid_out(path) if outline.plain else _streamed(path, outline.zeros_are_unsaved):
            rows = [(n, texts) for n, row in cells if any(texts := [_as_text(cell, outline.from_1904) for cell in row])]
            if top := [row for _, row in rows[:HEADER_WITHIN_ROWS]]:
                table = [row for row in top if sum(map(bool, row)) > 1] or top
                left = min(next(n for n, cell in enumerate(row) if cell) for row in table)
                position, _ = find_header([row[left:] for row in top], wanted)
                right = max(n + 1 for n, cell in enumerate(top[position]) if cell)
                header = [cell.strip() for cell in top[position][left:right]]
                # Cells keep their columns, so what stands beside the table is a note and not a slipped value.
                body = [(n, (row + [""] * right)[left:right]) for n, row in rows[position + 1 :]]
                sheets.append(Sheet(header, partial(_read, header, body), name, day_zero=day_zero))
    return sheets
