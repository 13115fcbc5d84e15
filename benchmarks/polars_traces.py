"""The rules of plain_traces.py in Polars, as a second baseline. It stores nothing."""

import hmac
import sys
from pathlib import Path

import polars as pl

from petro_pipeline.geo import METRES_PER_DEGREE
from petro_pipeline.geo.grid import Grid

GRID = Grid(500)
Fix = dict[str, pl.Expr]
HERE: Fix = {name: pl.col(name) for name in ("time", "lon", "lat")}
VEHICLE, TIME = pl.col("vehicle_id"), pl.col("time")


def later(steps: int, name: str) -> pl.Expr:
    """Rows are sorted by vehicle, so no window is needed."""
    return pl.when(VEHICLE.shift(-steps) == VEHICLE).then(pl.col(name).shift(-steps))


def neighbour(steps: int) -> Fix:
    return {name: later(steps, name) for name in HERE}


def metres(a: Fix, b: Fix) -> pl.Expr:
    east, north = (b["lon"] - a["lon"]) * a["lat"].radians().cos(), b["lat"] - a["lat"]
    return METRES_PER_DEGREE * (east**2 + north**2).sqrt()


def too_fast(a: Fix, b: Fix) -> pl.Expr:
    return (metres(a, b) > (50 * (b["time"] - a["time"]).abs()).clip(500)).fill_null(False)


def read(path: Path, *times: str) -> pl.LazyFrame:
    rows = pl.read_parquet(path)
    ids = rows["vehicle_id"].unique()
    pseudonyms = [int.from_bytes(hmac.digest(b"key", raw.encode(), "sha256")[:7]) for raw in ids]
    return rows.lazy().with_columns(VEHICLE.replace_strict(ids, pseudonyms), pl.col(*times).dt.epoch("us") / 1e6)


def without_jumps(fixes: pl.LazyFrame) -> pl.LazyFrame:
    before, after, fast_in, fast_out = neighbour(-1), neighbour(1), pl.col("fast_in"), pl.col("fast_out")
    returns = 2 * metres(before, after) < pl.min_horizontal(metres(HERE, before), metres(HERE, after))
    jump = (fast_in | fast_out) & ~too_fast(before, after) & returns.fill_null(False)
    jump |= before["time"].is_null() & fast_out & ~fast_out.shift(-1, fill_value=False)
    jump |= after["time"].is_null() & fast_in & ~fast_in.shift(1, fill_value=False)
    judged = fixes.with_columns(fast_in=too_fast(HERE, before), fast_out=too_fast(HERE, after))
    return judged.filter(~jump).drop("fast_in", "fast_out")


def rests_of(fixes: pl.LazyFrame) -> pl.LazyFrame:
    length, seconds, still, first = map(pl.col, ("length", "seconds", "still", "first"))
    breaks, leaps = (seconds > 900).fill_null(True) | (length > (50 * seconds).clip(500)), length > 150
    wanders = (metres(HERE, neighbour(15)) <= 30) | (metres(HERE, neighbour(-15)) <= 30)
    steps = fixes.with_columns(
        length=metres(HERE, neighbour(1)).fill_null(0),
        seconds=later(1, "time") - TIME,
        first=later(-1, "time").is_null(),
    ).with_columns(still=breaks | (length < 0.5 * seconds) | ((length <= 30) & wanders.fill_null(False)))
    rests = (
        steps.with_columns(
            rest=(first | ~still | ~still.shift(fill_value=False) | leaps.shift(fill_value=False)).cum_sum(),
            until=TIME + pl.when(still & ~leaps).then(seconds).fill_null(0),
            silent_until=TIME + pl.when(still).then(seconds).fill_null(0),
            breaks=breaks | first,
        )
        .filter(still | first)
        .group_by("rest", maintain_order=True)
        .agg(pl.first("vehicle_id", "time", "lon", "lat"), pl.max("until", "silent_until"), pl.any("breaks"))
    )
    return rests.with_columns(
        stop=pl.col("breaks") | (pl.col("silent_until") - TIME >= 300),
        stay=(metres(HERE, neighbour(-1)) > 300).fill_null(True).cum_sum(),
    )


