"""Small traces worked out on paper. Station A is at the centre of cell (0, 0), and cells are 500 m."""

import numpy as np
import pandas as pd
import pytest

from petro_pipeline_tests.support import at, cell

START = pd.Timestamp("2023-07-05 08:00")


def path(vehicle, *waypoints, every=60):
    """Fixes at a steady pace between waypoints of (minute, east, north, charge)."""
    minutes, *columns = np.array(waypoints, float).T
    seconds = np.union1d(np.arange(minutes[0] * 60, minutes[-1] * 60, every), minutes * 60)
    east, north, soc = (np.interp(seconds, minutes * 60, column) for column in columns)
    rows = [
        (vehicle, START + pd.Timedelta(seconds=s), *at(e, n), c)
        for s, e, n, c in zip(seconds, east, north, soc, strict=True)
    ]
    return pd.DataFrame(rows, columns=["vehicle_id", "time", "lon", "lat", "soc"])


def build(project, fixes, session="A,2023-07-05 20:00,2023-07-05 21:00,10,nobody"):
    project.with_sessions([session], "station_id,start,end,energy_kwh,vehicle_id").write("traces.csv", fixes)
    project.describe("stations", "sessions", "traces")
    project.build("cell_days")
    return project


def counts(project, feature="traffic_volume"):
    return dict(project.sql(f"SELECT cell_id, sum({feature}) FROM cell_days WHERE {feature} > 0 GROUP BY 1"))


# Parked until 08:10, then 1 km east, a two-minute light, and 940 m more. It queues 60 m short of the
# charger from 08:16, rolls up, charges from 08:30 to 09:00, and drives 1.5 km north to park.
VISIT = [
    *((0, -2000, 0, 19), (10, -2000, 0, 19), (12, -1000, 0, 18), (14, -1000, 0, 18), (16, -60, 0, 17)),
    *(
        (28, -60, 0, 17),
        (29, 0, 0, 17),
        (30, 0, 0, 17),
        (60, 0, 0, 80),
        (61, 0, 0, 80),
        (64, 0, 1500, 79),
        (80, 0, 1500, 79),
    ),
]
CHARGE = "A,2023-07-05 08:30,2023-07-05 09:00,30,car"


@pytest.mark.parametrize("every", [60, 10, 3600])
def test_waiting_time_and_distance(project, every):
    build(project, path("car", *VISIT, every=every), CHARGE)
    ((wait, distance),) = project.sql("SELECT avg_wait_min, avg_distance_km FROM station_days")
    assert (wait, distance) == (14, pytest.approx(1.94, abs=0.01))


def test_a_receiver_that_wanders_at_rest_gives_the_same(project):
    fixes = path("car", *VISIT, every=1)
    fixes[["lon", "lat"]] += np.random.default_rng(0).normal(0, 2e-5, (len(fixes), 2))
    ((wait, distance),) = build(project, fixes, CHARGE).sql("SELECT avg_wait_min, avg_distance_km FROM station_days")
    assert (wait, distance) == (pytest.approx(14, abs=0.3), pytest.approx(1.94, abs=0.15))


@pytest.mark.parametrize("session", [CHARGE, CHARGE.replace("car", "another id")], ids=["shared id", "rising charge"])
@pytest.mark.parametrize("every", [60, 3600])
def test_a_trip_to_a_charger_counts_only_where_it_starts_and_one_from_it_where_it_ends(project, session, every):
    build(project, path("car", *VISIT, every=every), session)
    assert counts(project) == {cell(-4): 1, cell(0, 3): 1}
    assert counts(project, "low_battery_vehicles") == {cell(-4): 1}


def test_a_trace_that_begins_or_ends_at_a_charger_does_not_count_there(project):
    leaving = path("leaves", (0, 0, 0, 10), (30, 0, 0, 80), (33, 1500, 0, 79), (45, 1500, 0, 79))
    arriving = path("arrives", (0, -1000, 0, 30), (10, -1000, 0, 30), (12, 0, 0, 29), (40, 0, 0, 70))
    assert counts(build(project, pd.concat([leaving, arriving]))) == {cell(3): 1, cell(-2): 1}


