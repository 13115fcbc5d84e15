"""Stations and candidates: lists of places with an id, in which a place may stand on many rows."""

import numpy as np
import pandas as pd

from petro_pipeline.errors import PetroError
from petro_pipeline.geo.distance import in_space
from petro_pipeline.geo.grid import Grid
from petro_pipeline.source_settings import Source
from petro_pipeline.sources import files
from petro_pipeline.sources.intake import Intake, judge
from petro_pipeline.sources.notes import Note
from petro_pipeline.sources.plausibility import refuse_impossible_unit, sizes_in
from petro_pipeline.sources.reader import Reader
from petro_pipeline.sources.station_ids import qualified

SAME_PLACE_M = 1000
WITHIN_A_FILE = {
    "name": "min",
    "operator": "min",
    "in_service": "max",
    "ports": "max",
    "power_kw": "max",
    "cost": "max",
}


def _superseded(rows: pd.DataFrame, key: str) -> pd.Series:
    """Rows of a charger, or a station, that has a newer one."""
    if "updated" not in rows:
        return pd.Series(False, rows.index)
    newest = rows.groupby([key, "charger"])["updated"].transform("max")
    return newest.notna() & (rows["updated"] != newest)


def _metres(rows: pd.DataFrame, others: pd.DataFrame) -> pd.Series:
    return pd.Series(np.linalg.norm(in_space(rows) - in_space(others), axis=1), rows.index)


def _by_agreement(rows: pd.DataFrame, key: str) -> pd.DataFrame:
    """Each place's rows with the commonest position first, so that neither row order nor one slip moves it."""
    votes = rows.groupby([key, "lon", "lat"])["line"].transform("size")
    off_centre = _metres(rows, rows.groupby(key)[["lon", "lat"]].transform("median")).round()
    ranked = rows.assign(votes=-votes, later=-rows["file"], off_centre=off_centre)
    return ranked.sort_values([key, "votes", "off_centre", "later", "lon", "lat", "line"])


def _conflicting(rows: pd.DataFrame, key: str) -> pd.Series:
    """Rows far from where most of their place's rows put it; and all of them, where one file has no majority."""
    first = rows.groupby(key)[["lon", "lat", "file"]].transform("first")
    far = _metres(rows, first) > SAME_PLACE_M
    return far | (far.where(rows["file"] == first["file"]).astype(float).groupby(rows[key]).transform("mean") >= 0.5)


def _summarized(rows: pd.DataFrame, key: str) -> pd.DataFrame:
    """A later file's values replace an earlier one's, and the ports of a station's chargers add up."""
    rows = rows.sort_values("later", kind="stable")
    rules = {name: rule for name, rule in WITHIN_A_FILE.items() if name in rows}
    chargers = rows.groupby([key, "charger", "file"]).agg(rules).groupby([key, "charger"]).last()
    places = chargers.groupby(key).agg(rules)
    named = rows[rows["charger"] != ""].groupby(key)["file"].max()
    whole = rows[(rows["charger"] == "") & rows["ports"].notna()].groupby(key)["file"].max()
    ports = chargers["ports"][chargers.index.get_level_values("charger") != ""]
    # A charger whose ports are not given has at least one.
    added = ports.fillna(1).groupby(key).sum().where(ports.groupby(key).count() > 0)
    added = added.mask(whole.reindex(named.index) > named).reindex(places.index)
    places["ports"] = added.fillna(chargers["ports"].drop(ports.index).groupby(key).max())
    earliest = dict.fromkeys(rows.filter(regex="^opened"), "min")
    return places.join(rows.groupby(key).agg({"lon": "first", "lat": "first", **earliest}))


def _private(rows: pd.DataFrame) -> pd.Series:
    """One row that says so is enough, even if it is of no other use. Only a newer yes takes that back."""
    said = rows[rows["publish"].notna()]
    return said.loc[said["publish"].eq(False) & ~_superseded(said.assign(charger=""), "station_id"), "station_id"]


def _read_places(intake: Intake, section: str, source: Source, key: str) -> pd.DataFrame:
    own = files.find(intake.study, section, source.path, intake.quarter)
    reader = Reader(section, source, intake.study.timezone, own)
    rows = reader.table().to_pandas(date_as_object=False)
    refuse_impossible_unit(reader, "power_kw", sizes_in(rows, "power_kw"), least=1, most=2000, each="a port")
    if section == "stations":
        rows = rows.assign(station_id=qualified(rows), in_service=rows["in_service"].ne(False))
    rows["charger"] = rows.get("charger_id", pd.Series("", rows.index)).fillna("")
    superseded = _superseded(rows, key)
    rows["outcome"] = judge(rows, missing_id=rows[key].isna(), duplicate=superseded, bad_position=rows["lon"].isna())

    valid = _by_agreement(rows[rows["outcome"] == "kept"], key)
    conflicting = _conflicting(valid, key)
    rows.loc[valid.index[conflicting], "outcome"] = "conflicting_position"
    valid = valid[~conflicting]
    rows.loc[valid.index[valid.duplicated([key, "charger"])], "outcome"] = "duplicate"
    places = _summarized(valid, key)
    if section == "stations":
        # A standard's record is whole. Another may leave out what has not changed.
        older = rows[superseded & ~rows["scoped"].eq(True)].sort_values("updated").groupby(key)
        places = places.fillna(older[["name", "ports", "power_kw", "opened", "opened_by"]].last())
        places["publish"] = ~places.index.isin(_private(rows))
        repeated = valid[valid["ports"].notna()].duplicated([key, "charger", "file"])
        if repeated.any() and "charger_id" not in reader.present:
            message = "Some stations stand on several rows, and have the most ports that a row gives. If the rows are "
            intake.note(Note("note", "ports", message + 'chargers, add them up with columns = { charger_id = "..." }.'))
    intake.kept([reader], rows.drop(columns="name"))
    return places.reset_index().assign(cell_id=Grid(intake.study.grid.cell_m).cell_ids(places["lon"], places["lat"]))


def read_stations(intake: Intake) -> pd.DataFrame:
    source = intake.study.stations
    if source is None:
        raise PetroError("The study has no [stations] section. A run needs each station's id and position.")
    stations = _read_places(intake, "stations", source, "station_id")
    if stations.empty:
        chosen = f" among those where {', '.join(f'{name} is {value!r}' for name, value in source.where.items())}"
        raise PetroError(f"[stations] has no rows that can be used{chosen * bool(source.where)}.")
    lists = files.to_read(intake.study, "stations", source.path, intake.quarter)
    if len(lists) > len(files.find(intake.study, "stations", source.path, intake.quarter)):
        # An earlier quarter's pages are still passed on, so a station that has since turned private leaves them too.
        rows = intake.reader("stations", source).table().to_pandas().dropna(subset="publish")
        latest = rows.groupby(qualified(rows))["publish"].last()
        stations["publish"] &= ~stations["station_id"].isin(latest.index[latest.eq(False)])
    return stations


def read_candidates(intake: Intake) -> pd.DataFrame | None:
    source = intake.study.candidates
    return _read_places(intake, "candidates", source, "candidate_id") if source else None