def charging_trips(rests: pl.LazyFrame, sessions: pl.LazyFrame, stations: pl.LazyFrame) -> pl.LazyFrame:
    by = {"by": "vehicle_id", "check_sortedness": False}
    midway = sessions.with_columns(time=(pl.col("start") + pl.col("end")) / 2).sort("time")
    found = midway.join_asof(rests.select("vehicle_id", "time", "stay"), on="time", **by).select("station_id", "stay")
    near = found.join(rests, on="stay").join(stations, on="station_id", suffix="_station")
    near = near.filter(metres(HERE, {name: pl.col(f"{name}_station") for name in ("lon", "lat")}) <= 150)
    visits = near.group_by("vehicle_id", "stay").agg(arrived=TIME.min(), departed=pl.max("until"))
    stops, strictly = rests.filter("stop"), {**by, "allow_exact_matches": False}
    origins, ends = stops.select("vehicle_id", "time", "until"), stops.select("vehicle_id", moved_on=TIME)
    visits = visits.sort("arrived").join_asof(origins, left_on="arrived", right_on="time", **strictly).sort("departed")
    visits = visits.join_asof(ends, left_on="departed", right_on="moved_on", strategy="forward", **strictly)
    return visits.select(
        "vehicle_id",
        set_out=pl.coalesce("until", pl.col("arrived") - 1e-3),
        moved_on=pl.coalesce("moved_on", pl.col("departed") + 1e-3),
    ).sort("set_out")


def spread(rows: pl.LazyFrame, name: str, first: str, last: str) -> pl.LazyFrame:
    numbers = pl.int_ranges(pl.min_horizontal(first, last), pl.max_horizontal(first, last) + 1)
    return rows.with_columns(numbers.alias(name)).explode(name)


def width(row: pl.Expr) -> pl.Expr:
    middle = (row // GRID.band_rows + 0.5) * GRID.band_rows * GRID.height
    return (GRID.height / middle.radians().cos()).round(11)


def cells_between(lines: pl.LazyFrame) -> pl.LazyFrame:
    row, col, lon, lat, wide = map(pl.col, ("crossed_row", "crossed_col", "lon", "lat", "width"))
    east, north, enters, leaves = pl.col("next_lon") - lon, pl.col("next_lat") - lat, pl.col("enters"), pl.col("leaves")
    pieces = spread(lines, "crossed_row", "row", "next_row").with_columns(
        width=width(row),
        enters=pl.when(row == pl.col("row")).then(0).otherwise(((row + (north < 0)) * GRID.height - lat) / north),
        leaves=pl.when(row == pl.col("next_row")).then(1).otherwise(((row + (north > 0)) * GRID.height - lat) / north),
    )
    first, last = (((lon + share * east) / wide).floor().cast(int) for share in (enters, leaves))
    cells = spread(pieces.with_columns(first=first, last=last), "crossed_col", "first", "last")
    cells = cells.filter(*((row != pl.col(f"{end}row")) | (col != pl.col(f"{end}col")) for end in ("", "next_")))
    middle = (((col + 0.5) * wide - lon) / east).clip(enters, leaves)
    along = pl.when(pl.col("first") == pl.col("last")).then((enters + leaves) / 2).otherwise(middle)
    moved = {name: pl.col(name) + along * (pl.col(f"next_{name}") - pl.col(name)) for name in ("time", "soc")}
    return cells.with_columns(row=row, col=col, **moved)


def traffic(folder: Path, timezone: str = "Asia/Shanghai") -> pl.DataFrame:
    fixes = read(folder / "traces.parquet", "time").drop_nulls(["time", "lon", "lat"]).sort("vehicle_id", "time")
    fixes = without_jumps(fixes.filter(TIME.ne_missing(later(-1, "time")))).collect().lazy()
    sessions = read(folder / "sessions.parquet", "start", "end")
    trips = charging_trips(rests_of(fixes).collect().lazy(), sessions, pl.scan_csv(folder / "stations.csv"))
    row, col, set_out = pl.col("row"), pl.col("col"), pl.col("set_out")
    fixes = (
        fixes.with_columns(row=(pl.col("lat") / GRID.height).floor().cast(int))
        .with_columns(col=(pl.col("lon") / width(row)).floor().cast(int))
        .with_columns(
            *(later(1, name).alias(f"next_{name}") for name in (*HERE, "soc", "row", "col")),
            drawn=(later(1, "time") - TIME <= 900) & ~too_fast(HERE, neighbour(1)),
        )
        .join_asof(trips, left_on="time", right_on="set_out", by="vehicle_id", check_sortedness=False)
        .filter(~TIME.is_between(set_out, pl.col("moved_on"), closed="none").fill_null(False))
    )
    lines = fixes.filter("drawn", (row != pl.col("next_row")) | (col != pl.col("next_col")), TIME.ne_missing(set_out))
    day = (TIME * 1e6).cast(pl.Int64).cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(timezone).dt.date()
    keys, low = ["row", "col", "day"], pl.col("soc") <= 20
    passes = [each.select("row", "col", "vehicle_id", day=day, low=low) for each in (fixes, cells_between(lines))]
    vehicles = pl.concat(passes).group_by(*keys, "vehicle_id").agg(pl.any("low"))
    return vehicles.group_by(keys).agg(traffic_volume=pl.len(), low_battery_vehicles=pl.sum("low")).collect()


if __name__ == "__main__":
    traffic(Path(sys.argv[1]))
