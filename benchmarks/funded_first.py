"""The Scottish stations that the estimate would have funded first, each rated by models that never saw it."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import SHARED, print_table, query, run
from petro_pipeline.siting.scale import ceiling_of
from petro_pipeline.study.study_file import Study, load_study

STUDY, QUARTER = SHARED / "studies/scotland.toml", "2023-Q3"
RESAMPLES = 2000


def cost_of(stations: pd.DataFrame, study: Study) -> pd.Series:
    """Each port at the cost for a port of the study's design that is nearest in power."""
    slow, medium, rapid = (
        design.cost / design.ports for design in sorted(study.designs, key=lambda each: each.power_kw)
    )
    others = (stations["ports"] - stations["dc_ports"]) * np.where(stations["power_kw"] < 15, slow, medium)
    return stations["dc_ports"] * rapid + others


def _a_pound(stations: pd.DataFrame, column: str = "real") -> float:
    return 365 * stations[column].sum() / stations["cost"].sum()


def _first(stations: pd.DataFrame, by: str) -> pd.DataFrame:
    return stations.loc[(stations[by] / stations["cost"]).nlargest(len(stations) // 10).index]


def compare(name: str, stations: pd.DataFrame, by: str) -> dict[str, object]:
    again = (stations.sample(frac=1, replace=True, random_state=n, ignore_index=True) for n in range(RESAMPLES))
    low, high = np.quantile([_a_pound(_first(each, by)) / _a_pound(each) for each in again], [0.025, 0.975])
    first = _first(stations, by)
    return {
        "kWh a year for each pound": name,
        "Stations": len(stations),
        "All of them": _a_pound(stations),
        "The first tenth": _a_pound(first),
        "Promised": _a_pound(first, by),
        "Times": f"{_a_pound(first) / _a_pound(stations):.2f} ({low:.2f} to {high:.2f})",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lake", type=Path, default=Path("data_lake"))
    lake = parser.parse_args().lake
    run(STUDY, lake, "--quarter", QUARTER, "--until", "network")
    known = f"FROM network WHERE quarter = '{QUARTER}' AND actual NOT NULL AND power_kw NOT NULL ORDER BY station_id"
    stations = query(lake / "scotland", known).sample(frac=1, random_state=0)
    stations = stations.assign(
        cost=cost_of(stations, load_study(STUDY)), real=stations["actual"].clip(upper=ceiling_of(stations["actual"]))
    )
    alike = stations.groupby(["ports", "dc_ports", "power_kw"])["demand_mean"].transform("mean")
    print_table(
        pd.DataFrame(
            [
                compare("By the estimate", stations, "demand_mean"),
                compare("By its average for each design", stations.assign(alike=alike), "alike"),
                compare(
                    "By the estimate, among single rapids", stations.query("ports == dc_ports == 1"), "demand_mean"
                ),
            ]
        )
    )


if __name__ == "__main__":
    main()
