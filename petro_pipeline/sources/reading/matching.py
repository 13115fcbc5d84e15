"""Finds the sheets of a file that hold a section's columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.formats import names
from petro_pipeline.sources.formats.sheet import Sheet
from petro_pipeline.sources.reading.columns import match_columns, missing_column
from petro_pipeline.sources.reading.joins import Lookup, lacking_for_rows, with_joins
from petro_pipeline.sources.reading.sheets import refuse_several, sheets_of
from petro_pipeline.sources.values.opened import Opened
from petro_pipeline.study.source_settings import ATTRIBUTE, Source, listed


@dataclass(frozen=True)
class Matcher:
    section: str
    source: Source
    kinds: dict[str, str]
    lookups: Sequence[Lookup]

    def _is_attribute(self, name: str) -> bool:
        return self.kinds[name] == "attribute"

    def _mapping(self, sheet: Sheet | None = None) -> dict[str, str | list[str]]:
        """The study's own, and what the sheet has for the columns whose absence would go unnoticed."""
        usual = {"name": names.synonyms("name")} if self.section == "pois" else {}
        usual |= {"operator": ["networkprovider"]} if "operator" in self.kinds else {}
        usual |= {name: [names.plain(name.removeprefix(ATTRIBUTE))] for name in self.kinds if self._is_attribute(name)}
        header = {names.plain(column): column for column in (sheet.header if sheet else ())}
        found = {name: header[each] for name in usual for each in reversed(usual[name]) if each in header}
        return found | self.source.columns | self.source.further

    @cached_property
    def _wanted(self) -> list[str]:
        """The names by which a header is found."""
        own = [part for name in self.kinds for part in listed(self._mapping().get(name, name))]
        return own + [name for join in self.source.joins for name in join.on]

    def _columns(self, sheet: Sheet, where: str) -> tuple[dict[str, list[int]], list[PetroError]]:
        mapping = self._mapping(sheet)
        ours = [name for name in self.kinds if sheet.standard == "OCPI" or name not in self.source.from_ocpi]
        columns = match_columns(sheet.header, [name for name in ours if not self._is_attribute(name)], mapping, where)
        columns |= match_columns(sheet.header, [*filter(self._is_attribute, ours)], mapping, where)
        lacking = [(name, mapping.get(name, name)) for name in (*self.source.required, *mapping) if name not in columns]
        has_an_id = {*map(names.plain, sheet.header)} & {*names.synonyms("vehicle_id"), "id"}
        if self.section == "traces" and has_an_id and "vehicle_id" not in columns and not lacking:
            lacking.append(("vehicle_id", "vehicle_id"))
        errors = [missing_column(self.section, where, *each, sheet.header, self.kinds) for each in lacking]
        return columns, lacking_for_rows(self.section, self.source, sheet, where) + errors

    def open(self, path: Path, label: str) -> list[Opened]:
        """The sheets of a file that have the columns. Others, such as a page of notes, are passed over."""
        opened = sheets_of(self.source, path, label, self._wanted)
        sheets = [with_joins(sheet, self.lookups, label) for sheet in opened]
        found, refusals = [], []
        for sheet in sheets:
            where = f"{label}, sheet {sheet.name}" if len(sheets) > 1 and self.section != "traces" else label
            columns, errors = self._columns(sheet, where)
            if errors:
                refusals.append((errors, {*map(names.plain, sheet.header)} - {""}))
            else:
                found.append(Opened(sheet, path, where, columns))
        if refusals and not found:
            raise min((errors for errors, _ in refusals), key=len)[0]
        for errors, header in refusals:
            # Much the same header means more of the same data, which must not be passed over in silence.
            sheet = found[0].sheet
            if not sheet.crs and len(header & {*map(names.plain, sheet.header)}) > 0.7 * len(sheet.header):
                raise PetroError(f'{errors[0]} Or choose one sheet, with sheet = "...".')
        if self.section in ("layers", "districts", "supply"):
            refuse_several(self.section, self.source, label, [opened.sheet for opened in found])
        return found
