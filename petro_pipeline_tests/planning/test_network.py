import numpy as np
import pandas as pd
import pytest

from petro_pipeline.planning.network import advise, own_figures

END = pd.Timestamp(2023, 9, 30)
SOLD = {
    "busy": 200,
    "broken": 190,
    "incredible": 900,
    "poor": 10,
    "young": 10,
    **{f"plain{n}": 40 + n for n in range(8)},
}


def network(trusted, sessions=True):
    stations = pd.DataFrame(
        {"station_id": [*SOLD, "unused", "rival's"], "ports": 2.0, "dc_ports": 0.0, "power_kw": 11.0}
    )
    stations = stations.assign(
        operator=np.where(stations["station_id"] == "rival's", "Rival", "Us"),
        since=pd.Series(END - pd.Timedelta(days=40), stations.index).where(stations["station_id"] == "young"),
    )
    days = pd.DataFrame({"station_id": SOLD.keys(), "energy_kwh": SOLD.values(), "charging_hours": np.nan, "day": END})
    totals = pd.DataFrame(
        {"station_id": "broken", "uptime": [1, 0.4], "first_day": END - pd.to_timedelta([9, 29], "D")}
    )
    figures = own_figures(
        stations,
        days.assign(days=30, partial=False),
        totals.assign(last_day=END),
        totals["station_id"],
        sessions=sessions,
    )
    return advise(figures.assign(demand=50, demand_low=20), trusted).set_index("station_id")


def test_each_station_gets_advice_with_its_reason():
    found = network(True)
    assert found["advice"][found["advice"] != "keep"].to_dict() == {
        "busy": "expand",
        "broken": "repair",
    } | dict.fromkeys(("incredible", "poor", "unused", "rival's"), "review")
    assert found.loc["busy", ["use_per_port", "utilization"]].tolist() == pytest.approx([100, 200 / 528])
    assert found["why"]["broken"] == "It worked 55% of the time." and "It sells 20% of" in found["why"]["poor"]
    assert found["actual"]["unused"] == 0 and np.isnan(found["actual"]["rival's"])


def test_without_skill_only_a_stations_own_figures_give_advice():
    assert network(False)["advice"].compare(network(True)["advice"]).to_dict("index") == {
        "poor": {"self": "keep", "other": "review"}
    }


def test_a_station_that_the_totals_leave_out_is_unknown_and_not_unused():
    unlisted = network(True, sessions=False).loc["unused"]
    assert np.isnan(unlisted["actual"]) and unlisted["why"] == "It has no records, so its use is unknown."
