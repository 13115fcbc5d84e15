"""A sheet's columns as typed values in our units."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from petro_pipeline.errors import PetroError
from petro_pipeline.source_settings import Source
from petro_pipeline.sources import conventions, names, numbers, times
from petro_pipeline.sources.formats.sheet import Sheet
from petro_pipeline.sources.pseudonyms import load_key, pseudonymize

NUMERIC = ("number", "energy", "power", "soc")
SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600}
THOUSANDS = {"MWh": 0.001, "Wh": 1000.0, "W": 1000.0}
ROUNDED_ID = r"^\d(\.\d+)?[eE]\+\d\d$"
REPEATABLE = {"sessions": "end", "meters": "time"}
"""Times that are also given their later meaning, for the hour that the clocks repeat."""


@dataclass
class Opened:
    sheet: Sheet
    path: Path
    label: str
    columns: dict[str, list[int]]
    settled: dict[str, str | None] = field(default_factory=dict)
    wide: bool = False

    def heading(self, name: str) -> str:
        """Where a column's unit may be written. A wide file's columns are named after stations."""
        return self.path.name if self.wide else self.sheet.header[self.columns[name][0]]


@dataclass
class Converter:
    section: str
    source: Source
    timezone: str
    kinds: dict[str, str]
    other_orders: Callable[[], set[str]]
    """The date orders that the section's files show."""

    @cached_property
    def _key(self) -> bytes:
        return load_key()

    def pseudonyms(self, ids: pa.Array) -> pa.Array:
        return pseudonymize(ids, self._key)

    def convert(self, opened: Opened, given: dict[str, list[pa.Array]]) -> dict[str, pa.Array]:
        typed = {}
        for name, parts in given.items():
            kind = self.kinds[name]
            if kind == "time":
                order, zone = partial(self._date_order, opened), self._zone(opened, name)
                read = partial(times.as_instants, times.joined(parts), zone, self.source.date_order, order)
                typed[name] = read()
                if name == REPEATABLE.get(self.section):
                    typed[f"later_{name}"] = read(repeat="latest")
            elif kind in ("text", "vehicle"):
                text = self._text(opened, name, parts)
                typed[name] = self.pseudonyms(text) if kind == "vehicle" else text
            elif kind == "geometry":
                typed[name] = parts[0]
            elif kind == "duration":
                typed[name] = self._seconds(opened, name, parts[0])
            else:
                typed[name] = self._quantity(opened, name, parts[0])
        if len(given.get("end", ())) > 1 and opened.columns["end"][0] == opened.columns["start"][0]:
            # One date serves both times, so an earlier end is on the next day.
            for name in ("end", "later_end"):
                late = times.next_day(typed[name], self._zone(opened, "end"))
                typed[name] = pc.if_else(pc.less(typed[name], typed["start"]), late, typed[name])
        return typed

    def _zone(self, opened: Opened, name: str) -> str:
        headings = " ".join(opened.sheet.header[n] for n in opened.columns[name])
        return self.source.timezone or names.unit_in(headings, "UTC") or self.timezone

    def _text(self, opened: Opened, name: str, parts: list[pa.Array]) -> pa.Array:
        texts = [numbers.as_text(part) for part in parts]
        text = pc.binary_join_element_wise(*texts, "/") if len(texts) > 1 else texts[0]
        if name in ("station_id", "vehicle_id", "candidate_id"):
            distinct = text.unique()
            if pc.any(pc.match_substring_regex(distinct, ROUNDED_ID)).as_py():
                raise PetroError(
                    f"In {opened.label}, {name} has values like 1.23E+26: a spreadsheet has rounded long ids, "
                    "and they can no longer be told apart. Export the file again with that column as text."
                )
        return text

    def _numbers(self, opened: Opened, name: str, column: pa.Array) -> pa.Array:
        def settle(example: str) -> str:
            if name not in opened.settled:
                numeric = [n for each, at in opened.columns.items() if self.kinds[each] in NUMERIC for n in at]
                tries = [opened.columns[name], numeric or opened.columns[name]]
                opened.settled[name] = self.source.decimal or conventions.settle_decimal(
                    example, opened.sheet, tries, self.section, opened.label
                )
            return str(opened.settled[name])

        # Degrees and charge are never in the thousands, so their mark is a decimal one.
        small = name == "soc" or (name in ("lon", "lat") and not self.source.crs)
        return numbers.as_numbers(column, (lambda example: example[-4]) if small else settle)

    def _quantity(self, opened: Opened, name: str, column: pa.Array) -> pa.Array:
        values, kind = self._numbers(opened, name, column), self.kinds[name]
        unit = getattr(self.source, f"{kind}_unit", None)
        if kind in ("energy", "power") and (unit := unit or names.unit_in(opened.heading(name), *THOUSANDS)):
            return pc.divide(values, THOUSANDS.get(unit, 1.0))
        if kind == "soc":
            if "soc_unit" not in opened.settled:
                fraction = not unit and conventions.soc_is_fraction(opened.sheet, opened.columns[name])
                opened.settled["soc_unit"] = "fraction" if fraction else unit
            if opened.settled["soc_unit"] == "fraction":
                values = pc.round(pc.multiply(values, 100.0), 6)
            return pc.if_else(pc.and_(pc.greater_equal(values, 0), pc.less_equal(values, 100)), values, None)
        return values

    def _seconds(self, opened: Opened, name: str, column: pa.Array) -> pa.Array:
        heading = opened.heading(name)
        seconds = times.spelled_seconds(column, minutes_first=bool(names.unit_in(heading, "mm:ss")))
        if not pa.types.is_duration(column.type):
            bare = self._numbers(opened, name, column).to_numpy(zero_copy_only=False)
            unit = getattr(self.source, "duration_unit", None) or names.unit_in(heading, *SECONDS)
            if not unit and (bare > 0).any():
                raise PetroError(
                    f"In {opened.label}, '{heading}' holds plain numbers such as {bare[bare > 0][0]:g}. "
                    f'Set duration_unit = "seconds", "minutes" or "hours" under [{self.section}].'
                )
            seconds = np.where(np.isnan(bare), seconds, bare * SECONDS[unit or "seconds"])
        return pa.array(seconds, mask=~np.isfinite(seconds))

    def order_in(self, opened: Opened) -> str | None:
        if "date_order" not in opened.settled:
            timed = [at for name, at in opened.columns.items() if self.kinds[name] == "time"]
            opened.settled["date_order"] = conventions.order_in(opened.sheet, timed, opened.label)
        return opened.settled["date_order"]

    def _date_order(self, opened: Opened, example: str) -> str:
        return self.source.date_order or conventions.settle_order(
            example, self.order_in(opened), self.other_orders, self.section, opened.label
        )
