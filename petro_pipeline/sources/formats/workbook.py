"""Spreadsheets."""

import zipfile
from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook

from petro_pipeline.sources.formats.sheet import (
    HEADER_WITHIN_ROWS,
    MAX_IN_MEMORY_BYTES,
    Sheet,
    Unreadable,
    batches_of,
    find_header,
)

MAX_CELLS = 100_000_000


def refuse_oversized_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > MAX_IN_MEMORY_BYTES:
        raise Unreadable(
            f"it unpacks to {unpacked / 2**30:.1f} GB, and the limit is {MAX_IN_MEMORY_BYTES // 2**30}. "
            "Split it, or save it as CSV"
        )


def _as_text(cell: Any) -> str:
    if isinstance(cell, float):
        if cell.is_integer() and abs(cell) < 2**53:
            return str(int(cell))
        # A fourth decimal shows that 1.234 was a number and not a thousand and more.
        return f"{cell:.4f}" if round(cell, 3) == cell != round(cell, 2) and abs(cell) < 1000 else repr(cell)
    if isinstance(cell, timedelta):
        return f"{cell.total_seconds()} s"
    return str(cell)


def open_workbook(path: Path, wanted: Sequence[str]) -> list[Sheet]:
    refuse_oversized_archive(path)
    sheets = []
    with CalamineWorkbook.from_path(path) as workbook:
        for name in workbook.sheet_names:
            cells = workbook.get_sheet_by_name(name, load_merged_cells=False)
            if cells.total_height * cells.total_width > MAX_CELLS:
                raise Unreadable(f"its sheet '{name}' spans more than the limit of {MAX_CELLS:,} cells")
            left = cells.start[1] if cells.start else 0
            rows = [[_as_text(cell) for cell in row[left:]] for row in cells.to_python(skip_empty_area=False)]
            if rows:
                position, _ = find_header(rows[:HEADER_WITHIN_ROWS], wanted)
                header = [cell.strip() for cell in rows[position]]
                body = list(enumerate(rows[position + 1 :], position + 2))
                sheets.append(Sheet(header, partial(batches_of, body, len(header)), name))
    return sheets
