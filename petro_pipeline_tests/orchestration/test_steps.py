"""The assets as Dagster runs them."""

import signal
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import dagster as dg
import pandas as pd
import pytest

from petro_pipeline.assets import features
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline_tests.support import Project, failures, same_tables, tables_of


def test_a_bad_column_fails_its_own_step_alone_and_the_rest_is_taken_up_again(project):
    project.with_network(6, 8).build("station_days")
    before = tables_of(project)
    project.append("stations.csv", "new,114.3,30.8\n")
    project.edit("pois.csv", "lon,", "east,")
    failed = project.execute("*station_days")
    ((step, sentence),) = failures(failed).items()
    assert step == "pois" and sentence.startswith("pois.csv has no column 'lon'") and tables_of(project) == before
    project.edit("pois.csv", "east,", "lon,")
    rest = "pois ledger set_aside open_stations working_days visits station_days"
    assert "for 2023-Q3 is stale" in failures(project.execute(rest))["ledger"], "only a retry takes it up"
    again = project.execute(rest, tags={"dagster/parent_run_id": failed.run_id})
    assert again.success and len(project.table("stations")) == 7 and project.stale() == {}


def test_a_retry_of_later_steps_does_not_take_up_what_another_run_staged(project):
    project.with_network(6, 8).build("station_days")
    project.append("stations.csv", "new,114.3,30.8\n")
    project.edit("pois.csv", "lon,", "east,")
    failed = project.execute("*station_days")
    project.edit("pois.csv", "east,", "lon,")
    again = project.execute("findings", tags={"dagster/parent_run_id": failed.run_id})
    assert "for 2023-Q3 is stale" in failures(again)["findings"] and len(project.table("stations")) == 6


def test_ctrl_c_stops_every_quarter(project, monkeypatch):

    monkeypatch.setattr(features, "find_visits", lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(PetroError, match="The command was stopped"):
        project.with_network(4, 8).add_quarter().run("station_days")
    assert len(project.history.get_runs()) == 1


def test_a_table_that_fails_a_check_is_not_stored_and_blocks_the_rest(project, monkeypatch):
    real = features.station_features
    monkeypatch.setattr(features, "station_features", lambda *given: pd.concat([real(*given)] * 2))
    result = project.with_network(6, 3).execute("*station_labels")
    checks = [
        (each.asset_key.path[0], each.check_name, each.partition)
        for each in result.get_asset_check_evaluations()
        if not each.passed
    ]
    assert checks == [("station_days", "keys", "2023-Q3")] and list(failures(result)) == ["station_days"]
    assert not project.store.exists


def test_a_job_of_some_assets_runs_them_though_the_run_names_no_steps(project):
    project.with_network(6, 8).build("station_clusters")
    job = (
        project.definitions().defs.resolve_job_def("quarterly").get_subset(asset_selection={dg.AssetKey("class_drift")})
    )
    with mock.patch.object(dg.DagsterRun, "step_keys_to_execute", None):
        assert job.execute_in_process(partition_key="2023-Q3").success
    assert project.store.current("class_drift", "2023-Q3")


def test_the_partitions_are_the_studys_quarters(project):
    project.with_network(6, 8)
    assert project.definitions().QUARTERS.get_partition_keys() == ["2023-Q3"]
    project.add_quarter("2024-01")
    served = {"DAGSTER_IS_DEV_CLI": "1"}
    assert project.definitions(**served).QUARTERS.get_partition_keys() == ["2023-Q3"], "the UI waits for a survey"
    assert project.definitions().QUARTERS.get_partition_keys() == ["2023-Q3", "2024-Q1"]
    project.write("study.toml", "not = a study")
    assert len(project.definitions(**served).QUARTERS.get_partition_keys()) == 1


def test_the_dependence_on_the_quarter_before_is_declared(project):
    graph = project.with_network(6, 8).add_quarter().definitions().defs.resolve_asset_graph()

    def parents(child, parent):
        found = graph.get_parent_partition_keys_for_child("2023-Q4", dg.AssetKey(parent), dg.AssetKey(child))
        return sorted(found.partitions_subset.get_partition_keys())

    assert (
        parents("station_moves", "station_days") == parents("class_drift", "station_clusters") == ["2023-Q3", "2023-Q4"]
    )
    assert parents("backtest", "site_scores") == ["2023-Q3"] and parents("cells", "stations") == ["2023-Q4"]


def test_quarters_in_either_order_end_the_same(tmp_path):
    forward, backward = (Project(tmp_path / name).with_network(6, 8).add_quarter() for name in "ab")
    forward.run("station_moves")
    for quarter in ("2023-Q4", "2023-Q3"):
        backward.build("station_moves", quarter)
    assert len(backward.table("station_moves", "2023-Q4")) == 6 and backward.stale() == {}
    same_tables(forward, backward)


def test_the_study_and_the_lake_can_be_set_for_a_run(project, tmp_path):
    other = Project(tmp_path / "other").with_network(4, 8)
    config = {"study": {"config": {"path": str(other.file)}}, "lake": {"config": {"folder": str(other.lake)}}}
    assert project.with_network(6, 8).execute("stations", run_config={"resources": config}).success
    assert len(other.table("stations")) == 4 and not project.lake.exists()


@pytest.mark.slow
def test_every_report_comes_before_any_research(project, tiny_encoder):
    project.with_network(6, 8, tiny_encoder).add_quarter().run()
    made = [(version.table, version.quarter) for version in project.store.versions()]
    first = min(made.index(("model_mlp", quarter)) for quarter in ("2023-Q3", "2023-Q4"))
    assert {("report", "2023-Q3"), ("report", "2023-Q4")} <= {*made[:first]} and project.stale() == {}


def test_planning_goes_on_while_research_holds_its_lane(project):
    project.with_network(6, 8)
    # The history is opened and closed on this thread, as SQLite asks.
    with project.history, project.store.lane("research"), ThreadPoolExecutor(1) as pool:
        assert pool.submit(project.build, "stations").result(timeout=120) == {"stations"}
