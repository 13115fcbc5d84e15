"""Fixes to daily traffic in plain pandas: the baseline for speed, and what the SQL is tested against.

It follows the same rules for a fleet whose traces share ids with its sessions, and stores nothing.
"""

import hmac
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from petro_pipeline.geo import METRES_PER_DEGREE
from petro_pipeline.geo.grid import Grid

GRID = Grid(500)


def metres(a: pd.DataFrame, b: pd.DataFrame) -> pd.Series:
    return METRES_PER_DEGREE * np.hypot((b["lon"] - a["lon"]) * np.cos(np.radians(a["lat"])), b["lat"] - a["lat"])


def read(path: Path, *times: str) -> pd.DataFrame:
    rows = pd.read_parquet(path)
    codes, ids = pd.factorize(rows["vehicle_id"])
    rows["vehicle_id"] = np.array([int.from_bytes(hmac.digest(b"key", raw.encode(), "sha256")[:7]) for raw in ids])[
        codes
    ]
    return rows.assign(**{name: (rows[name] - pd.Timestamp(0, tz="UTC")).dt.total_seconds() for name in times})


def neighbours(fixes: pd.DataFrame, steps: int, columns: tuple[str, ...] = ("time", "lon", "lat")) -> pd.DataFrame:
    return fixes.groupby("vehicle_id")[list(columns)].shift(-steps)


def without_jumps(fixes: pd.DataFrame) -> pd.DataFrame:
    def too_fast(a: pd.DataFrame, b: pd.DataFrame) -> pd.Series:
        return metres(a, b) > np.maximum(500, 50 * (b["time"] - a["time"]).abs())

    before, after = neighbours(fixes, -1), neighbours(fixes, 1)
    fast_in, fast_out = too_fast(fixes, before), too_fast(fixes, after)
    returns = 2 * metres(before, after) < np.minimum(metres(fixes, before), metres(fixes, after))
    jump = (fast_in | fast_out) & ~too_fast(before, after) & returns
    jump |= before["time"].isna() & fast_out & ~fast_out.shift(-1, fill_value=False)
    jump |= after["time"].isna() & fast_in & ~fast_in.shift(1, fill_value=False)
    return fixes[~jump].reset_index(drop=True)


def rests_of(fixes: pd.DataFrame) -> pd.DataFrame:
    after = neighbours(fixes, 1)
    length, seconds = metres(fixes, after).fillna(0), after["time"] - fixes["time"]
    breaks = ~(seconds <= 900) | (length > np.maximum(500, 50 * seconds))
    wanders = (metres(fixes, neighbours(fixes, 15, ("lon", "lat"))) <= 30) | (
        metres(fixes, neighbours(fixes, -15, ("lon", "lat"))) <= 30
    )
    still = breaks | (length < 0.5 * seconds) | ((length <= 30) & wanders)
    first, leaps = ~fixes["vehicle_id"].duplicated(), length > 150
    rests = fixes.assign(
        rest=(first | ~still | ~still.shift(fill_value=False) | leaps.shift(fill_value=False)).cumsum(),
        until=after["time"].where(still & ~leaps).fillna(fixes["time"]),
        silent_until=after["time"].where(still).fillna(fixes["time"]),
        breaks=breaks | first,
    )[still | first].groupby("rest")
    rests = rests.agg(
        {
            "vehicle_id": "first",
            "time": "min",
            "until": "max",
            "silent_until": "max",
            "lon": "first",
            "lat": "first",
            "breaks": "any",
        }
    )
    return rests.assign(
        stop=rests["breaks"] | (rests["silent_until"] - rests["time"] >= 300),
        stay=(~(metres(rests, neighbours(rests, -1)) <= 300)).cumsum(),
    )


def charging_trips(rests: pd.DataFrame, sessions: pd.DataFrame, stations: pd.DataFrame) -> pd.DataFrame:
    sessions = sessions.assign(time=(sessions["start"] + sessions["end"]) / 2).sort_values("time")
    found = pd.merge_asof(
        sessions, rests[["vehicle_id", "time", "stay"]].sort_values("time"), on="time", by="vehicle_id"
    )
    near = (
        found[["station_id", "stay"]]
        .merge(rests, on="stay")
        .merge(stations, on="station_id", suffixes=("", "_station"))
    )
    near = near[metres(near, near[["lon_station", "lat_station"]].set_axis(["lon", "lat"], axis=1)) <= 150]
    visits = near.groupby(["vehicle_id", "stay"], as_index=False).agg(
        arrived=("time", "min"), departed=("until", "max")
    )
    stops = rests[rests["stop"]].sort_values("time")
    options = {"by": "vehicle_id", "allow_exact_matches": False}
    origins, ends = (
        stops[["vehicle_id", "time", "until"]],
        stops[["vehicle_id", "time"]].rename(columns={"time": "moved_on"}),
    )
    visits = pd.merge_asof(visits.sort_values("arrived"), origins, left_on="arrived", right_on="time", **options)
    visits = pd.merge_asof(
        visits.sort_values("departed"),
        ends,
        left_on="departed",
        right_on="moved_on",
        direction="forward",
        **options,
    )
    return visits.assign(
        set_out=visits["until"].fillna(visits["arrived"] - 1e-3),
        moved_on=visits["moved_on"].fillna(visits["departed"] + 1e-3),
    )


