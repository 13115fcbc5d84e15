"""The list of stations: whose each is, and whether it may be shown."""

import pandas as pd

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.quality.notes import Note
from petro_pipeline.sources.reading.intake import Intake
from petro_pipeline.sources.reading.places import places_of, read_rows, superseded
from petro_pipeline.sources.reading.reader import Reader
from petro_pipeline.sources.reading.station_ids import qualified
from petro_pipeline.study.source_settings import Stations

KEY = "station_id"
LASTING = ["name", "ports", "power_kw", "opened", "opened_by"]
REPEATED_ROWS = Note(
    "note",
    "ports",
    "Some stations stand on several rows, and have the most ports that a row gives. If the rows are chargers, "
    'add them up with columns = { charger_id = "..." }.',
)


def _private(rows: pd.DataFrame) -> pd.Series:
    """One row that says so is enough, even if it is of no other use. Only a newer yes takes that back."""
    said = rows[rows["publish"].notna()]
    return said.loc[said["publish"].eq(False) & ~superseded(said.assign(charger=""), KEY), KEY]


def _private_since(intake: Intake, source: Stations, own: Reader) -> list[str]:
    """An earlier quarter's pages are still passed on, so a station that has since turned private leaves them too."""
    every_list = intake.reader("stations", source)
    if every_list.paths == own.paths:
        return []
    rows = every_list.table().to_pandas()
    latest = rows.groupby(qualified(rows))["publish"].last()
    return latest.index[latest.eq(False)].tolist()


def read_stations(intake: Intake) -> pd.DataFrame:
    if not (source := intake.study.stations):
        raise PetroError("The study has no [stations] section. A run needs each station's id and position.")
    reader, rows = read_rows(intake, "stations", source)
    rows = rows.assign(station_id=qualified(rows), in_service=rows["in_service"].ne(False))
    stations, older = places_of(intake, reader, rows, KEY), superseded(rows, KEY)
    if stations.empty:
        chosen = f" among those where {', '.join(f'{name} is {value!r}' for name, value in source.where.items())}"
        raise PetroError(f"[stations] has no rows that can be used{chosen * bool(source.where)}.")
    if "charger_id" not in reader.present and rows[rows["ports"].notna() & ~older].duplicated([KEY, "file"]).any():
        intake.note(REPEATED_ROWS)
    # A standard's record is whole. Another may leave out what has not changed.
    before = rows[older & ~rows["scoped"].eq(True)].sort_values("updated").groupby(KEY)[LASTING].last()
    private = [*_private(rows), *_private_since(intake, source, reader)]
    return stations.fillna(before).assign(publish=~stations.index.isin(private)).reset_index()
