import numpy as np
import pandas as pd
import pytest

from petro_pipeline.planning.effects import measure_effects, monthly
from petro_pipeline_tests.planning.made_up import places

ENDS = pd.date_range("2023-01-31", periods=12, freq="ME")


def effects(openings=0, taken=0.0, grown=0, gain=1.0, noise=0.02, young=0):
    """Sixty stations, each alone in a town. In July some get a neighbour that sells 50, and some twice the ports."""
    random, late = np.random.default_rng(0), np.arange(12) >= 6
    sold = np.vstack([np.full((60, 12), 100.0), np.tile(np.where(late, 50.0, np.nan), (openings, 1))])
    sold[:openings] -= taken * late
    sold[60 - grown : 60] *= np.interp(np.arange(12), [5, 9], [1, gain])
    sold *= random.lognormal(0, noise, sold.shape) * random.uniform(0.8, 1.25, 12)
    stations = places([*np.arange(60) * 20_000, *np.arange(openings) * 20_000], operator=None, power_kw=22.0, ports=2.0)
    stations = stations.assign(station_id=stations.index.astype(str), since=pd.Timestamp(2023, 7, 1))
    stations["since"] = stations["since"].where(stations.index >= 60)
    # Some towns have a second station, which is too young to be held against its own past.
    second = stations[:young].assign(station_id=lambda rows: "y" + rows["station_id"], since=pd.Timestamp(2022, 12, 1))
    stations, sold = pd.concat([stations, second], ignore_index=True), np.vstack([sold, sold[:young]])
    days = (
        pd.DataFrame(sold, stations["station_id"], ENDS.rename("day")).stack().dropna().reset_index(name="energy_kwh")
    )
    days, has_grown = days.assign(days=30, partial=False), stations.index.isin(range(60 - grown, 60))
    quarters = [
        (rows, stations.assign(ports=np.where(has_grown & (number > 2), 4, 2)))
        for number, rows in days.groupby(days["day"].dt.quarter)
    ]
    return measure_effects(monthly(quarters), 1500).set_index("effect")


def test_what_neighbours_lost_is_measured_though_the_market_moves():
    # An opening beside one station shares half of its 50, so a loss of 10 is a diversion of 0.4.
    found = effects(openings=20, taken=10)
    assert found.loc["diversion", ["measured", "value"]].tolist() == pytest.approx([0.4, 0.58], abs=0.04)
    assert found.loc["nearby_loss", ["measured", "stations"]].tolist() == pytest.approx([0.105, 20], abs=0.015)


def test_a_young_neighbour_bears_its_part_of_the_loss():
    # Beside two stations it shares two thirds of its 50, so a loss of 10 at each is a diversion of 0.6.
    assert effects(openings=20, taken=10, young=20).loc["diversion", "measured"] == pytest.approx(0.6, abs=0.05)


def test_what_ports_brought_is_measured():
    assert effects(grown=15, gain=1.5).loc["expansion", "measured"] == pytest.approx(np.log2(1.5), abs=0.04)


def test_weak_evidence_is_pulled_toward_the_assumption():
    found = effects(openings=6, noise=0.3).loc["diversion"]
    assert 0.1 < found["weight"] < 0.6 and found["measured"] < found["value"] < 0.9


def test_a_handful_of_stations_leaves_the_assumptions():
    found = effects(openings=4, grown=4)
    assert found["measured"].isna().all() and found["value"][:2].tolist() == pytest.approx([0.9, 0.263], abs=0.001)


def test_an_earlier_quarter_in_another_measure_is_left_out():
    stations = places([0], station_id="A", operator=None, power_kw=22.0, ports=2.0, since=pd.NaT)
    days = pd.DataFrame({"station_id": "A", "day": ENDS[2:4], "energy_kwh": [np.nan, 5], "charging_hours": 1.0})
    days = days.assign(days=30, partial=False)
    assert monthly([(days[:1], stations), (days[1:], stations)])["demand"].tolist() == [5]
