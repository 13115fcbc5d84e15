import numpy as np
import pandas as pd
import pytest

from petro_pipeline.labels import classes
from petro_pipeline.labels.classes import diagnose, fit_classes, summarize
from petro_pipeline.labels.moves import class_drift, station_moves
from petro_pipeline.labels.standardizing import WORDS, Space, left_out
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.study.settings import Labels

LEVELS = [1000, 200, 40, 8]


def records(levels, days=6):
    energy = np.repeat(levels, days) * np.random.default_rng(0).lognormal(0, 0.04, len(levels) * days)
    ids = np.repeat([f"S{n:02}" for n in range(len(levels))], days)
    rows = pd.DataFrame({"station_id": ids, "energy_kwh": energy, "charging_hours": energy / 7, "partial": False})
    rows = rows.assign(day=list(range(days)) * len(levels), days=1)
    return rows.reindex(columns=[*{*rows, *WORDS}])


@pytest.mark.parametrize("seed", range(4))
def test_class_one_is_the_busiest_whatever_k_means_calls_it(seed):
    rows = records(LEVELS * 5)
    classes = fit_classes(rows, Labels(), 4, seed)
    assert classes.assign(rows).tolist() == np.repeat([1, 2, 3, 4] * 5, 6).tolist()
    summary = summarize(classes, rows)
    assert summary["energy_kwh"].tolist() == pytest.approx(LEVELS, rel=0.05)
    assert summary["description"][0].startswith("Busiest: very high")


def test_a_lone_outlier_gets_a_class_only_when_the_paper_is_followed():
    rows = records([*np.geomspace(20, 200, 40), 1e7])

    def stations_in_class_one(transform):
        return summarize(fit_classes(rows, Labels(transform=transform), 4, 0), rows)["stations"][0]

    assert stations_in_class_one("standardize") == 1 < stations_in_class_one("log")


def test_the_diagnostics_find_planted_groups():
    curves = diagnose(records(LEVELS * 5), Labels(), 0, Workers())
    assert curves["k"].tolist() == list(range(2, 11))
    assert curves.query("best")["k"].item() == 4


def test_features_that_say_nothing_are_left_out_and_named():
    rows = records(LEVELS).assign(service_fee=0.3, charging_fee=np.repeat([0, 1, 2, 2], 6))
    reasons = left_out(rows, Labels())
    assert "constant" in reasons["service_fee"] and "cannot supply" in reasons["sessions"]
    assert "missing tariff" in reasons["charging_fee"]
    assert "charging_fee" in Space.fit(rows, Labels(zero_fees_are_real=True)).features


def test_an_average_over_no_sessions_takes_the_stations_own_mean():
    rows = records(LEVELS[:2], 3).assign(avg_charging_min=[10, 30, None, 90, 90, 90])
    space = Space.fit(rows, Labels(transform="standardize"))
    minutes = space.place(rows)[:, -1] * space.scale[-1] + space.mean[-1]
    assert minutes == pytest.approx([10, 30, 20, 90, 90, 90])


def test_a_changed_station_is_told_from_a_moved_boundary():
    before = records([1000] * 6 + [10] * 6 + [150, 10, 10])
    # The busy ones grow tenfold and pull the boundary past S12, which stands still. S13 really grows.
    now = records([10_000] * 6 + [10] * 6 + [150, 10_000, 10]).replace({"S14": "new"})
    old, new = (fit_classes(rows, Labels(), 2, 0) for rows in (before, now))
    moves = station_moves(now, new, before, old).set_index("station_id")["move"]
    assert moves[moves != "same"].to_dict() == {
        "S12": "boundary_moved",
        "S13": "changed",
        "S14": "closed",
        "new": "opened",
    }
    assert class_drift(now, new, old, "2023-Q2")["relabelled_share"].item() == pytest.approx(1 / 15)
    assert class_drift(now, fit_classes(now, Labels(), 3, 0), old, "2023-Q2")["drifted"].item()


def test_a_start_that_is_chosen_on_some_records_settles_where_ten_on_all_do(monkeypatch):
    many = records(LEVELS * 5)
    plain = fit_classes(many, Labels(), 4, 0)
    monkeypatch.setattr(classes, "MOST_FOR_A_START", len(many) // 4)
    assert np.array(fit_classes(many, Labels(), 4, 0).centroids) == pytest.approx(np.array(plain.centroids))
