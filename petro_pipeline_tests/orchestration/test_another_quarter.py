"""A new quarter's rows, added to the file that holds the others."""

from collections import Counter

import pytest

from petro_pipeline.sources.reading.reader import Reader
from petro_pipeline_tests.support import Project, at, same_tables

RECHECKED = {"sessions", "ledger", "set_aside", "open_stations", "working_days"}


@pytest.fixture
def parses(monkeypatch):
    counts, real = Counter(), Reader.batches
    monkeypatch.setattr(Reader, "batches", lambda reader: counts.update([reader.section]) or real(reader))
    return counts


def test_it_is_parsed_once_and_no_old_feature_is_built_again(project, parses):
    project.with_network(5, 4).run("records")
    parses.clear()
    outcomes = project.add_quarter().run("records")
    assert parses["sessions"] == 1 and outcomes["2023-Q3"].built == RECHECKED and project.stale() == {}
    assert "records" in outcomes["2023-Q4"].built and not list(project.store.work.glob("*.passing"))
    parses.clear()
    assert not any(outcome.built for outcome in project.run("records").values()) and not parses


def test_an_old_quarter_does_change_where_later_use_shows_that_a_silent_station_was_at_work(tmp_path):
    rows = [f"A,2023-09-{day} 10:00,2023-09-{day} 11:00,10" for day in range(20, 31)]
    rows += ["B,2023-09-20 10:00,2023-09-20 11:00,5"]
    later = [f"{station},2023-10-01 10:00,2023-10-01 11:00,5" for station in "AB"]
    grown, fresh = Project(tmp_path / "grown").with_sessions(rows), Project(tmp_path / "fresh")
    grown.build("station_days")
    assert grown.table("station_days")["station_id"].tolist().count("B") == 1
    assert "station_days" in grown.with_sessions(rows + later).build("station_days")
    assert grown.table("station_days")["station_id"].tolist().count("B") == 11
    fresh.with_sessions(rows + later).build("station_days")
    same_tables(grown, fresh)


def test_one_file_of_several_quarters_fixes_is_parsed_once(project, parses):
    project.with_network(4, 2).add_quarter().describe("stations", "sessions", "traces")
    lon, lat = at(0)
    fixes = [
        f"car,2023-{month}-01 10:0{n},{lon},{lat}" for month, count in (("07", 2), ("10", 3)) for n in range(count)
    ]
    project.write("traces.csv", "\n".join(["vehicle_id,time,lon,lat", *fixes]))
    project.run("traces")
    assert project.sql("SELECT quarter, count(*) FROM traces GROUP BY 1 ORDER BY 1") == [("2023-Q3", 2), ("2023-Q4", 3)]
    assert parses["traces"] == 1


def test_the_accounts_are_stale_when_a_source_has_new_ones_and_no_rows(project):
    project.with_network(4, 2).build("ledger")
    project.write("traces.csv", "vehicle_id,time,lon,lat\ncar,2022-01-01 10:00,{},{}".format(*at(0)))
    project.append("study.toml", '[traces]\npath = "traces.csv"\n')
    assert project.execute("traces").success and project.stale() == {"ledger/2023-Q3": "traces/2023-Q3 changed"}
