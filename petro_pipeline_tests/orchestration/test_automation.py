"""The schedule and the sensor, with their requests run as Dagster's daemon would."""

import os
import subprocess
import time
from datetime import UTC, datetime

import dagster as dg
import pytest

from petro_pipeline.orchestration import sensor
from petro_pipeline.orchestration.instance import dagster_home
from petro_pipeline.sources.reading.reader import Reader
from petro_pipeline.study.quarters import Quarter
from petro_pipeline_tests.support import BIN, Q3, SMALL_CITY


class Daemon:
    def __init__(self, project, monkeypatch):
        self.project, self.patch, self.cursor, self.instance = project, monkeypatch, None, project.history
        monkeypatch.setattr(sensor, "SETTLED_SECONDS", 0)

    @property
    def defs(self):
        return self.project.definitions(DAGSTER_IS_DEV_CLI="1").defs

    def tick(self, moment):
        defs = self.defs
        context = dg.build_schedule_context(scheduled_execution_time=moment, repository_def=defs.get_repository_def())
        return defs.resolve_schedule_def("quarterly_schedule").evaluate_tick(context)

    def look(self):
        defs = self.defs
        with self.patch.context() as patch:
            patch.setattr(Reader, "batches", lambda reader: pytest.fail("a tick must parse nothing"))
            context = dg.build_sensor_context(self.instance, self.cursor, definitions=defs)
            result = defs.resolve_sensor_def("new_files_sensor").evaluate_tick(context)
        self.cursor, self.said = result.cursor, result.skip_message
        return result.run_requests

    def launch(self, request):
        job = self.defs.resolve_job_def(request.job_name or "quarterly")
        chosen = {"partition_key": request.partition_key, "asset_selection": request.asset_selection}
        result = job.execute_in_process(instance=self.instance, tags=request.tags, raise_on_error=False, **chosen)
        # The history of these tests keeps no events, and a run's status comes from them.
        self.instance.run_storage.handle_run_event(result.run_id, result.all_events[-1])
        return result

    def settle(self):
        """The quarters that are run until the sensor has no more to ask for, each with whether it went well."""
        runs, quiet = [], 0
        while quiet < 2:
            quiet = 0 if (requests := self.look()) else quiet + 1
            runs += [(each.partition_key, each.tags.get("petro/lane"), self.launch(each).success) for each in requests]
            assert len(runs) < 30
        return [run for run in runs if run[0]]


@pytest.fixture
def daemon(project, monkeypatch):
    return Daemon(project, monkeypatch)


# Six in the morning of the new year in Shanghai is still the old year in UTC.
NEW_YEAR = datetime(2023, 12, 31, 22, tzinfo=UTC)


def test_the_schedule_skips_until_the_ended_quarter_has_data(project, daemon):
    project.with_network(4, 8).definitions()
    assert "no data for 2023-Q4" in daemon.tick(NEW_YEAR).skip_message
    project.add_quarter().definitions()
    assert [request.partition_key for request in daemon.tick(NEW_YEAR).run_requests] == ["2023-Q4"]
    project.edit("study.toml", "pois.csv", "pois-{quarter}.csv")
    assert "pois-2023-Q4.csv" in daemon.tick(NEW_YEAR).skip_message


def test_files_are_left_alone_for_a_minute_and_then_only_the_report_is_asked_for(project, daemon, monkeypatch):
    project.with_network(4, 8).add_quarter(f"{Quarter.of(datetime.now()).shifted(1).first_day:%Y-%m}")
    monkeypatch.setattr(sensor, "SETTLED_SECONDS", 60)
    assert daemon.look() == daemon.look() == []
    for path in project.folder.glob("*.csv"):
        os.utime(path, (time.time() - 61,) * 2)
    assert daemon.look() == []
    (survey,) = daemon.look()
    assert daemon.launch(survey).success
    (request,) = daemon.look()
    names = {key.to_user_string() for key in request.asset_selection}
    assert request.partition_key == "2023-Q3" and "report" in names and not {"model_mlp", "ablation"} & names


def test_a_failed_run_is_tried_again_after_a_growing_wait(project, daemon, monkeypatch):
    project.with_network(4, 8).edit("pois.csv", "lon,", "east,")
    failed, now = [("2023-Q3", "planning", False)], time.time
    assert daemon.settle() == failed and daemon.said == "Waiting to run 2023-Q3."
    monkeypatch.setattr(sensor, "time", type("Later", (), {"time": staticmethod(lambda: now() + 90)}))
    assert daemon.settle() == failed, "after one minute, and then not before two"


