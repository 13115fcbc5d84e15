"""The zones in which nothing may be built."""

import pandas as pd

from petro_pipeline.sources.reading.intake import Intake
from petro_pipeline.sources.reading.polygons import read_polygons


def read_exclusions(intake: Intake) -> pd.DataFrame | None:
    source = intake.study.exclusions
    return read_polygons(intake, "exclusions", source, only_polygons=True) if source else None
