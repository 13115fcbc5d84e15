"""What the data covers, what it can supply, and what looks wrong in it."""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from petro_pipeline.geo.area import neighbourhoods
from petro_pipeline.geo.polygons import is_inside
from petro_pipeline.lake.database import connect, run_script
from petro_pipeline.lake.side_files import ACTIVITY, NOTES
from petro_pipeline.sources.reading.intake import gathered

HERE = Path(__file__).parent
MOST_NAMED = 6
LARGEST_STATION_KW = 10_000
Finding = tuple[str, str, str]


def _some(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:MOST_NAMED]) + (f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else "")


def _named(stations: pd.DataFrame, form: str = "{station_id}") -> str:
    """Private stations are only counted."""
    public = [form.format(**row) for row in stations[stations["publish"]].to_dict("records")]
    private = len(stations) - len(public)
    return ", and ".join([f"station {_some(public)}"] * bool(public) + [f"{private:,} kept private"] * bool(private))


def _gaps(days: Iterable[date]) -> list[tuple[date, date]]:
    ordered, one = sorted(set(days)), timedelta(days=1)
    return [
        (before + one, after - one) for before, after in zip(ordered, ordered[1:], strict=False) if after - before > one
    ]


def _coverage(source: str, days: list[date]) -> Iterator[Finding]:
    if not days:
        return
    gaps = _gaps(days)
    yield (
        "note",
        "days",
        f"[{source}] covers {len(days):,} days from {min(days)} to {max(days)}" + ("." if gaps else ", with no gap."),
    )
    if gaps:
        longest = sorted(gaps, key=lambda gap: gap[0] - gap[1])
        listed = _some(
            f"{first} to {last} ({(last - first).days + 1} days)" if last > first else str(first)
            for first, last in longest
        )
        yield (
            "warning",
            "days",
            f"[{source}] has {len(gaps)} gap{'s' * (len(gaps) > 1)}, with no row at all. Longest first: {listed}.",
        )
    swapped = [date(day.year, day.day, day.month) if day.day <= 12 else day for day in days]
    if len(gaps) >= 4 and len(fewer := _gaps(swapped)) <= len(gaps) / 3:
        message = (
            f"Day and month look swapped in [{source}] wherever the day is 12 or less: exchanging them would leave "
            f"{len(fewer)} gaps instead of {len(gaps)}. They were read as written, so those rows are on the "
            "wrong days, and sessions that cross midnight seem to last a month or to end before they start. "
            "Ask for a corrected export."
        )
        yield "warning", "dates", message


def _features(database: duckdb.DuckDBPyConnection) -> Iterator[Finding]:
    supplied = run_script(database, HERE / "features_present.sql").df().iloc[0]
    layered = [name for (name,) in database.sql("SELECT DISTINCT feature FROM layers ORDER BY 1").fetchall()]
    have = [*dict.fromkeys([*supplied.index[supplied], *layered])]
    yield "note", "features", f"The data can supply: {', '.join(have) or 'no feature'}."
    if lacking := [name for name in supplied.index if name not in have]:
        yield "note", "features", f"It cannot supply: {', '.join(lacking)}. These stay NULL."
    if not layered and not supplied[["traffic_volume", "poi_count"]].any():
        yield (
            "warning",
            "features",
            "There is no regional feature, so the estimate has only the stations to go on, and the paper's study is "
            "left out. Add [pois], [traces] or [[layers]].",
        )


def _places(stations: pd.DataFrame, boundary: pd.DataFrame) -> Iterator[Finding]:
    if len(stations) < 3:
        return
    group = neighbourhoods(stations)
    sizes = np.bincount(group)
    if len(far := stations[(sizes[group] <= max(1, len(stations) / 50)) & (sizes[group] < sizes.max())]):
        listed = _named(far, "{station_id} ({lon:.3f}, {lat:.3f})")
        yield "warning", "stations", f"Far from the rest, by over 25 km: {listed}."
    if len(boundary) and len(outside := stations[~is_inside(stations, boundary)]):
        yield "warning", "stations", f"Outside the boundary: {_named(outside)}. Is the crs right?"


def _use(database: duckdb.DuckDBPyConnection, private: pd.Series) -> Iterator[Finding]:
    use = run_script(database, HERE / "station_use.sql").df()
    use["publish"] = ~use["station_id"].isin(private)
    if use["days"].isna().all():
        return
    if len(dead := use[~(use["kwh_a_day"].fillna(use["hours_a_day"]) > 0)]):
        yield (
            "note",
            "stations",
            f"No use at all shows at {len(dead):,} of the stations: {_named(dead)}.",
        )
    # With no rating in the file, a port is allowed the most that any car charger gives.
    most = (24 * use["ports"] * use["power_kw"].fillna(400)).fillna(24 * LARGEST_STATION_KW)
    if len(over := use[use["kwh_a_day"] > 1.05 * most].sort_values("kwh_a_day", ascending=False)):
        listed = _named(over, "{station_id} ({kwh_a_day:,.0f} kWh in a day)")
        yield (
            "warning",
            "energy",
            f"More energy than its listed ports could give, or than 10 MW if it lists none: {listed}.",
        )
    if len(over := use[use["hours_a_day"] > 1.05 * 24 * use["ports"]]):
        yield (
            "warning",
            "ports",
            f"More connected hours than its ports allow: {_named(over)}.",
        )


def inspect(tables: dict[str, Path], timezone: str, scratch: Path, *, name_private: bool = False) -> pd.DataFrame:
    """`tables` are the files of every source, empty where the study has none."""
    notes = gathered([path.parent for path in tables.values()], NOTES)
    found: list[Finding] = [
        (row["level"], row["topic"], row["message"]) for row in (notes.to_pylist() if notes else ())
    ]
    stations = pd.read_parquet(tables["stations"])
    stations["publish"] = stations["publish"].astype(bool) | name_private
    for source in ("sessions", "meters", "polls"):
        if (path := tables[source].with_name(ACTIVITY)).exists():
            found += _coverage(source, sorted(set(pd.read_parquet(path).query("rows > 0")["day"])))
    with connect(scratch, tables, timezone=timezone) as database:
        slots = "SELECT DISTINCT epoch_us(time) // 900000000 AS slot FROM traces"
        traced = f"SELECT DISTINCT to_timestamp(slot * 900)::DATE FROM ({slots})"
        found += _coverage("traces", [day for (day,) in database.sql(traced).fetchall()])
        if periods := database.sql("SELECT DISTINCT first_day, last_day FROM totals ORDER BY ALL").fetchall():
            covered = _some(f"{first} to {last}" for first, last in periods)
            found.append(("note", "days", f"[totals] covers {covered}, as one record for each station and period."))
        found += _features(database)
        found += _places(stations, pd.read_parquet(tables["boundary"]))
        found += _use(database, stations["station_id"][~stations["publish"]])
    return pd.DataFrame(found, columns=["level", "topic", "message"]).assign(finding=range(1, len(found) + 1))