@pytest.mark.slow
def test_the_sensor_takes_late_and_corrected_quarters_to_their_reports(project, daemon, tiny_encoder):
    project.with_network(6, 8, tiny_encoder).edit("pois.csv", "lon,", "east,")
    q3, q4 = (("2023-Q3", "planning", True), ("2023-Q4", "planning", True))
    assert daemon.settle() == [("2023-Q3", "planning", False)]
    project.edit("pois.csv", "east,", "lon,")
    assert daemon.settle() == [q3] and (project.store.folder / "report.html").exists()
    project.append("sessions.csv", "")
    assert daemon.settle() == []
    assert project.add_quarter() and daemon.settle() == [q3, q4] and project.stale() == {}

    project.append("study.toml", "[labels]\nk = 3\n")
    assert daemon.settle() == [] and "report/2023-Q4" in project.stale(), "a setting waits for the user"
    daemon.launch(dg.RunRequest(job_name="bring_up_to_date"))
    assert daemon.settle() == [q3, q4] and project.stale() == {}
    assert project.sql("SELECT count(*) FROM versions WHERE table_name = 'model_mlp'") == [(0,)]


@pytest.mark.slow
def test_the_sensor_mends_a_quarter_that_ran_before_the_one_that_it_follows(project, daemon, tiny_encoder):
    project.with_network(6, 8, tiny_encoder).add_quarter()
    assert project.execute("*report", "2023-Q4").success and project.execute("*report", "2023-Q3").success
    following = (
        "station_moves class_drift backtest ramp site_scores candidate_scores design_scores station_scores network "
        "effects assumptions business_cases portfolio cash_flows plan_totals sensitivity alternatives coverage "
        "coverage_gaps report"
    )
    assert set(project.stale()) == {f"{name}/2023-Q4" for name in (*following.split(), "portfolio_reasons")}
    assert daemon.settle() == [("2023-Q4", "planning", True)] and project.stale() == {}
    assert len(project.table("station_moves", "2023-Q4")) == 6


@pytest.mark.slow
def test_a_killed_run_is_marked_failed_and_a_live_one_is_not(project, daemon):
    command = [BIN / "petro", "run", project.with_network().file, "--lake", project.lake, "--until", "records"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        assert "stations\n" in run.stderr
        daemon.instance = dg.DagsterInstance.from_config(str(dagster_home(project.store)))
        daemon.look()
        assert [each.status for each in daemon.instance.get_runs()] == [dg.DagsterRunStatus.STARTED]
        run.kill()
    daemon.look()
    assert [each.status for each in daemon.instance.get_runs()] == [dg.DagsterRunStatus.FAILURE]


@pytest.mark.slow
def test_four_simulated_quarters_on_the_schedule(project, daemon, tiny_encoder):
    project.write("study.toml", SMALL_CITY.format(encoder=tiny_encoder).replace("openings", "quarters = 4\nopenings"))
    for quarter in (Q3.shifted(n) for n in range(4)):
        (request,) = daemon.tick(quarter.shifted(1).bounds("Asia/Shanghai")[0].replace(hour=6)).run_requests
        assert (
            daemon.launch(request).success
            if quarter == Q3
            else project.execute("*report", request.partition_key).success
        )
    assert (project.store.folder / "study.html").exists()
    later = ["2023-Q4", "2024-Q1", "2024-Q2"]
    assert project.sql("SELECT quarter, count(demand) FROM backtest GROUP BY 1 ORDER BY 1") == [
        (quarter, 3) for quarter in later
    ]
    assert project.sql("SELECT quarter FROM class_drift ORDER BY 1") == [(quarter,) for quarter in later]
    stored = (
        "SELECT count(*) FROM backtest b JOIN history.site_scores s ON s.version = rated_version AND s.cell_id "
        "= b.cell_id AND s.rank = b.rank AND s.quarter < b.quarter"
    )
    assert project.sql(stored) == [(9,)]
    assert project.sql("SELECT arg_max(class, energy_kwh) FROM station_clusters GROUP BY quarter") == [(1,)] * 4
    assert project.sql("FROM versions WHERE stale") == []
    page = (project.store.folder / "report.html").read_text()
    assert "Since 2024-Q1" in page and "At 9 new stations, the estimate made beforehand" in page
    assert project.sql("SELECT quarter FROM ramp WHERE months_open = 0 AND measured AND share < 0.7 ORDER BY 1") == [
        (quarter,) for quarter in later[1:]
    ]
