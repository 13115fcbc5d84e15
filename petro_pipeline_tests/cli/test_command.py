"""The petro command and Dagster's, as a user runs them."""

import csv
import io
import os
import re
from pathlib import Path

import dagster as dg
import pytest

from petro_pipeline.assets import ASSETS
from petro_pipeline.models.registry import MODELS, PLANNERS_MODELS
from petro_pipeline.orchestration.project import Project
from petro_pipeline.orchestration.recipes import RECIPES
from petro_pipeline.sources.values.pseudonyms import existing_key
from petro_pipeline_tests.support import snapshot, tables_of


def test_a_run_ends_with_the_scores_the_plans_first_sites_and_the_report(city):
    assert "(simulated data)" in city.output and all(
        name in city.output for name in city.table("portfolio_reasons")["place_name"][:3]
    )
    assert all(re.search(rf"^{model} +\d+%", city.output, re.M) for model in MODELS)
    assert city.output.rstrip().endswith("report.html")
    assert city.output.index("planner's report is ready") < city.output.index("model_mlp")


def test_an_unchanged_rerun_builds_nothing(city):
    before = snapshot(city.store.folder / "tables")
    assert "nothing was built" in city.petro("run", city.file) and snapshot(city.store.folder / "tables") == before


def test_sql_answers_and_explains(city):
    assert list(
        csv.reader(io.StringIO(city.petro("sql", "SELECT count(*) AS n, '=1+1' AS t FROM stations", "--csv")))
    ) == [["n", "t"], ["30", "'=1+1"]]
    assert "nowhere does not exist" in city.petro("sql", "FROM nowhere", succeeds=False)


def test_the_planner_never_waits_for_a_text_baseline():
    project = Project(ASSETS, "", Path("unused"), ["2023-Q3"])
    waited_for = project.needed_for(["report"])
    assert {name.removeprefix("model_") for name in waited_for if name.startswith("model_")} == set(PLANNERS_MODELS)
    assert not waited_for & project.in_lane("research")


def test_dagster_keeps_a_history_with_schemas_counts_previews_figures_and_versions(city):
    with dg.DagsterInstance.from_config(str(city.store.folder / "dagster")) as instance:
        events = instance.get_latest_materialization_events([dg.AssetKey(name) for name in RECIPES])
        (run,) = instance.get_runs()
        steps = {each.step_key: each.end_time - each.start_time for each in instance.get_run_step_stats(run.run_id)}
        logged = {entry.step_key for entry in instance.all_logs(run.run_id) if "Built version" in entry.user_message}
        assert not instance.telemetry_enabled and logged == RECIPES.keys()
    shown = {key.path[0]: event.asset_materialization.metadata for key, event in events.items()}
    for key, event in events.items():
        made, version = event.asset_materialization, city.store.current(key.path[0], "2023-Q3")
        assert (
            made.metadata["dagster/row_count"].value == version.rows and made.tags["dagster/data_version"] == version.id
        )
        assert made.metadata["preview"].value and made.metadata["dagster/column_schema"].value.columns
        assert steps[version.table] >= version.record["seconds"], "each asset computes in its own step"
    for name, figure in {
        "station_clusters": "figure_2_clusters",
        "holdout": "hidden_stations",
        "study_report": "models",
    }.items():
        assert "data:image/png" in shown[name][figure].value
    assert city.table("verdict")["sentence"].item() in shown["verdict"]["preview"].value
    best = city.table("site_scores").query("evidence == 'ok'")["demand"].max()
    assert f"`{best:.6g} `" in shown["site_scores"]["preview"].value.splitlines()[2]
    specs = [spec for asset in ASSETS for spec in asset.specs]
    assert len({spec.description for spec in specs if spec.description and spec.group_name != "default"}) == len(
        RECIPES
    )


def test_status_counts_each_quarters_tables_and_says_why_they_are_stale(project):
    project.with_network(6, 8).add_quarter().build("station_clusters")
    project.append("study.toml", "[labels]\nk = 3\n")
    said = project.petro("status")
    assert f"2023-Q3: 19 up to date, 2 stale, {len(RECIPES) - 21} not built." in said
    assert f"2023-Q4: {len(RECIPES)} not built." in said
    assert re.search("station_clusters +a setting changed", said) and len(project.stale()) == 2


def test_no_raw_vehicle_id_or_key_is_in_the_lake_the_log_or_dagsters_storage(city):
    contents = [city.output.encode(), *(path.read_bytes() for path in city.lake.rglob("*") if path.is_file())]
    contents += [city.table(name).head(5000).to_csv().encode() for name in ("sessions", "traces", "visits")]
    assert not any(b"SIMVIN" in content or existing_key() in content for content in contents)


MISTAKES = {
    "missing file": ("study.toml", "pois.csv", "absent.csv", "absent.csv, but no such file"),
    "missing column": ("pois.csv", "lon,", "east,", "pois.csv has no column 'lon'"),
    "misspelt key": ("study.toml", "folds", "folsd", "Did you mean 'folds'"),
    "no data": ("sessions.csv", "2023-07", "2023-04", "no charging data for 2023-Q3"),
    "too few stations": ("study.toml", "folds = 3", "folds = 7", "Too few stations for 7 folds"),
    "no encoder": (
        "study.toml",
        '[encoder]\nname = "',
        '[encoder]\nname = "nobody/nothing" # ',
        "could not be downloaded",
    ),
}


@pytest.mark.parametrize("mistake", MISTAKES)
@pytest.mark.slow
def test_a_mistake_gets_one_message_and_leaves_the_tables_untouched(project, tiny_encoder, mistake):
    project.with_network(6, 3, tiny_encoder).build("stations")
    before, (*change, message) = tables_of(project), MISTAKES[mistake]
    project.edit(*change)
    said = project.petro(
        "run", project.file, "--quarter", "2023-Q3", succeeds=False, env=os.environ | {"HF_HUB_OFFLINE": "1"}
    )
    assert said.count("Error") - said.count("Error)") == 1 and message in said
    project.edit(change[0], change[2], change[1])
    assert tables_of(project) == before


@pytest.mark.slow
def test_dagsters_own_command_runs_the_same_assets(project):
    project.with_network(6, 3).edit("pois.csv", "lon,", "east,")
    failed = project.materialize("*station_days")
    assert failed.returncode and "has no column 'lon'" in failed.stderr and not project.store.exists
    project.edit("pois.csv", "east,", "lon,")
    assert project.materialize("*station_days").returncode == 0
    assert project.build("station_days") == set()


@pytest.mark.slow
def test_a_failed_run_is_in_the_history_with_the_step_that_failed(project):
    project.with_network(6, 3).edit("sessions.csv", "start,", "begin,")
    assert "sessions.csv has no column 'start'" in project.petro("run", project.file, succeeds=False)
    with dg.DagsterInstance.from_config(str(project.store.folder / "dagster")) as instance:
        (run,) = instance.get_runs()
        (failed,) = instance.all_logs(run.run_id, of_type=dg.DagsterEventType.STEP_FAILURE)
    assert run.is_failure and failed.step_key == "sessions"


@pytest.mark.slow
def test_a_rerun_notices_a_changed_file_and_a_damaged_table(project):
    command = "run", project.with_network(6, 3).file, "--until", "stations"
    project.petro(*command)
    assert "nothing was built" in project.petro(*command)
    project.append("stations.csv", "new,114.3,30.8\n")
    assert "1 built" in project.petro(*command)
    path = project.store.current("stations", "2023-Q3").path
    path.write_bytes(path.read_bytes()[::-1])
    assert "is damaged" in project.petro(*command) and len(project.table("stations")) == 7
