"""A section's polygons, in WGS-84."""

import numpy as np
import pandas as pd
import shapely

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.formats import naming
from petro_pipeline.sources.formats.sheet import Sheet
from petro_pipeline.sources.quality.notes import Note
from petro_pipeline.sources.reading.columns import position_of
from petro_pipeline.sources.reading.intake import Intake
from petro_pipeline.sources.reading.joins import Lookup, lacking_for_rows, with_joins
from petro_pipeline.sources.reading.sheets import refuse_several, rows_wanted, sheets_of
from petro_pipeline.sources.values.positions import shapes_to_wgs84
from petro_pipeline.study import files
from petro_pipeline.study.source_settings import Files


def _shapes(intake: Intake, section: str, source: Files, sheet: Sheet, label: str) -> np.ndarray:
    if not len(shapes := sheet.shapes()):
        return shapes
    for error in lacking_for_rows(section, source, sheet, label):
        raise error
    if not source.where:
        return shapes
    batches = sheet.read([position_of(name, sheet.header, label) or 0 for name in source.where])
    chosen = np.concatenate([rows_wanted(source, batch.columns, len(batch.lines)) for batch in batches])
    intake.note(Note("note", "rows", f"[{section}] takes {chosen.sum():,} of the {len(chosen):,} shapes in {label}."))
    return shapes[chosen]


def read_polygons(intake: Intake, section: str, source: Files, *, only_polygons: bool) -> pd.DataFrame:
    paths, polygons = files.find(intake.study, section, source.path, intake.quarter), []
    lookups = Lookup.all_of(intake.study, section, source, intake.quarter)
    for path, label in zip(paths, files.labels(paths), strict=True):
        with naming(label):
            sheets = [with_joins(sheet, lookups, label) for sheet in sheets_of(source, path, label, [])]
            maps = [(sheet, _shapes(intake, section, source, sheet, label)) for sheet in sheets]
        if not only_polygons:
            given = sum(len(shapes) for _, shapes in maps)
            maps = [
                (sheet, shapes[shapely.get_dimensions(shapely.from_wkb(shapes, "fix")) == 2]) for sheet, shapes in maps
            ]
            refuse_several(section, source, label, [sheet for sheet, shapes in maps if len(shapes)])
            if others := given - sum(len(shapes) for _, shapes in maps):
                intake.note(
                    Note("note", "boundary", f"Shapes in {label} that are no polygons are ignored: {others:,}.")
                )
        found = [shape for sheet, shapes in maps for shape in shapes_to_wgs84(shapes, source.crs or sheet.crs)]
        # A zone that is quietly dropped would let a site be recommended inside it.
        if not found or None in found:
            raise PetroError(
                f"[{section}] needs polygons, and {found.count(None) or 'all'} of the shapes in {label} are not, "
                "or lie off the globe. Remove them, or choose a layer with sheet. If they are not in degrees, set crs."
            )
        polygons += found
    intake.note(*(note for lookup in lookups for note in lookup.notes()))
    return pd.DataFrame({"polygon": range(1, len(polygons) + 1), "geometry": sorted(shapely.to_wkb(polygons))})
