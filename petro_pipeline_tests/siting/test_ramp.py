import numpy as np
import pandas as pd
import pytest

from petro_pipeline.siting.ramp import at_age, learn_ramp, young_stations

RANDOM = np.random.default_rng(0)
HOLDOUT = pd.DataFrame({"scheme": "cells", "demand": 100.0, "actual": 100 * RANDOM.lognormal(0, 0.5, 200)})


def openings(count, shares):
    luck = np.random.default_rng(1).lognormal(0, 0.5, count)
    rows = [(n, month, 100 * share * luck[n], 100.0, 30) for n in range(count) for month, share in enumerate(shares)]
    return pd.DataFrame(rows, columns=["station_id", "months_open", "actual", "expected", "days"])


def test_with_no_opening_the_ramp_is_the_assumption_and_says_so():
    ramp = learn_ramp(openings(1, [1])[:0], HOLDOUT)
    assert ramp["share"].tolist() == pytest.approx(np.linspace(0.5, 1, 13)[:12]) and not ramp["measured"].any()


def test_many_openings_decide_the_ramp_and_one_only_nudges_it():
    many, one = (learn_ramp(openings(count, [0.1, 0.2, 0.3]), HOLDOUT) for count in (300, 1))
    assert many["share"][:3].tolist() == pytest.approx([0.1, 0.2, 0.3], rel=0.12)
    assert many["measured"].tolist() == [True] * 3 + [False] * 9 and many["share"].is_monotonic_increasing
    assert 0.25 < one["share"][0] < 0.5


def test_the_whole_networks_fall_is_not_taken_for_youth():
    old = [(f"old {n}", 12, day, sold) for n in range(5) for day, sold in ((1, 150), (2, 50))]
    columns = ["station_id", "months_open", "day", "energy_kwh"]
    records = pd.DataFrame([*old, ("new", 0, 2, 20), ("new", 1, 3, 30)], columns=columns).assign(days=1)
    hidden = records.groupby("station_id", as_index=False).agg(actual=("energy_kwh", "mean"))
    young = young_stations(records, hidden.assign(scheme="cells", established=80))
    # On the third day there is no established station to compare with.
    assert young[["actual", "expected"]].to_numpy().tolist() == [[20, 40]]


def test_a_first_year_is_the_mean_share_with_a_wider_range():
    established = pd.DataFrame({"demand": [100.0], "demand_low": 50.0, "demand_high": 200.0})
    year = at_age(established, learn_ramp(openings(1, [1])[:0], HOLDOUT), np.full((1, 12), 1 / 12)).iloc[0]
    assert (
        year["demand"] == pytest.approx(100 * (0.5 + 5.5 / 24)) and 4 * year["demand_low"] < year["demand_high"] <= 200
    )
