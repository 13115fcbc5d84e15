"""Other files, whose columns a source takes as its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.formats import naming
from petro_pipeline.sources.formats.names import plain
from petro_pipeline.sources.formats.sheet import Batch, Sheet
from petro_pipeline.sources.quality.notes import Note
from petro_pipeline.sources.reading.columns import missing_column, position_of
from petro_pipeline.sources.reading.sheets import sheets_of
from petro_pipeline.sources.values import numbers
from petro_pipeline.study import files
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.source_settings import Files, Join
from petro_pipeline.study.study_file import Study


def keys_of(columns: Sequence[pa.Array]) -> pa.Array:
    """What a row is matched by: its values, without letter case or spaces."""
    labels = (pc.utf8_normalize(numbers.as_label(numbers.as_text(column)), "NFKC") for column in columns)
    return pc.binary_join_element_wise(
        *(pc.replace_substring_regex(pc.utf8_lower(label), r"[\s\p{Z}]+", "") for label in labels), "\n"
    )


@dataclass
class Lookup:
    section: str
    join: Join
    paths: list[Path]
    _unmatched: dict[tuple[str, int], int] = field(default_factory=dict)
    """By sheet and batch, as a sheet may be read several times."""

    @classmethod
    def all_of(cls, study: Study, section: str, source: Files, quarter: Quarter | None) -> list[Lookup]:
        return [cls(section, join, files.to_join(study, section, join, quarter)) for join in source.joins]

    @cached_property
    def _sheets(self) -> list[tuple[str, Sheet]]:
        """Those that have the keys."""
        found, keys = [], list(self.join.on.values())
        for path, label in zip(self.paths, files.labels(self.paths), strict=True):
            sheets = sheets_of(self.join, path, label, keys)
            lacking = [[key for key in keys if position_of(key, sheet.header, label) is None] for sheet in sheets]
            if all(lacking):
                key, header = (lacking[0][0], sheets[0].header) if sheets else (keys[0], [])
                raise missing_column(self.section, label, "joins", key, header, ())
            found += [(label, sheet) for sheet, absent in zip(sheets, lacking, strict=True) if not absent]
        return found

    @cached_property
    def _rows(self) -> tuple[pa.Array, pa.Table, int]:
        """Each row's key, the rows under the first spelling of each column, and how many are malformed."""
        spelling: dict[str, str] = {}
        keys, pieces, malformed = [pa.array([], pa.string())], [], 0
        for label, sheet in self._sheets:
            named = {spelling.setdefault(plain(name), name): n for n, name in enumerate(sheet.header) if plain(name)}
            own = [position_of(key, sheet.header, label) or 0 for key in self.join.on.values()]
            pieces.append(pa.table(dict.fromkeys(named, pa.nulls(0))))
            with naming(label):
                for batch in sheet.read([*own, *named.values()]):
                    columns = [column.filter(~batch.malformed) for column in batch.columns]
                    keys.append(keys_of(columns[: len(own)]))
                    values = (
                        each if each.type == pa.binary() else numbers.as_text(each) for each in columns[len(own) :]
                    )
                    pieces.append(pa.table(dict(zip(named, values, strict=True))))
                    malformed += int(batch.malformed.sum())
        return pa.concat_arrays(keys), pa.concat_tables(pieces, promote_options="default"), malformed

    def added_to(self, sheet: Sheet, label: str) -> Sheet:
        """A sheet that lacks the keys is left as it is."""
        own = [n for name in self.join.on if (n := position_of(name, sheet.header, label)) is not None]
        if len(own) < len(self.join.on):
            return sheet
        (keys, rows, _), width, lender = self._rows, len(sheet.header), self._sheets[0][1]
        added = [name for name in rows.column_names if plain(name) not in {*map(plain, sheet.header)}]

        def read(take: Sequence[int]) -> Iterator[Batch]:
            for batch in sheet.read([*own, *(n for n in take if n < width)]):
                row, given = pc.index_in(keys_of(batch.columns[: len(own)]), keys, skip_nulls=True), batch.columns
                self._unmatched[f"{label}/{sheet.name}", int(np.min(batch.lines, initial=2**62))] = row.null_count
                ours = iter(given[len(own) :])
                columns = [next(ours) if n < width else rows[added[n - width]].take(row).combine_chunks() for n in take]
                yield batch._replace(columns=columns)

        return replace(
            sheet,
            header=[*sheet.header, *added],
            read=read,
            crs=lender.crs if "geometry" in added else sheet.crs,
            lenders={**sheet.lenders, **dict.fromkeys(range(width, width + len(added)), lender)},
        )

    def notes(self) -> Iterator[Note]:
        if not self._unmatched:
            return
        (keys, _, malformed), names = self._rows, " and ".join(files.labels(self.paths)[:3])
        joined = f"[{self.section}] joins {names} on {', '.join(self.join.on)}"
        if repeats := len(keys.drop_null()) - len(keys.drop_null().unique()):
            yield Note("note", "joins", f"{joined}. {repeats:,} rows there repeat a key, and the first is taken.")
        if malformed:
            yield Note(
                "warning", "joins", f"{joined}. {malformed:,} rows there have too many values, and are not used."
            )
        if unmatched := sum(self._unmatched.values()):
            yield Note("note", "joins", f"{joined}. {unmatched:,} rows find no match, and stay with empty values.")


def with_joins(sheet: Sheet, lookups: Sequence[Lookup], label: str) -> Sheet:
    for lookup in lookups:
        sheet = lookup.added_to(sheet, label)
    return sheet


def lacking_for_rows(section: str, source: Files, sheet: Sheet, label: str) -> list[PetroError]:
    """What a sheet lacks, once it is joined, of the columns that `joins` and `where` name."""
    named = [
        *(("joins", name) for join in source.joins for name in join.on),
        *(("where", name) for name in source.where),
    ]
    absent = (each for each in named if position_of(each[1], sheet.header, label) is None)
    return [missing_column(section, label, *each, sheet.header, ()) for each in absent]
