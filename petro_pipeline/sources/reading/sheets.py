"""The sheets of a file that a section asks for, and the rows of them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.formats import naming, open_sheets
from petro_pipeline.sources.formats.names import as_seen
from petro_pipeline.sources.formats.sheet import Sheet
from petro_pipeline.sources.values import numbers
from petro_pipeline.study.source_settings import File, Files, listed


def sheets_of(source: File, path: Path, label: str, wanted: list[str]) -> list[Sheet]:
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


def rows_wanted(source: Files, columns: Sequence[pa.Array], size: int) -> np.ndarray:
    """`columns` are those that `where` names."""
    chosen = np.ones(size, bool)
    for column, wanted in zip(columns, source.where.values(), strict=True):
        values = {as_seen(str(value)).lower().removesuffix(".0") for value in listed(wanted)}
        labels = numbers.as_label(numbers.as_text(column)).fill_null("")
        written = [each for each in labels.unique().to_pylist() if as_seen(each).lower() in values]
        chosen &= np.asarray(pc.is_in(labels, pa.array(written, pa.string())))
    return chosen
