"""A sheet's columns as typed values in our units."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.formats import names
from petro_pipeline.sources.values import conventions, numbers, positions, spans, times
from petro_pipeline.sources.values.opened import Opened
from petro_pipeline.sources.values.pseudonyms import key_in_use, pseudonymize
from petro_pipeline.sources.values.units import SCALES, SECONDS, unit_of
from petro_pipeline.sources.values.zones import Zones
from petro_pipeline.study.source_settings import Source

NUMERIC = ("number", "degrees", "soc", "hours", "minutes", *SCALES)
PERIODS = ("period", "month")
TIMED = ("time", *PERIODS)
CODES = pa.array([-1.0, -999.0, -9999.0, 9999.0, 65535.0, 99999.0, 999999.0])
ROUNDED_ID = r"^\d(\.\d+)?[eE]\+\d\d$"
REPEATABLE = {"sessions": "end", "meters": "time"}
"""Times that are also given their later meaning, for the hour that the clocks repeat."""


def _added(one: pa.Array, other: pa.Array) -> pa.Array:
    return pc.coalesce(pc.add(one, other), one, other)


@dataclass
class Converter:
    section: str
    source: Source
    zones: Zones
    kinds: dict[str, str]
    other_orders: Callable[[], set[str]]
    """The date orders that the section's files show."""

    @cached_property
    def key(self) -> bytes:
        return key_in_use()

    def convert(self, opened: Opened, given: dict[str, list[pa.Array]]) -> dict[str, pa.Array]:
        typed: dict[str, pa.Array] = {}
        if "lon" in given and opened.columns["lon"] == opened.columns["lat"]:
            where, order = f"{opened.label} of [{self.section}]", self.source.position_order
            given = given | positions.split_pairs(given["lon"][0], opened.heading("lon"), order, where)
        for name, parts in given.items():
            match self.kinds[name]:
                case "time" | "period" | "month":
                    typed |= self._times(opened, name, times.joined(parts))
                case "text" | "label":
                    typed[name] = self._text(opened, name, parts)
                case "attribute":
                    figures = self._numbers(opened, name, parts[0])
                    figures = numbers.as_text(pc.if_else(pc.is_finite(figures), figures, None))
                    typed[name] = pc.coalesce(figures, self._text(opened, name, parts))
                case "vehicle":
                    typed[name] = self._vehicles(opened, name, parts)
                case "yes_no":
                    typed[name] = numbers.as_yes_no(parts[0])
                case "geometry":
                    typed[name] = parts[0]
                case _:
                    typed[name] = reduce(_added, (self._quantity(opened, name, *each) for each in enumerate(parts)))
        if len(given.get("end", ())) > 1 and opened.columns["end"][0] == opened.columns["start"][0]:
            # One date serves both times, so an earlier end is on the next day.
            for name in ("end", "later_end"):
                late = times.next_day(typed[name], self.zones.of(opened, "end"))
                typed[name] = pc.if_else(pc.less(typed[name], typed["start"]), late, typed[name])
        return typed

    def _times(self, opened: Opened, name: str, column: pa.Array) -> dict[str, pa.Array]:
        zone = self.zones.of(opened, name)
        read = partial(
            times.as_instants,
            order=self.source.date_order,
            settle=partial(self._date_order, opened),
            ignore_zones=self.source.ignore_zones,
            day_zero=opened.sheet.day_zero,
        )
        try:
            if self.kinds[name] in PERIODS:
                days = read(column, zone, earliest=spans.FIRST_OPENING).cast(pa.timestamp("us", zone)).cast(pa.date32())
                first, last = spans.as_periods(pc.if_else(days.is_null(), numbers.as_text(column), None))
                ends = spans.months_of(days) if self.kinds[name] == "month" else (days, days)
                return {name: pc.coalesce(ends[0], first), f"{name}_by": pc.coalesce(ends[1], last)}
            typed = {name: read(column, zone)}
        except times.YearFirst as doubt:
            raise conventions.unsettled_order(str(doubt), self.section, opened.label) from None
        if name in ("start", "time"):
            self.zones.observe(opened, name, column, read)
        if name == REPEATABLE.get(self.section):
            typed[f"later_{name}"] = read(column, zone, repeat="latest")
        return typed

    def _text(self, opened: Opened, name: str, parts: list[pa.Array]) -> pa.Array:
        texts = [numbers.as_text(part) for part in parts]
        texts = texts if self.kinds[name] == "text" else [numbers.as_label(text) for text in texts]
        text = pc.binary_join_element_wise(*texts, "/") if len(texts) > 1 else texts[0]
        if name in ("station_id", "vehicle_id", "candidate_id", "charger_id"):
            distinct = text.unique()
            if pc.any(pc.match_substring_regex(distinct, ROUNDED_ID)).as_py():
                raise PetroError(
                    f"In {opened.label}, '{opened.heading(name)}' has values like 1.23E+26: a spreadsheet has rounded "
                    "long ids, and they can no longer be told apart. Export the file again with that column as text."
                )
        return text

    def _vehicles(self, opened: Opened, name: str, parts: list[pa.Array]) -> pa.Array:
        if len(parts) > 1 or parts[0].type not in (pa.string(), pa.large_string()):
            return pseudonymize(self._text(opened, name, parts), self.key)
        # A fleet's few ids fill millions of rows, and each is tidied once.
        coded = parts[0].dictionary_encode()
        return pseudonymize(self._text(opened, name, [coded.dictionary]), self.key).take(coded.indices)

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
        small = self.kinds[name] == "soc" or (name in ("lon", "lat") and not self.source.crs)
        return numbers.as_numbers(column, numbers.own_mark if small else settle)

    def _quantity(self, opened: Opened, name: str, part: int, column: pa.Array) -> pa.Array:
        kind, heading = self.kinds[name], opened.heading(name, part)
        if kind == "duration" or kind in SECONDS:
            return self._length_of_time(opened, name, heading, column)
        values = self._numbers(opened, name, column)
        if kind == "degrees":
            return _or_else(values, column, partial(positions.spelled_degrees, name=name))
        if kind == "soc":
            return self._percent(opened, name, values)
        if len(opened.columns[name]) > 1 and not opened.wide:
            # Once it has been added to others, a code for no data can no longer be seen.
            values = pc.if_else(pc.is_in(values, CODES), np.nan, values)
        unit = unit_of(self.source, kind, heading) if kind in SCALES else None
        return pc.divide(values, SCALES[kind][unit]) if unit else values

    def _percent(self, opened: Opened, name: str, values: pa.Array) -> pa.Array:
        if "soc_unit" not in opened.settled:
            unit = getattr(self.source, "soc_unit", None)
            fraction = not unit and conventions.soc_is_fraction(opened.sheet, opened.columns[name])
            opened.settled["soc_unit"] = "fraction" if fraction else unit
        return pc.round(pc.multiply(values, 100.0), 6) if opened.settled["soc_unit"] == "fraction" else values

    def _length_of_time(self, opened: Opened, name: str, heading: str, column: pa.Array) -> pa.Array:
        """In the unit that is its kind, or in seconds for a duration."""
        ours = self.kinds[name] if self.kinds[name] in SECONDS else None
        per_unit, minutes_first = SECONDS[ours or "seconds"], bool(names.unit_in(heading, "mm:ss"))
        if pa.types.is_duration(column.type):
            return pa.array(spans.spelled_seconds(column) / per_unit, from_pandas=True)
        bare = self._numbers(opened, name, column)
        stated = None if ours else getattr(self.source, "duration_unit", None)
        if unit := stated or names.unit_in(heading, *SECONDS) or ours:
            bare = pc.divide(bare, per_unit / SECONDS[unit]) if ours else pc.multiply(bare, float(SECONDS[unit]))
        elif "end" in opened.columns:
            # It would only have stood in for a missing end.
            bare = pc.if_else(pc.is_nan(bare), bare, None)
        elif len(plain := bare.filter(pc.greater(bare, 0))):
            raise PetroError(
                f"In {opened.label}, '{heading}' holds plain numbers such as {plain[0].as_py():g}. "
                f'Set duration_unit = "seconds", "minutes" or "hours" under [{self.section}].'
            )
        return _or_else(bare, column, lambda text: spans.spelled_seconds(text, minutes_first=minutes_first) / per_unit)

    def order_in(self, opened: Opened) -> str | None:
        if "date_order" not in opened.settled:
            timed = [at for name, at in opened.columns.items() if self.kinds[name] in TIMED]
            opened.settled["date_order"] = conventions.order_in(opened.sheet, timed, opened.label)
        return opened.settled["date_order"]

    def _date_order(self, opened: Opened, example: str) -> str:
        return self.source.date_order or conventions.settle_order(
            example, self.order_in(opened), self.other_orders, self.section, opened.label
        )


def _or_else(values: pa.Array, column: pa.Array, spelled: Callable[[pa.Array], np.ndarray]) -> pa.Array:
    """The numbers, and for each value that was none, what `spelled` makes of it."""
    unread = pc.is_nan(values).fill_null(False)
    if not unread.true_count:
        return values
    return pc.replace_with_mask(values, unread, pa.array(spelled(column.filter(unread)), pa.float64()))
