"""Finds the sheets of a file that hold a section's columns."""

from dataclasses import dataclass
from pathlib import Path

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.formats import names, naming, open_sheets
from petro_pipeline.sources.formats.sheet import Sheet
from petro_pipeline.sources.reading.columns import match_columns, missing_column, position_of
from petro_pipeline.sources.values.opened import Opened
from petro_pipeline.study.source_settings import Files, Source, listed


def sheets_of(source: Files, path: Path, label: str, wanted: list[str]) -> list[Sheet]:
    with naming(label):
        sheets = [sheet for sheet in open_sheets(path, source.encoding, wanted) if any(sheet.header)]
    if not source.sheet or not any(sheet.name for sheet in sheets):
        return sheets
    for name in set(listed(source.sheet)) - {sheet.name for sheet in sheets}:
        raise PetroError(f"{label} has no sheet or layer '{name}'. It has: {', '.join(s.name for s in sheets)}.")
    return [sheet for sheet in sheets if sheet.name in listed(source.sheet)]


def refuse_several(section: str, source: Files, label: str, sheets: list[Sheet]) -> None:
    """For polygons and counts, of which two sheets may well be the same ground at two levels."""
    if len(sheets) > 1 and not source.sheet:
        raise PetroError(
            f"{label} has several layers or sheets that [{section}] could mean: {', '.join(s.name for s in sheets)}. "
            f'Choose with sheet = "{sheets[0].name}", or list those that belong together.'
        )


@dataclass(frozen=True)
class Matcher:
    section: str
    source: Source
    kinds: dict[str, str]

    def _mapping(self, sheet: Sheet | None = None) -> dict[str, str | list[str]]:
        """The study's own, and what the sheet has for two columns whose absence would go unnoticed."""
        usual = {"name": names.synonyms("name")} if self.section == "pois" else {}
        usual |= {"operator": ["networkprovider"]} if "operator" in self.kinds else {}
        header = {names.plain(column): column for column in (sheet.header if sheet else ())}
        found = {name: header[each] for name in usual for each in reversed(usual[name]) if each in header}
        return found | self.source.columns | getattr(self.source, "features", {})

    def _columns(self, sheet: Sheet, where: str) -> tuple[dict[str, list[int]], list[PetroError]]:
        mapping = self._mapping(sheet)
        ours = [name for name in self.kinds if sheet.standard == "OCPI" or name not in self.source.from_ocpi]
        columns = match_columns(sheet.header, ours, mapping, where)
        lacking = [(name, mapping.get(name, name)) for name in (*self.source.required, *mapping) if name not in columns]
        lacking += [("where", name) for name in self.source.where if position_of(name, sheet.header, where) is None]
        has_an_id = {*map(names.plain, sheet.header)} & {*names.synonyms("vehicle_id"), "id"}
        if self.section == "traces" and has_an_id and "vehicle_id" not in columns and not lacking:
            lacking.append(("vehicle_id", "vehicle_id"))
        return columns, [missing_column(self.section, where, *each, sheet.header, self.kinds) for each in lacking]

    def open(self, path: Path, label: str) -> list[Opened]:
        """The sheets of a file that have the columns. Others, such as a page of notes, are passed over."""
        wanted = [part for name in self.kinds for part in listed(self._mapping().get(name, name))]
        sheets, found, refusals = sheets_of(self.source, path, label, wanted), [], []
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
        if self.section == "layers":
            refuse_several(self.section, self.source, label, [opened.sheet for opened in found])
        return found
