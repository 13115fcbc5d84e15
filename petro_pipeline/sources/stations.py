"""The list of stations: each as it stood in the quarter, whose it is, and whether it may be shown."""

import pandas as pd

from petro_pipeline.lake.side_files import CHARGERS
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.polls import polled_ports
from petro_pipeline.sources.quality.notes import Note
from petro_pipeline.sources.reading.dated_lists import as_it_stood
from petro_pipeline.sources.reading.intake import Intake
from petro_pipeline.sources.reading.merging import merged, sites_of
from petro_pipeline.sources.reading.places import places_of, read_rows, superseded, with_cells, with_numbers
from petro_pipeline.sources.reading.reader import Reader
from petro_pipeline.sources.reading.station_ids import qualified
from petro_pipeline.study import files
from petro_pipeline.study.source_settings import Stations

KEY = "station_id"
LASTING = ["name", "ports", "power_kw", "opened", "opened_by"]
MOST_TARIFFS = 3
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


def _private_since(every_list: pd.DataFrame) -> list[str]:
    """An earlier quarter's pages are still passed on, so a station that has since turned private leaves them too."""
    latest = every_list.sort_values("month", kind="stable").groupby(KEY)["publish"].last()
    return latest.index[latest.eq(False)].tolist()


def _prices_are_bills(rows: pd.DataFrame) -> bool:
    """As where the list is an export of sessions. What they cost follows from the station's use."""
    prices = rows.dropna(subset="price").groupby([KEY, "charger", "file", "month"], dropna=False)["price"].nunique()
    return bool((prices > MOST_TARIFFS).mean() > 0.5)


def _lists(intake: Intake, source: Stations) -> tuple[Reader, pd.DataFrame, list[str]]:
    """The rows that the quarter is read from, and the stations that any list makes private."""

    def read(across_quarters: bool) -> tuple[Reader, pd.DataFrame]:
        reader, rows = read_rows(intake, "stations", source, source.further, across_quarters=across_quarters)
        return reader, rows.assign(station_id=qualified(rows), in_service=rows["in_service"].ne(False))

    reader, rows = read(True)
    by_quarter = files.is_by_quarter(intake.study, "stations")
    private = _private_since(rows) if by_quarter or "month" in reader.present else []
    if by_quarter and "month" not in reader.present:
        named = [files.quarter_in(origin.path) for origin in reader.origins]
        if source.merge_m is None or None in named:
            return *read(False), private
        for name, end in (("month", "first_day"), ("month_by", "last_day")):
            rows[name] = pd.to_datetime([getattr(quarter, end) for quarter in named]).take(rows["file"])
    return reader, rows, private


def _as_stations(intake: Intake, chargers: pd.DataFrame, rows: pd.DataFrame, metres: float) -> pd.DataFrame:
    chargers = chargers.assign(ports=chargers["ports"].fillna(1))
    sightings = chargers.assign(when=chargers["opened"]).reset_index()
    if rows["month"].notna().any():
        earlier = rows[superseded(rows, KEY)].dropna(subset=[KEY, "lon", "updated"])
        newest = sightings.assign(updated=sightings[KEY].map(rows.groupby(KEY)["updated"].max()))
        sightings = pd.concat([earlier, newest]).assign(when=lambda each: each["updated"])
    chargers = chargers.assign(site=sites_of(sightings[[KEY, "lon", "lat", "when"]], metres))
    intake.save(CHARGERS, chargers.reset_index()[[KEY, "site", "operator", "ports", "power_kw", "opened", "closed"]])
    stations = merged(chargers, intake.quarter)
    said = f"{len(chargers):,} chargers make {len(stations):,} stations, merged within {metres:g} m."
    intake.note(Note("note", "stations", said))
    return stations


def read_stations(intake: Intake) -> pd.DataFrame:
    if not (source := intake.study.stations):
        raise PetroError("The study has no [stations] section. A run needs each station's id and position.")
    (reader, rows, private), tests = _lists(intake, source), {}
    if _prices_are_bills(rows):
        rows["price"] = float("nan")
        intake.note(
            Note("warning", "price", "[stations] price changes from row to row as bills do, so it is not used.")
        )
    if "month" in reader.present or rows["month"].notna().any():
        rows, notes = as_it_stood(rows, KEY, intake.quarter)
        intake.note(*notes)
        since = pd.Timestamp(intake.quarter.first_day) if intake.quarter else rows["month_by"].max()
        elsewhen = rows["updated"].isna() | (superseded(rows, KEY) & (rows["month_by"] < since))
        tests = {"bad_time": rows["month"].isna(), "other_quarter": elsewhen}
    stations = places_of(intake, reader, rows, KEY, **tests)
    if stations.empty:
        chosen = f" among those where {', '.join(f'{name} is {value!r}' for name, value in source.where.items())}"
        unplaced = " None has a position that can be read." * bool(len(rows) and rows["lon"].isna().all())
        raise PetroError(f"[stations] has no rows that can be used{chosen * bool(source.where)}.{unplaced}")
    rows = rows.dropna(subset="updated") if tests else rows
    older = superseded(rows, KEY)
    if "charger_id" not in reader.present and rows[rows["ports"].notna() & ~older].duplicated([KEY, "file"]).any():
        intake.note(REPEATED_ROWS)
    # A standard's record is whole. Another may leave out what has not changed.
    before = rows[older & ~rows["scoped"].eq(True)].sort_values("updated").groupby(KEY)[LASTING].last()
    stations = stations.fillna(before.drop(columns=["opened", "opened_by"] if tests else []))
    stations = stations.assign(publish=~stations.index.isin([*_private(rows), *private]))
    stations["ports"] = stations["ports"].fillna(polled_ports(intake, stations.reset_index()))
    stations = stations if source.merge_m is None else _as_stations(intake, stations, rows, source.merge_m)
    return with_cells(intake, with_numbers(intake, stations))