def spread(rows: pd.DataFrame, name: str, first: np.ndarray, last: np.ndarray) -> pd.DataFrame:
    """Each row once for every whole number from its first to its last."""
    counts = np.abs(last - first) + 1
    repeated = rows.iloc[np.arange(len(rows)).repeat(counts)].reset_index(drop=True)
    repeated[name] = (np.minimum(first, last) - (counts.cumsum() - counts)).repeat(counts) + np.arange(len(repeated))
    return repeated


def cells_between(lines: pd.DataFrame) -> pd.DataFrame:
    lines = spread(lines, "crossed_row", lines["row"].to_numpy(), lines["next_row"].to_numpy())
    east, north, width = (
        lines["next_lon"] - lines["lon"],
        lines["next_lat"] - lines["lat"],
        GRID.width(lines["crossed_row"]),
    )
    enters = (((lines["crossed_row"] + (north < 0)) * GRID.height - lines["lat"]) / north).mask(
        lines["crossed_row"] == lines["row"], 0
    )
    leaves = (((lines["crossed_row"] + (north > 0)) * GRID.height - lines["lat"]) / north).mask(
        lines["crossed_row"] == lines["next_row"], 1
    )
    first, last = (np.floor((lines["lon"] + share * east) / width).to_numpy(int) for share in (enters, leaves))
    cells = spread(
        lines.assign(enters=enters, leaves=leaves, width=width, single=first == last),
        "crossed_col",
        first,
        last,
    )
    ends = [
        (cells["crossed_row"] == cells[f"{end}row"]) & (cells["crossed_col"] == cells[f"{end}col"])
        for end in ("", "next_")
    ]
    cells = cells[~ends[0] & ~ends[1]]
    middle = ((cells["crossed_col"] + 0.5) * cells["width"] - cells["lon"]) / (cells["next_lon"] - cells["lon"])
    along = middle.clip(cells["enters"], cells["leaves"]).mask(cells["single"], (cells["enters"] + cells["leaves"]) / 2)
    moved = {name: cells[name] + along * (cells[f"next_{name}"] - cells[name]) for name in ("time", "soc")}
    return cells.assign(row=cells["crossed_row"], col=cells["crossed_col"], **moved)


def traffic(folder: Path, timezone: str = "Asia/Shanghai") -> pd.DataFrame:
    fixes = (
        read(folder / "traces.parquet", "time")
        .dropna(subset=["time", "lon", "lat"])
        .sort_values(["vehicle_id", "time"])
    )
    fixes = without_jumps(fixes.drop_duplicates(["vehicle_id", "time"]))
    trips = charging_trips(
        rests_of(fixes),
        read(folder / "sessions.parquet", "start", "end"),
        pd.read_csv(folder / "stations.csv"),
    )
    fixes["row"], fixes["col"] = GRID.locate(fixes["lon"], fixes["lat"])
    after = neighbours(fixes, 1, ("time", "lon", "lat", "soc", "row", "col"))
    fixes["drawn"] = (after["time"] - fixes["time"] <= 900) & (
        metres(fixes, after) <= np.maximum(500, 50 * (after["time"] - fixes["time"]))
    )
    trips = trips[["vehicle_id", "set_out", "moved_on"]].sort_values("set_out")
    fixes = pd.merge_asof(
        fixes.join(after.add_prefix("next_")).sort_values("time"),
        trips,
        left_on="time",
        right_on="set_out",
        by="vehicle_id",
    )
    fixes = fixes[~((fixes["time"] > fixes["set_out"]) & (fixes["time"] < fixes["moved_on"]))]
    moved = (fixes["row"] != fixes["next_row"]) | (fixes["col"] != fixes["next_col"])
    lines = fixes[fixes["drawn"] & moved & (fixes["time"] != fixes["set_out"])].astype({"next_row": int})
    columns = ["vehicle_id", "time", "row", "col", "soc"]
    passes = pd.concat([fixes[columns], cells_between(lines)[columns]])
    day = pd.to_datetime(passes["time"], unit="s", utc=True).dt.tz_convert(timezone).dt.tz_localize(None).dt.floor("D")
    vehicles = passes.assign(day=day, low=passes["soc"] <= 20).groupby(["row", "col", "day", "vehicle_id"])["low"].any()
    return vehicles.groupby(["row", "col", "day"]).agg(traffic_volume="size", low_battery_vehicles="sum").reset_index()


def with_transbigdata(folder: Path) -> pd.DataFrame:
    """The steps that TransBigData has. It has no visits to chargers, and no cells between fixes."""
    import transbigdata

    fixes = pd.read_parquet(folder / "traces.parquet")
    fixes["time"] = fixes["time"].dt.tz_convert("Asia/Shanghai").dt.tz_localize(None)
    columns = ["vehicle_id", "time", "lon", "lat"]
    fixes = transbigdata.traj_clean_drift(fixes, col=columns, speedlimit=180, dislimit=500, anglelimit=None)
    grid = transbigdata.area_to_params([114.0, 30.3, 114.6, 30.9], accuracy=500)
    transbigdata.traj_stay_move(fixes[columns], grid, col=columns, activitytime=300)
    fixes["col"], fixes["row"] = transbigdata.GPS_to_grid(fixes["lon"], fixes["lat"], grid)
    vehicles = (
        fixes.assign(day=fixes["time"].dt.floor("D"), low=fixes["soc"] <= 20)
        .groupby(["row", "col", "day", "vehicle_id"])["low"]
        .any()
    )
    return vehicles.groupby(["row", "col", "day"]).agg(["size", "sum"])


if __name__ == "__main__":
    (with_transbigdata if "--transbigdata" in sys.argv else traffic)(Path(sys.argv[1]))
