"""The sites that the user has in mind."""

import pandas as pd

from petro_pipeline.sources.reading.intake import Intake
from petro_pipeline.sources.reading.places import places_of, read_rows, with_cells


def read_candidates(intake: Intake) -> pd.DataFrame | None:
    """They have the stations' attributes too, where their file has those columns."""
    if not (source := intake.study.candidates):
        return None
    attributes = [*source.further, *(intake.study.stations.further if intake.study.stations else ())]
    return with_cells(intake, places_of(intake, *read_rows(intake, "candidates", source, attributes), "candidate_id"))
