from datetime import UTC, datetime

import dagster as dg
import pytest

from petro_pipeline.assets.automation import new_files_sensor, quarterly_schedule
from petro_pipeline.definitions import defs
from petro_pipeline.study.quarters import Quarter
from petro_pipeline_tests.support import Q3, SMALL_CITY


@pytest.fixture
def configured(project, monkeypatch):
    monkeypatch.setenv("PETRO_STUDY", str(project.file))
    monkeypatch.setenv("PETRO_LAKE", str(project.lake))
    return project


def scheduled(moment):
    context = dg.build_schedule_context(scheduled_execution_time=moment, repository_def=defs.get_repository_def())
    (request,) = quarterly_schedule.evaluate_tick(context).run_requests
    return request.partition_key


def test_the_schedule_asks_for_the_quarter_that_ended_in_the_studys_zone(configured):
    configured.with_sessions([])
    # Six in the morning of the new year in Shanghai is still the old year in UTC.
    assert scheduled(datetime(2023, 12, 31, 22, tzinfo=UTC)) == "2023-Q4"


class Sensor:
    cursor = None

    def look(self):
        result = new_files_sensor.evaluate_tick(dg.build_sensor_context(cursor=self.cursor, definitions=defs))
        self.cursor = result.cursor
        return [request.partition_key for request in result.run_requests]

    def settled(self):
        assert self.look() == [], "files must be seen unchanged once before they are read"
        return self.look()


@pytest.mark.slow
def test_the_sensor_runs_late_and_corrected_quarters_once(configured, tiny_encoder):
    project, sensor = configured.with_network(4, 8, tiny_encoder), Sensor()
    sessions = (project.folder / "sessions.csv").read_text()
    project.edit("study.toml", "sessions.csv", "{quarter}.csv")
    project.write("2023-Q3.csv", sessions)
    assert sensor.settled() == ["2023-Q3"] and sensor.look() == []
    project.build("report")
    project.write("2023-Q3.csv", sessions)
    assert sensor.settled() == []
    project.write(
        f"{Quarter.of(datetime.now()).shifted(1)}.csv",
        sessions.replace("2023-07", f"{Quarter.of(datetime.now()).shifted(1).first_day:%Y-%m}"),
    )
    project.write("2023-Q1.csv", sessions.replace("2023-07", "2023-01"))
    # Any quarter's file may hold a credit for the third, which therefore runs too. One that has not ended does not.
    assert sensor.settled() == ["2023-Q1", "2023-Q3"]
    for quarter in (Q3.shifted(-2), Q3):
        project.build("report", quarter)
    project.write("2023-Q3.csv", sessions)
    assert sensor.settled() == []
    project.write("2023-Q3.csv", sessions + "S1,2023-07-05 22:00,2023-07-05 23:00,9\n")
    assert sensor.settled() == ["2023-Q1", "2023-Q3"]


@pytest.mark.slow
def test_four_simulated_quarters_on_the_schedule(configured, tiny_encoder):
    configured.write("study.toml", SMALL_CITY.format(encoder=tiny_encoder))
    for quarter in (Q3.shifted(n) for n in range(4)):
        key = scheduled(quarter.shifted(1).bounds("Asia/Shanghai")[0].replace(hour=6))
        configured.petro("run", configured.file, "--quarter", key, "--until", "report")
    later = ["2023-Q4", "2024-Q1", "2024-Q2"]
    assert configured.sql("SELECT quarter, count(demand) FROM backtest GROUP BY 1 ORDER BY 1") == [
        (quarter, 3) for quarter in later
    ]
    assert configured.sql("SELECT quarter FROM class_drift ORDER BY 1") == [(quarter,) for quarter in later]
    stored = (
        "SELECT count(*) FROM backtest b JOIN history.site_scores s ON s.version = rated_version AND s.cell_id "
        "= b.cell_id AND s.demand = b.demand AND s.quarter < b.quarter"
    )
    assert configured.sql(stored) == [(9,)]
    assert configured.sql("SELECT arg_max(class, energy_kwh) FROM station_clusters GROUP BY quarter") == [(1,)] * 4
    assert configured.sql("FROM versions WHERE stale") == []
    page = (configured.store.folder / "report.html").read_text()
    assert "Since 2024-Q1" in page and 'id="backtest"' in page
