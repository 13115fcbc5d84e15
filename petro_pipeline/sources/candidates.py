"""The sites that the user has in mind."""

from collections.abc import Iterable

import pandas as pd

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.reading.intake import Intake
from petro_pipeline.sources.reading.places import places_of, read_rows, with_cells
from petro_pipeline.study.source_settings import FURTHER_COSTS


def read_candidates(intake: Intake, attributes: Iterable[str] = ()) -> pd.DataFrame | None:
    """In the order of their file. They have the stations' attributes too, where it has those columns."""
    if not (source := intake.study.candidates):
        return None
    attributes = [*attributes, *source.further, *(intake.study.stations.further if intake.study.stations else ())]
    reader, rows = read_rows(intake, "candidates", source, attributes)
    # Taken as unknown, it would count as nothing, and that site would look the better for it.
    for heading in (origin.headings.get(name, "") for origin in reader.origins for name in FURTHER_COSTS):
        if unread := reader.unread.tallies.get(heading):
            raise PetroError(
                f"[candidates] '{heading}' should hold {unread.expected}, and has "
                f"{', '.join(map(repr, unread.examples))}, first {unread.first}. Give a figure, or none."
            )
    if "candidate_id" not in reader.present:
        rows["candidate_id"] = pd.RangeIndex(1, len(rows) + 1).astype("str")
    places, ids = places_of(intake, reader, rows, "candidate_id"), rows["candidate_id"].drop_duplicates()
    return with_cells(intake, places.loc[ids[ids.isin(places.index)]])
