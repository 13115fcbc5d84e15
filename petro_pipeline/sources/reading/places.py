"""Stations and candidates: lists of places with an id, in which a place may stand on many rows."""

from collections.abc import Iterable

import pandas as pd

from petro_pipeline.geo.distance import metres
from petro_pipeline.geo.grid import Grid
from petro_pipeline.sources.quality.notes import Note
from petro_pipeline.sources.quality.plausibility import refuse_impossible_unit, sizes_in
from petro_pipeline.sources.reading.hardware import with_dc_ports
from petro_pipeline.sources.reading.intake import Intake, judge
from petro_pipeline.sources.reading.reader import Reader
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.source_settings import ATTRIBUTE, FURTHER_COSTS, Places

SAME_PLACE_M = 1000
WITHIN_A_FILE = {
    **dict.fromkeys(("name", "operator", "opened", "opened_by"), "min"),
    **dict.fromkeys(("in_service", "ports", "dc_ports", "power_kw", "price", "cost", *FURTHER_COSTS), "max"),
}
MOSTLY_NUMBERS = 0.8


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


def commonest(values: pd.Series, groups: pd.Index) -> pd.Series:
    """Of each group's known values. The first in order wins a tie."""
    counts = values.groupby(groups).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    return counts.index.to_frame(name=["group", "value"]).drop_duplicates("group").set_index("group")["value"]


def standing(chargers: pd.DataFrame, quarter: Quarter | None) -> pd.Series:
    dates = chargers.reindex(columns=["opened", "closed"]).astype("datetime64[ms]")
    if not quarter:
        return dates["closed"].isna()
    return ~(dates["closed"] < (end := pd.Timestamp(quarter.last_day))) & ~(dates["opened"] > end)


def combined(chargers: pd.DataFrame, quarter: Quarter | None) -> pd.DataFrame:
    """The index says whose each charger is. Those count that stand at the quarter's end, or else the last to go."""
    stands, places = standing(chargers, quarter), chargers.index
    closed = chargers.reindex(columns=["closed"])["closed"].astype("datetime64[ms]")
    went_earlier = closed < closed.groupby(level=0).transform("max")
    now = chargers[stands.to_numpy() | ~(stands.groupby(level=0).transform("any") | went_earlier).to_numpy()]
    groups, ever = now.groupby(level=0), chargers.groupby(level=0)
    found = groups.agg({name: "max" for name in ("in_service", "power_kw", "cost", *FURTHER_COSTS) if name in now})
    words = [name for name in now if name in ("name", "operator") or name.startswith(ATTRIBUTE)]
    found = found.assign(**{name: commonest(now[name], now.index) for name in words}, price=groups["price"].median())
    # A charger whose ports are not given has at least one.
    ports = now["ports"].fillna(1).where(groups["ports"].transform("count") > 0)
    counts = with_dc_ports(now.assign(ports=ports))[["ports", "dc_ports"]]
    found = found.join(counts.groupby(level=0).sum(min_count=1))
    if "opened" in chargers:
        # A station is as old as its oldest charger, which may be the one that has no date.
        dates = chargers[["opened", "opened_by"]]
        found = found.join(dates.groupby(places).min().mask(dates.isna().groupby(places).any()))
        found["closed"] = ever["closed"].max().where(ever["closed"].count() == ever.size())
    return found


def _summarized(rows: pd.DataFrame, key: str, quarter: Quarter | None) -> pd.DataFrame:
    """A later file's values replace an earlier one's, and the ports of a station's chargers add up."""
    rows = rows.sort_values("later", kind="stable")
    rules = {name: WITHIN_A_FILE.get(name, "max") for name in rows if name in (*WITHIN_A_FILE, "closed")}
    rules |= {name: "min" for name in rows if name.startswith(ATTRIBUTE)}
    in_files = rows.groupby([key, "charger", "file"]).agg(rules).groupby([key, "charger"])
    chargers = in_files.last().assign(**{name: in_files[name].min() for name in rules if name.startswith("opened")})
    chargers = chargers.reset_index("charger")
    named, whole = chargers[chargers["charger"] != ""], chargers[chargers["charger"] == ""]
    counts, added = ["ports", "dc_ports"], combined(named, quarter)
    last_named = rows[rows["charger"] != ""].groupby(key)["file"].max()
    last_whole = rows[(rows["charger"] == "") & rows["ports"].notna()].groupby(key)["file"].max()
    added = added[~(last_whole.reindex(added.index) > last_named) & added["ports"].notna()]
    places = combined(chargers, quarter).drop(columns=counts)
    places = places.join(pd.concat([added[counts], whole[counts].drop(added.index, errors="ignore")]))
    return places.join(rows.groupby(key)[["lon", "lat"]].first())


def with_numbers(intake: Intake, places: pd.DataFrame) -> pd.DataFrame:
    """An attribute that is mostly numbers is a number. The stations decide that for the candidates too."""
    for name in [name for name in places if name.startswith(ATTRIBUTE)]:
        figures, known = pd.to_numeric(places[name], errors="coerce").astype(float), places[name].count()
        if known and figures.count() >= MOSTLY_NUMBERS * known:
            places = places.assign(**{name: figures})
            if others := known - figures.count():
                said = f"The attribute {name.removeprefix(ATTRIBUTE)} is a number. {others:,} other values are unknown."
                intake.note(Note("warning", "values", said))
    return places


def with_cells(intake: Intake, places: pd.DataFrame) -> pd.DataFrame:
    cells = Grid(intake.study.grid.cell_m).cell_ids(places["lon"], places["lat"])
    return with_dc_ports(places).assign(cell_id=cells).reset_index()


def read_rows(
    intake: Intake, section: str, source: Places, attributes: Iterable[str], *, across_quarters: bool = False
) -> tuple[Reader, pd.DataFrame]:
    """`charger` is empty where a row is a whole place."""
    more = dict.fromkeys(attributes, "attribute")
    reader = Reader.of(intake.study, section, source, intake.quarter, more, across_quarters=across_quarters)
    rows = reader.table().to_pandas(date_as_object=False).drop(columns=[*more.keys() - reader.present])
    refuse_impossible_unit(reader, "power_kw", sizes_in(rows, "power_kw"), least=1, most=2000, each="a port")
    rows = rows.assign(closed=rows["closed_by"]) if "closed" in rows else rows
    return reader, rows.assign(charger=rows.get("charger_id", pd.Series("", rows.index)).fillna(""))


def places_of(intake: Intake, reader: Reader, rows: pd.DataFrame, key: str, **first: pd.Series) -> pd.DataFrame:
    """Account for the rows, and return one for each place, with its id as the index. `first` are further tests."""
    tests = {"missing_id": rows[key].isna(), "duplicate": superseded(rows, key), "bad_position": rows["lon"].isna()}
    outcome = judge(rows, **first, **tests)
    valid = _by_agreement(rows[outcome == "kept"], key)
    conflicting = _conflicting(valid, key)
    outcome[valid.index[conflicting]] = "conflicting_position"
    valid = valid[~conflicting]
    outcome[valid.index[valid.duplicated([key, "charger"])]] = "duplicate"
    intake.kept([reader], rows.assign(outcome=outcome))
    return _summarized(valid, key, intake.quarter)
