"""A sheet's first rows, and what kind of value each column holds."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from petro_pipeline.sources.formats import names, naming, open_sheets
from petro_pipeline.sources.formats.sheet import Sheet
from petro_pipeline.sources.values import numbers, positions, spans, times
from petro_pipeline.study.files import suffix_of

SAMPLE_ROWS = 5000
JUDGED_VALUES = 200
MOST = 0.7
EVERY_NAME = [synonym for ours in names.SYNONYMS for synonym in names.synonyms(ours)]
PERSONAL_NAME = (
    r"user|driver|customer|client|kunde|bruker|nutzer|fahrer|utilisateur|member|owner|account|card|carte|karte|rfid|"
    r"token|\btag\b|auth|mail|phone|telefon|\bmac\b|plate|\bvin\b|vehicle|\bcar\b|fahrzeug|kennzeichen|车|用户|手机|卡"
)
PERSONAL_VALUE = r"@|^(?=.*\d)[\w-]{7,}$"


def _kind_of(values: pd.Series) -> str:
    if values.empty:
        return "empty"
    column = pa.array(values[:: len(values) // JUDGED_VALUES + 1], pa.string())
    text = column.to_pandas()
    if text.str.fullmatch(r"(?i)\d+:\d\d(:[\d.]+)? ?([ap]m)?").mean() > MOST:
        return "clock"
    if numbers.as_numbers(column, numbers.own_mark).to_pandas().notna().mean() > MOST:
        return "number"
    dated = (
        times.as_instants(column, "UTC", order, str, ignore_zones=True, earliest=spans.FIRST_OPENING)
        for order in ("dmy", "mdy", "ymd")
    )
    if max(1 - each.null_count / len(column) for each in dated) > MOST:
        return "moment" if text.str.contains(r"[1-9]\d?:\d\d|:[1-9]\d|:0[1-9]|时").any() else "date"
    if text.str.match(positions.PAIR).mean() > MOST and text.str.count(r"\d\.\d").mean() > 1.5:
        return "pair"
    return "text"


@dataclass(eq=False)
class Sample:
    path: Path
    sheet: Sheet
    siblings: int = 0
    """The file's other sheets."""
    rows: pd.DataFrame = field(init=False)
    _kinds: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        header = self.sheet.header
        take = [n for n, name in enumerate(header) if header.index(name) == n]
        first = next(iter(self.sheet.read(take)), None) if take else None
        columns = zip(take, first.columns, strict=True) if first else ()
        flat = {header[n]: column[:SAMPLE_ROWS] for n, column in columns if column.type != pa.binary()}
        self.rows = pd.DataFrame({name: numbers.known(numbers.as_text(flat[name])).to_pandas() for name in flat})

    def named(self, pattern: str) -> bool:
        return bool(re.search(pattern, f"{self.path.name} {self.sheet.name * bool(self.siblings)}".lower()))

    def values(self, column: str) -> pd.Series:
        return self.rows[column].dropna()

    def numeric(self, column: str) -> pd.Series:
        return numbers.as_numbers(pa.array(self.values(column), pa.string()), numbers.own_mark).to_pandas()

    def kind(self, column: str) -> str:
        """empty, clock (a time of day or a length), number, date, moment, pair (of coordinates) or text."""
        if column not in self._kinds:
            self._kinds[column] = _kind_of(self.values(column))
        return self._kinds[column]

    def holds_times(self, column: str) -> bool:
        """Dates or moments, as text or as a count of days or seconds."""
        if self.kind(column) != "number":
            return self.kind(column) in ("date", "moment")
        some = pa.array(self.values(column)[:JUDGED_VALUES], pa.string())
        return 1 - times.as_instants(some, "UTC", "dmy", str).null_count / len(some) > MOST

    def holds_degrees(self, column: str, axis: str) -> bool:
        some = pa.array(self.values(column)[:JUDGED_VALUES], pa.string())
        return self.kind(column) == "number" or float(np.isfinite(positions.spelled_degrees(some, axis)).mean()) > MOST

    @cached_property
    def is_polygon(self) -> np.ndarray:
        return shapely.get_dimensions(shapely.from_wkb(self.sheet.shapes())) == 2

    @property
    def has_polygons(self) -> bool:
        return len(self.is_polygon) > 0 and bool(self.is_polygon.mean() > MOST)

    def has_ambiguous_dates(self, column: str) -> bool:
        days = self.values(column).str.split(r"[ T]", n=1, regex=True).str[0].unique()
        return bool(times.year_first_example(pa.array(days, pa.string()))) or any(
            "." not in day and "" not in (found := times.readings(day)) and len({*found.values()} - {None}) > 1
            for day in days
        )

    @classmethod
    def of(cls, path: Path) -> list[Self]:
        """One for each sheet or layer."""
        with naming(path.name):
            if suffix_of(path) == ".pbf":
                return [cls(path, Sheet([], lambda take: iter(())))]
            sheets = open_sheets(path, None, EVERY_NAME)
            if not any(names.plain(name) in EVERY_NAME for sheet in sheets for name in sheet.header[1:]):
                sheets = open_sheets(path)
            return [cls(path, sheet, len(sheets) - 1) for sheet in sheets if any(sheet.header)]

    def first_values(self, column: str) -> str:
        """For a person to know a column by. A study file gets passed around, so what may name a driver is left out."""
        found = self.values(column).drop_duplicates()[:3]
        like_an_id = found.str.contains(PERSONAL_VALUE).any() and not self.holds_times(column)
        if re.search(PERSONAL_NAME, names.words(column)) or like_an_id:
            return "(ids, not shown)"
        return " | ".join(found.str[:40]) or "(empty)"
