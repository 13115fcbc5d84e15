"""What an earlier quarter's estimate said of the stations that have opened since."""

import numpy as np
import pandas as pd

from petro_pipeline.siting.designs import HARDWARE
from petro_pipeline.siting.estimator import Estimator
from petro_pipeline.siting.ramp import MONTHS, YEAR, at_age, time_at_each_age
from petro_pipeline.siting.region import Region
from petro_pipeline.siting.surroundings import base_days, surroundings
from petro_pipeline.study.quarters import Quarter


def opened_since(stations: pd.DataFrame, then: pd.DataFrame, rated: Quarter, quarter: Quarter) -> pd.DataFrame:
    """Both are open stations. One that was merely silent or unplaced, and says that it is older, is not new."""
    since, by = (stations[name].astype("datetime64[ms]") for name in ("since", "opened_by"))
    older = (since < pd.Timestamp(rated.first_day)) | (by <= pd.Timestamp(rated.first_day))
    dated = stations.assign(since=since.fillna(pd.Timestamp(quarter.first_day)))
    return dated[~older & ~stations["station_id"].isin(then["station_id"])].reset_index(drop=True)


def estimate_at(stations: pd.DataFrame, region: Region, estimator: Estimator) -> pd.DataFrame:
    places = stations.join(surroundings(region, stations, sites=True))
    return estimator.estimate(places, base_days(region, places, sites=True), sites=True)


def compare_openings(
    opened: pd.DataFrame, records: pd.DataFrame, region: Region, estimator: Estimator, ramp: pd.DataFrame
) -> pd.DataFrame:
    """`opened` have their `actual` demand, and `records` their ages. The rest is the earlier quarter's."""
    found = estimate_at(opened, region, estimator)
    times = time_at_each_age(records).loc[opened["station_id"]].to_numpy()
    tested = opened[["station_id", "cell_id", "publish", "actual"]].join(at_age(found, ramp, times[:, MONTHS]))
    return tested.join(found[HARDWARE]).assign(
        months_open=times @ np.arange(YEAR + 1),
        established=found["demand"],
        rated_class=found["class"],
        in_range=tested["actual"].between(tested["demand_low"], tested["demand_high"]),
    )


def summarize(backtests: pd.DataFrame) -> dict[str, float]:
    """The typical ratio is the median of estimate over real demand."""
    tested = backtests.dropna(subset=["demand", "in_range"])
    ratios = tested.reindex(columns=["demand", "established"]).div(tested["actual"], axis=0).median()
    return {
        "stations": len(tested),
        "ratio": ratios["demand"],
        "established_ratio": ratios["established"],
        "in_range": tested["in_range"].astype(float).mean(),
        "below": (tested["actual"] < tested["demand_low"]).mean(),
    }
