"""The petro command and Dagster's, as a user runs them."""

import csv
import io
import os
import re

import dagster as dg
import pandas as pd
import pytest

from petro_pipeline.assets import STEPS
from petro_pipeline.assets.run import needed_for
from petro_pipeline.definitions import defs
from petro_pipeline.features import station_days as module
from petro_pipeline.models.registry import MODELS, PLANNERS_MODELS
from petro_pipeline.sources.values.pseudonyms import existing_key
from petro_pipeline_tests.support import snapshot


def test_a_run_ends_with_the_scores_the_top_cells_and_the_report(city):
    assert "(simulated data)" in city.output and "Top cells" in city.output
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
    waited_for = set().union(*map(needed_for, ("site_scores", "candidate_scores", "verdict", "report")))
    assert {name.removeprefix("model_") for name in waited_for if name.startswith("model_")} == set(PLANNERS_MODELS)


def test_dagster_keeps_a_history_with_schemas_counts_previews_and_versions(city):
    with dg.DagsterInstance.from_config(str(city.store.folder / "dagster")) as instance:
        events = instance.get_latest_materialization_events([dg.AssetKey(name) for name in STEPS])
        assert not instance.telemetry_enabled
    for key, event in events.items():
        made, version = event.asset_materialization, city.store.current(key.path[0], "2023-Q3")
        assert (
            made.metadata["dagster/row_count"].value == version.rows and made.tags["dagster/data_version"] == version.id
        )
        assert made.metadata["preview"].value and made.metadata["dagster/column_schema"].value.columns
    assert "data:image/png" in events[dg.AssetKey("study_report")].asset_materialization.metadata["models"].value
    assert all(spec.description and spec.group_name != "default" for spec in defs.resolve_all_asset_specs())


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
def test_a_mistake_gets_one_message_and_leaves_the_lake_untouched(project, tiny_encoder, mistake):
    project.with_network(6, 3, tiny_encoder).build("stations")
    before, (*change, message) = snapshot(project.lake), MISTAKES[mistake]
    project.edit(*change)
    said = project.petro(
        "run", project.file, "--quarter", "2023-Q3", succeeds=False, env=os.environ | {"HF_HUB_OFFLINE": "1"}
    )
    assert said.count("Error") - said.count("Error)") == 1 and message in said
    assert snapshot(project.lake) == before


@pytest.mark.slow
def test_dagsters_own_command_runs_the_same_assets(project):
    project.with_network(6, 3).edit("pois.csv", "lon,", "east,")
    failed = project.materialize("*station_days")
    assert failed.returncode and "has no column 'lon'" in failed.stderr and not project.lake.exists()
    project.edit("pois.csv", "east,", "lon,")
    assert project.materialize("*station_days").returncode == 0
    assert project.build("station_days") == set()


@pytest.mark.slow
def test_a_table_that_fails_a_check_is_not_stored_and_blocks_the_rest(project, monkeypatch):
    real = module.station_days
    monkeypatch.setattr(module, "station_days", lambda *given: pd.concat([real(*given)] * 2))
    monkeypatch.setenv("PETRO_STUDY", str(project.with_network(6, 3).file))
    monkeypatch.setenv("PETRO_LAKE", str(project.lake))
    selection = [dg.AssetKey(name) for name in needed_for("station_labels")]
    result = defs.resolve_job_def("quarterly").execute_in_process(
        partition_key="2023-Q3", asset_selection=selection, raise_on_error=False
    )
    failed = [
        (check.asset_key.path[0], check.check_name)
        for check in result.get_asset_check_evaluations()
        if not check.passed
    ]
    assert not result.success and failed == [("station_days", "keys")]
    assert project.sql("SELECT count(*) FROM station_days UNION ALL SELECT count(*) FROM station_labels") == [
        (0,),
        (0,),
    ]
