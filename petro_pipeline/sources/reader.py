"""Reads a section's files into typed batches under our column names.

Columns that the study does not map never leave this module, nor does a raw vehicle id.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from petro_pipeline.errors import PetroError
from petro_pipeline.source_settings import Source
from petro_pipeline.sources import conventions, files, names, numbers, pseudonyms, times
from petro_pipeline.sources.columns import match_columns, missing_column
from petro_pipeline.sources.formats import naming, open_sheets
from petro_pipeline.sources.formats.sheet import Batch, Sheet
from petro_pipeline.sources.positions import PositionReader

NUMERIC = ("number", "energy", "power", "soc")
TYPES = {"text": pa.string(), "time": times.INSTANT, "vehicle": pa.uint64(), "geometry": pa.binary()}
SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600}
THOUSANDS = {"MWh": 0.001, "Wh": 1000.0, "W": 1000.0}
ROUNDED_ID = r"^\d(\.\d+)?[eE]\+\d\d$"


@dataclass
class Opened:
    sheet: Sheet
    path: Path
    label: str
    columns: dict[str, list[int]]
    settled: dict[str, str | None] = field(default_factory=dict)


class Reader:
    """A batch's `file` number indexes `labels` and `origins`. `present` holds the columns that were found."""

    def __init__(
        self,
        section: str,
        source: Source,
        timezone: str,
        paths: list[Path],
        more: dict[str, str] | None = None,
    ) -> None:
        self.section, self.source, self.paths = section, source, paths
        self.timezone = source.timezone or timezone
        self.kinds = source.required | source.optional | (more or {})
        self.mapping = {**source.columns, **getattr(source, "features", {})}
        self.labels: list[str] = []
        self.origins: list[Path] = []
        self.present: set[str] = set()
        self._other_orders = cache(self._orders_in_all_files)

    @cached_property
    def key(self) -> bytes:
        return pseudonyms.load_key()

    @property
    def schema(self) -> pa.Schema:
        fields = {name: TYPES.get(kind, pa.float64()) for name, kind in self.kinds.items()}
        # The later meaning of a local time that the clocks repeat.
        later = {"sessions": "end", "meters": "time"}.get(self.section)
        fields |= {f"later_{later}": times.INSTANT} if later else {}
        return pa.schema(fields | {"file": pa.int32(), "line": pa.int64(), "malformed": pa.bool_()})

    def _file_labels(self) -> list[str]:
        if self.section != "traces":
            return files.labels(self.paths)
        # Trace files are often named after their vehicle.
        return [f"trace file {n} of {len(self.paths)}" for n in range(1, len(self.paths) + 1)]

    def sheets_of(self, path: Path, label: str, wanted: list[str]) -> list[Sheet]:
        with naming(label):
            sheets = open_sheets(path, self.source.encoding, wanted)
        chosen = [sheet for sheet in sheets if not sheet.name or self.source.sheet in (None, sheet.name)]
        if sheets and not chosen:
            found = ", ".join(sheet.name for sheet in sheets)
            raise PetroError(f"{label} has no sheet or layer '{self.source.sheet}'. It has: {found}.")
        return [sheet for sheet in chosen if any(sheet.header)]

    def open(self, path: Path, label: str) -> list[Opened]:
        """The sheets of a file that have the columns. Others, such as a page of notes, are passed over."""
        theirs = [self.mapping.get(name, name) for name in self.kinds]
        wanted = [part for name in theirs for part in ([name] if isinstance(name, str) else name)]
        sheets, found, refusals = self.sheets_of(path, label, wanted), [], []
        for sheet in sheets:
            where = f"{label}, sheet {sheet.name}" if len(sheets) > 1 and self.section != "traces" else label
            columns = match_columns(sheet.header, list(self.kinds), self.mapping, where)
            lacking = [name for name in (*self.source.required, *self.mapping) if name not in columns]
            if lacking:
                name = lacking[0]
                error = missing_column(self.section, where, name, self.mapping.get(name, name), sheet.header)
                refusals.append((len(lacking), error, {*map(names.plain, sheet.header)} - {""}))
                continue
            if "end" in columns:
                columns.pop("duration", None)
            if self.section == "traces" and "vehicle_id" not in columns:
                ids = [name for name in sheet.header if names.plain(name) in (*names.synonyms("vehicle_id"), "id")]
                if ids:
                    raise missing_column(self.section, where, "vehicle_id", "vehicle_id", sheet.header)
            found.append(Opened(sheet, path, where, columns))
        if refusals and not found:
            raise min(refusals, key=lambda refusal: refusal[0])[1]
        for _, error, header in refusals:
            # Much the same header means more of the same data, which must not be passed over in silence.
            if len(header & {*map(names.plain, found[0].sheet.header)}) > 0.7 * len(found[0].sheet.header):
                raise PetroError(f'{error} Or choose one sheet, with sheet = "...".')
        return found

    def all_opened(self) -> Iterator[Opened]:
        for path, label in zip(self.paths, self._file_labels(), strict=True):
            yield from self.open(path, label)

    def batches(self) -> Iterator[pa.RecordBatch]:
        for opened in self.all_opened():
            self.labels.append(opened.label)
            self.origins.append(opened.path)
            self.present.update(opened.columns)
            take = [n for positions in opened.columns.values() for n in positions]
            positions = PositionReader(self.source.crs or opened.sheet.crs, self.section, opened.label)
            with naming(opened.label):
                for batch in opened.sheet.read(take):
                    raw = iter(batch.columns)
                    given = {name: [next(raw) for _ in at] for name, at in opened.columns.items()}
                    typed = self.convert(opened, given)
                    if "lon" in typed:
                        typed |= positions.convert(typed)
                    if self.section == "traces" and "vehicle_id" not in typed:
                        stem = pa.array([self._vehicle_of(opened.path)])
                        typed["vehicle_id"] = pa.repeat(pseudonyms.pseudonymize(stem, self.key)[0], len(batch.lines))
                    yield self.assemble(typed, batch)
            positions.finish()

    def _vehicle_of(self, path: Path) -> str:
        """The file's name, or its folder's where every file has the same."""
        named_alike = len(self.paths) > 1 and all(other.name == path.name for other in self.paths)
        return path.parent.name if named_alike else path.name.partition(".")[0]

    def table(self) -> pa.Table:
        return pa.Table.from_batches(self.batches(), self.schema)

    def assemble(self, typed: dict[str, pa.Array], batch: Batch) -> pa.RecordBatch:
        size, schema = len(batch.lines), self.schema
        origin = {"file": np.full(size, len(self.labels) - 1, np.int32), "line": batch.lines}
        known = typed | origin | {"malformed": batch.malformed}
        if batch.malformed.any():
            # In a row whose values have slipped, any text could be a vehicle's id.
            texts = [name for name in typed if self.kinds.get(name) == "text"]
            known |= {name: pc.if_else(batch.malformed, None, typed[name]) for name in texts}
        return pa.record_batch([known.get(f.name, pa.nulls(size, f.type)) for f in schema], schema=schema)

    def convert(self, opened: Opened, given: dict[str, list[pa.Array]]) -> dict[str, pa.Array]:
        typed = {}
        for name, parts in given.items():
            kind = self.kinds[name]
            if kind == "time":
                order, zone = partial(self._date_order, opened), self._zone(opened, name)
                read = partial(times.as_instants, times.joined(parts), zone, self.source.date_order, order)
                typed[name] = read()
                if f"later_{name}" in self.schema.names:
                    typed[f"later_{name}"] = read(repeat="latest")
            elif kind in ("text", "vehicle"):
                text = self._text(opened, name, parts)
                typed[name] = pseudonyms.pseudonymize(text, self.key) if kind == "vehicle" else text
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
        return "UTC" if names.unit_in(headings, "UTC") and not self.source.timezone else self.timezone

    def _heading(self, opened: Opened, name: str) -> str:
        """Where a column's unit may be written."""
        return opened.sheet.header[opened.columns[name][0]]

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
        if kind in ("energy", "power") and (unit := unit or names.unit_in(self._heading(opened, name), *THOUSANDS)):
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
        heading = self._heading(opened, name)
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

    def _order_in(self, opened: Opened) -> str | None:
        if "date_order" not in opened.settled:
            timed = [at for name, at in opened.columns.items() if self.kinds[name] == "time"]
            opened.settled["date_order"] = conventions.order_in(opened.sheet, timed, opened.label)
        return opened.settled["date_order"]

    def _orders_in_all_files(self) -> set[str]:
        return {order for opened in self.all_opened() if (order := self._order_in(opened))}

    def _date_order(self, opened: Opened, example: str) -> str:
        return self.source.date_order or conventions.settle_order(
            example, self._order_in(opened), self._other_orders, self.section, opened.label
        )
