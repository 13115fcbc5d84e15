"""The area to rate."""

import pandas as pd

from petro_pipeline.sources.reading.intake import Intake
from petro_pipeline.sources.reading.polygons import read_polygons
from petro_pipeline.study.source_settings import Files


def read_boundary(intake: Intake) -> pd.DataFrame | None:
    grid = intake.study.grid
    if not grid.boundary:
        return None
    return read_polygons(intake, "grid", Files(path=grid.boundary, crs=grid.crs, sheet=grid.sheet), only_polygons=False)
