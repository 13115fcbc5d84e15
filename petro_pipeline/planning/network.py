"""The stations that stand: how each does, and what to do about it."""

import numpy as np
import pandas as pd

from petro_pipeline.features.demand import demand_column, mean_demand
from petro_pipeline.lake.frames import is_among
from petro_pipeline.planning.capacity import capacity
from petro_pipeline.siting.designs import is_fast

LEAST_UPTIME = 0.9
BUSIEST, LEAST_BUSY = 0.8, 0.15
"""A station is busy among the top fifth of its speed, if its ports are used for this share of the time."""
SETTLING_DAYS = 90
POOR = 0.5


def _uptime(totals: pd.DataFrame) -> pd.Series:
    known = totals.dropna(subset="uptime")
    days = (pd.to_datetime(known["last_day"]) - pd.to_datetime(known["first_day"])).dt.days + 1
    return (known["uptime"] * days).groupby(known["station_id"]).sum() / days.groupby(known["station_id"]).sum()


def own_figures(
    stations: pd.DataFrame, station_days: pd.DataFrame, totals: pd.DataFrame, reported: pd.Series, *, sessions: bool
) -> pd.DataFrame:
    """`actual` is 0 for a station that saw no use, and unknown where the data may simply not cover it.

    `reported` are the ids in totals, meters and polls, which list a zero. `sessions` leave an idle station out.
    """
    ids, hours = stations["station_id"], demand_column(station_days) == "charging_hours"
    actual, silent = ids.map(mean_demand(station_days)), ~is_among(ids, station_days["station_id"])
    # A list may hold competitors, of whose use the study knows nothing.
    covered = (
        ~silent
        | is_among(ids, reported)
        | sessions & (~silent).groupby(stations["operator"].fillna("")).transform("any")
    )
    young = (pd.Timestamp(station_days["day"].max()) - pd.to_datetime(stations["since"])).dt.days < SETTLING_DAYS
    actual = actual.mask(silent & covered, 0).mask(young & (silent | actual.eq(0)))
    connected = ids.map(mean_demand(station_days, "charging_hours")) / capacity(stations, hours=True)
    return stations.assign(
        actual=actual,
        use_per_port=actual / stations["ports"],
        utilization=np.fmax(actual / capacity(stations, hours=hours), connected),
        uptime=ids.map(_uptime(totals)),
        covered=covered,
        young=young,
    )


def advise(stations: pd.DataFrame, trusted: bool) -> pd.DataFrame:
    """`stations` have their own figures and their estimate, which counts only if it is `trusted`."""
    actual, utilization = stations["actual"], stations["utilization"]
    use = (utilization if utilization.notna().any() else stations["use_per_port"]).where(actual > 0)
    busy = (use.groupby(is_fast(stations)).rank(pct=True) > BUSIEST) & ~(utilization < LEAST_BUSY)
    poor = trusted & (actual < stations["demand_low"]) & (actual < POOR * stations["demand"]) & ~stations["young"]
    rules = [
        (stations["uptime"] < LEAST_UPTIME, "repair", "It worked {uptime:.0%} of the time."),
        (actual == 0, "review", "It saw no use. Check that it works, can be reached and is reported."),
        (~stations["covered"] & ~stations["young"], "review", "It has no records, so its use is unknown."),
        (utilization > 1, "review", "It sold more than its listed ports could. Check the list and the readings."),
        (
            busy & utilization.notna(),
            "expand",
            "Its ports are among the busiest, at {utilization:.0%} of what they could do.",
        ),
        (busy, "expand", "Its ports are among the busiest."),
        (
            poor,
            "review",
            "It sells {share:.0%} of what its place and design promise. An estimate is no reason to close.",
        ),
        (actual.isna() | stations["young"], "keep", "It has too few days in service to judge."),
        (actual.notna(), "keep", "Nothing stands out."),
    ]
    first = np.argmax([applies for applies, _, _ in rules], axis=0)
    facts = stations[["uptime", "utilization"]].assign(share=actual / stations["demand"]).to_dict("records")
    return stations.assign(
        advice=[rules[n][1] for n in first],
        why=[rules[n][2].format_map(each) for n, each in zip(first, facts, strict=True)],
    )
