"""What every format is read into: a header, and batches of rows that know their line."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from petro_pipeline.sources.formats.names import plain

MAX_COLUMNS = 20_000
MAX_LINE_BYTES = 2**20
MAX_IN_MEMORY_BYTES = 2 * 2**30
"""For formats that are unpacked whole: workbooks, JSON documents and zip files."""
HEADER_WITHIN_ROWS = 50
BATCH_CELLS = 4_000_000


class Unreadable(Exception):
    """Why a file cannot be read. The reader adds which file, as some names must not be shown."""


class Batch(NamedTuple):
    columns: list[pa.Array]
    lines: np.ndarray
    malformed: np.ndarray
    """Rows whose values cannot be matched to the header."""


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    read: Callable[[Sequence[int]], Iterator[Batch]]
    """Reads the columns at these positions. It can be called again."""
    name: str = ""
    crs: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    standard: str | None = None
    """OCPI or EV-ChART. Both give times in UTC, and ids that are unique only within an operator."""
    day_zero: date = date(1899, 12, 30)
    """The day from which a spreadsheet's day numbers count."""
    lenders: Mapping[int, Sheet] = field(default_factory=dict)
    """For the columns that a join has added, the sheet that they come from."""

    def __post_init__(self) -> None:
        if len(self.header) > MAX_COLUMNS:
            raise Unreadable(f"it has {len(self.header):,} columns, and the limit is {MAX_COLUMNS:,}")

    def shapes(self) -> np.ndarray:
        """A map's shapes as WKB, and none for any other sheet."""
        batches = self.read([self.header.index("geometry")]) if "geometry" in self.header else ()
        columns = [batch.columns[0] for batch in batches if pa.types.is_binary(batch.columns[0].type)]
        return np.array([shape for column in columns for shape in column.to_pylist()], object)

    def with_constants(self, values: dict[str, str | None]) -> Sheet:
        """With a further column for each value, unless there is one of that name."""
        extra = {name: value for name, value in values.items() if name not in self.header}
        width, constants = len(self.header), [pa.scalar(value, pa.string()) for value in extra.values()]

        def read(take: Sequence[int]) -> Iterator[Batch]:
            for batch in self.read([n for n in take if n < width] or [0]):
                own, size = iter(batch.columns), len(batch.lines)
                yield batch._replace(
                    columns=[next(own) if n < width else pa.repeat(constants[n - width], size) for n in take]
                )

        return replace(self, header=[*self.header, *extra], read=read) if extra else self


def in_memory(columns: dict[str, pa.Array], **facts: Any) -> Sheet:
    arrays = list(columns.values())
    return Sheet(list(columns), lambda take: numbered([[arrays[n] for n in take]]), **facts)


def find_header(rows: Sequence[Sequence[str]], wanted: Iterable[str]) -> tuple[int, tuple[int, int]]:
    """Which of the first rows is the header, and how strong the evidence is.

    It is the row with most of the wanted names. With none to look for, as in a wide meter file, it is
    the row before the first that starts with a time, or else the first of the fullest rows.
    """
    names = {plain(name) for name in wanted}
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    best, most = 0, 0
    for n, row in enumerate(rows):
        if filled[n] > most and (matches := len(names.intersection(map(plain, row)))) > most:
            best, most = n, matches
    if most:
        return best, (most, filled[best])
    wide = [n for n, count in enumerate(filled) if count >= max(filled) * 0.6]
    if not wide:
        return 0, (0, 0)
    for n, row in enumerate(rows):
        timed = row and re.match(r"\s*(\d+[-/.年]\w+[-/.月]\d+|\d{9}|\w+ \w+,? \d{4},? \d+:)", row[0])
        if timed and n in wide and (above := [m for m in range(n) if filled[m]]):
            # A row of units under the header repeats itself, and a header does not.
            header = max(above[-2:], key=lambda m: (len({cell.strip() for cell in rows[m]} - {""}), m))
            return header, (0, min(filled[header], filled[n]))
    return wide[0], (0, filled[wide[0]])


def batches_of(
    rows: Iterable[tuple[int, Sequence[str]]],
    width: int,
    take: Sequence[int],
    slipped: Callable[[Sequence[str]], bool] = lambda row: False,
) -> Iterator[Batch]:
    """Numbered rows of text as batches. Empty rows are not rows, and short ones end in nulls.

    `slipped` judges a row that is too long only by empty values.
    """
    filled = ((line, row) for line, row in rows if any(map(str.strip, row)))
    while chunk := list(islice(filled, max(1, BATCH_CELLS // 4 // max(width, 1)))):
        yield Batch(
            [pa.array([row[n] if n < len(row) else None for _, row in chunk], pa.string()) for n in take],
            np.array([line for line, _ in chunk]),
            np.array([len(row) > width and (any(map(str.strip, row[width:])) or slipped(row)) for _, row in chunk]),
        )


def numbered(batches: Iterable[Sequence[pa.Array]]) -> Iterator[Batch]:
    """Typed columns as batches, for formats that have records rather than lines."""
    first = 1
    for columns in batches:
        size = len(columns[0])
        yield Batch(list(columns), np.arange(first, first + size), np.zeros(size, bool))
        first += size
