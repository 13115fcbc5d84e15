"""Stations and candidates: lists of places with an id, in which a place may stand on many rows."""

import pandas as pd

from petro_pipeline.geo.distance import metres
from petro_pipeline.geo.grid import Grid
from petro_pipeline.sources.quality.plausibility import refuse_impossible_unit, sizes_in
from petro_pipeline.sources.reading.intake import Intake, judge
from petro_pipeline.sources.reading.reader import Reader
from petro_pipeline.study import files
from petro_pipeline.study.source_settings import Source

SAME_PLACE_M = 1000
WITHIN_A_FILE = {
    "name": "min",
    "operator": "min",
    "in_service": "max",
    "ports": "max",
    "power_kw": "max",
    "cost": "max",
}


def superseded(rows: pd.DataFrame, key: str) -> pd.Series:
    """Rows of a charger, or a station, that has a newer one."""
    if "updated" not in rows:
        return pd.Series(False, rows.index)
    newest = rows.groupby([key, "charger"])["updated"].transform("max")
    return newest.notna() & (rows["updated"] != newest)


def _by_agreement(rows: pd.DataFrame, key: str) -> pd.DataFrame:
    """Each place's rows with the commonest position first, so that neither row order nor one slip moves it."""
    votes = rows.groupby([key, "lon", "lat"])["line"].transform("size")
    off_centre = metres(rows, rows.groupby(key)[["lon", "lat"]].transform("median")).round()
    ranked = rows.assign(votes=-votes, later=-rows["file"], off_centre=off_centre)
    return ranked.sort_values([key, "votes", "off_centre", "later", "lon", "lat", "line"])


def _conflicting(rows: pd.DataFrame, key: str) -> pd.Series:
    """Rows far from where most of their place's rows put it; and all of them, where one file has no majority."""
    first = rows.groupby(key)[["lon", "lat", "file"]].transform("first")
    far = pd.Series(metres(rows, first) > SAME_PLACE_M, rows.index)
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


def read_rows(intake: Intake, section: str, source: Source) -> tuple[Reader, pd.DataFrame]:
    """The quarter's own list. `charger` is empty where a row is a whole place."""
    reader = Reader(
        section, source, intake.study.timezone, files.find(intake.study, section, source.path, intake.quarter)
    )
    rows = reader.table().to_pandas(date_as_object=False)
    refuse_impossible_unit(reader, "power_kw", sizes_in(rows, "power_kw"), least=1, most=2000, each="a port")
    return reader, rows.assign(charger=rows.get("charger_id", pd.Series("", rows.index)).fillna(""))


def places_of(intake: Intake, reader: Reader, rows: pd.DataFrame, key: str) -> pd.DataFrame:
    """Account for the rows, and return one for each place, with its id as the index."""
    tests = {"missing_id": rows[key].isna(), "duplicate": superseded(rows, key), "bad_position": rows["lon"].isna()}
    outcome = judge(rows, **tests)
    valid = _by_agreement(rows[outcome == "kept"], key)
    conflicting = _conflicting(valid, key)
    outcome[valid.index[conflicting]] = "conflicting_position"
    valid = valid[~conflicting]
    outcome[valid.index[valid.duplicated([key, "charger"])]] = "duplicate"
    intake.kept([reader], rows.assign(outcome=outcome))
    places = _summarized(valid, key)
    return places.assign(cell_id=Grid(intake.study.grid.cell_m).cell_ids(places["lon"], places["lat"]))
