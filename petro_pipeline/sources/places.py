"""Stations and candidates: lists of places with an id, in which a place may stand on many rows."""

import numpy as np
import pandas as pd

from petro_pipeline.errors import PetroError
from petro_pipeline.geo.distance import in_space
from petro_pipeline.geo.grid import Grid
from petro_pipeline.source_settings import Source
from petro_pipeline.sources.intake import Intake, judge

SAME_PLACE_M = 1000


def _read_places(intake: Intake, section: str, source: Source, key: str) -> pd.DataFrame:
    reader = intake.reader(section, source)
    rows = reader.table().to_pandas()
    for name in rows.columns.intersection(["ports", "power_kw", "cost"]):
        rows[name] = rows[name].where(np.isfinite(rows[name]) & (rows[name] >= 0 if name == "cost" else rows[name] > 0))
    rows["outcome"] = judge(rows, missing_id=rows[key].isna(), bad_position=rows["lon"].isna())

    # A place stands where most of its rows put it, so neither row order nor one slip moves it.
    valid = rows[rows["outcome"] == "kept"]
    votes = valid.groupby([key, "lon", "lat"])["line"].transform("size")
    valid = valid.assign(votes=-votes).sort_values([key, "votes", "lon", "lat", "name", "file", "line"])
    chosen = valid.groupby(key)[["lon", "lat"]].transform("first")
    elsewhere = np.linalg.norm(in_space(valid) - in_space(chosen), axis=1) > SAME_PLACE_M
    rows.loc[valid.index[valid.duplicated(key)], "outcome"] = "duplicate"
    rows.loc[valid.index[elsewhere], "outcome"] = "conflicting_position"
    intake.kept(section, reader.labels, rows.drop(columns="name"))

    summaries = {"name": "first", "lon": "first", "lat": "first", "opened": "min", "publish": "min"}
    summaries |= dict.fromkeys(("ports", "power_kw", "cost"), "max")
    if "publish" in valid:
        valid["publish"] = ~valid["publish"].str.lower().isin(["false", "no", "0"])
    places = valid[~elsewhere].groupby(key, as_index=False).agg({c: s for c, s in summaries.items() if c in valid})
    return places.assign(cell_id=Grid(intake.study.grid.cell_m).cell_ids(places["lon"], places["lat"]))


def read_stations(intake: Intake) -> pd.DataFrame:
    source = intake.study.stations
    if source is None:
        raise PetroError("The study has no [stations] section. A run needs each station's id and position.")
    stations = _read_places(intake, "stations", source, "station_id")
    local = stations["opened"].dt.tz_convert(source.timezone or intake.study.timezone)
    return stations.assign(opened=local.dt.date)


def read_candidates(intake: Intake) -> pd.DataFrame | None:
    source = intake.study.candidates
    return _read_places(intake, "candidates", source, "candidate_id") if source else None


def spellings(ids: pd.Series, stations: pd.DataFrame | None) -> pd.DataFrame:
    """The station that each id as written refers to. Letter case matters only where it tells two apart.

    With no list of stations, as when only checking, every id is taken to be a station.
    """
    written = ids.dropna().drop_duplicates().astype("str")
    if stations is None:
        return pd.DataFrame({"written": written, "station_id": written})
    known = stations["station_id"].astype("str")
    folded = pd.Series(known.to_numpy(), known.str.casefold())
    folded = folded[~folded.index.duplicated(keep=False)]
    matched = written.where(written.isin(known), written.str.casefold().map(folded)).astype("str")
    return pd.DataFrame({"written": written, "station_id": matched}).dropna()