def test_vehicles_count_once_a_day_and_twenty_percent_is_low(project):
    there_and_back = path("a", (0, 0, 0, 22), (1, 500, 0, 21), (2, 1000, 0, 20), (4, 0, 0, 21))
    build(project, pd.concat([there_and_back, path("b", (0, 500, 0, 5), (1, 1000, 0, 5))]))
    assert counts(project) == {cell(0): 1, cell(1): 2, cell(2): 2}
    assert counts(project, "low_battery_vehicles") == {cell(1): 1, cell(2): 2}


@pytest.mark.parametrize("route", [(3000, 0), (0, -2000), (2900, 1700), (-1900, -1300)])
def test_sparse_shuffled_fixes_give_the_traffic_of_dense_ones(project, route):
    journey = [(0, 10, 20, 50), (3, *route, 50)]
    sparse = counts(build(project, path("car", *journey).sample(frac=1, random_state=0)))
    along = np.linspace(0, 1, 10_000)[:, None] * (np.array(route) - (10, 20)) + (10, 20)
    assert sparse == {cell(int(east), int(north)): 1 for east, north in np.floor(along / 500 + 0.5)}


def test_no_line_is_drawn_across_a_long_silence(project):
    assert counts(build(project, path("car", (0, 0, 0, 50), (60, 3000, 0, 50), every=9999))) == {
        cell(0): 1,
        cell(6): 1,
    }


def test_a_day_without_any_fix_is_unknown_not_empty(project):
    build(project, path("car", (0, 0, 0, 50), (1, 500, 0, 50)), "A,2023-07-06 20:00,2023-07-06 21:00,10,x")
    assert project.sql(f"SELECT traffic_volume FROM cell_days WHERE cell_id = '{cell(5)}' ORDER BY day") == [
        (0,),
        (None,),
    ]


@pytest.mark.parametrize(("soc", "charged"), [(None, "nobody"), (0, "nobody"), (None, "other")])
def test_with_no_charge_and_no_shared_id_any_stop_by_a_station_is_a_visit(project, soc, charged):
    passing = path("passes", (0, 0, 1000, 50), (10, 0, 1000, 50), (14, 0, -1000, 50), (24, 0, -1000, 50))
    fixes = pd.concat([path("car", *VISIT), passing, path("other", (0, 0, 1500, 1), (9, 0, 1500, 1))]).assign(soc=soc)
    through = {cell(0, north): 1 for north in range(-2, 3)}
    assert counts(build(project, fixes, f"A,2023-07-05 20:00,2023-07-05 21:00,10,{charged}")) == {
        cell(-4): 1,
        cell(0, 3): 2,
        **through,
    }


@pytest.mark.parametrize("known_by", ["charge", "ids"])
def test_a_stop_that_is_known_to_be_no_visit_is_traffic(project, known_by):
    fixes = pd.concat([path("shopper", *VISIT).assign(soc=50), path("car", (0, 0, 1500, 50), (9, 0, 1500, 50))])
    session = "A,2023-07-05 20:00,2023-07-05 21:00,10,car"
    project = build(project, fixes) if known_by == "charge" else build(project, fixes.drop(columns="soc"), session)
    assert counts(project)[cell(0)] == 1


def test_days_that_are_stored_as_one_read_as_each_was(project):
    """Charge is reported on the 5th, and not on the 6th or 7th. The 8th has use and no fix."""
    days = [
        path("car", (1440 * n, 0, 1000, soc), (1440 * n + 4, 0, 1400, soc))
        for n, soc in enumerate([50, np.nan, np.nan])
    ]
    build(
        project, pd.concat(days), "\n".join(f"A,2023-07-{day} 20:00,2023-07-{day} 21:00,10,x" for day in ("05", "08"))
    )
    project.build("prompts")
    query = "SELECT day(day), traffic_volume, low_battery_vehicles FROM cell_days WHERE cell_id = '{}' ORDER BY day"
    assert project.sql(query.format(cell(0, 2))) == [(5, 1, 0), (6, 1, None), (7, 1, None), (8, None, None)]
    assert project.sql(query.format(cell(1))) == [(5, 0, 0), (6, 0, None), (7, 0, None), (8, None, None)]
    assert project.table("cell_days").query(f"cell_id == '{cell(1)}'")["days in a row"].tolist() == [1, 2, 1]
    assert project.sql(f"SELECT day(day), text[:20] FROM prompts WHERE cell_id = '{cell(1)}' ORDER BY day") == [
        (day, "Traffic volume is 0 ") for day in (5, 6, 7)
    ]
