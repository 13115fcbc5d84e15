"""The sites that the user has in mind."""

import pandas as pd

from petro_pipeline.sources.reading.intake import Intake
from petro_pipeline.sources.reading.places import places_of, read_rows


def read_candidates(intake: Intake) -> pd.DataFrame | None:
    if not (source := intake.study.candidates):
        return None
    return places_of(intake, *read_rows(intake, "candidates", source), "candidate_id").reset_index()
