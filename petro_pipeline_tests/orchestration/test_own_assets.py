"""Assets that a user adds."""

from functools import partial
from pathlib import Path

import dagster as dg
import pandas as pd
import pyarrow as pa
import pytest

from petro_pipeline_tests.support import Project, failures


@pytest.fixture(scope="module")
def two_quarters(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("own")).with_network(6, 8).add_quarter()
    project.run("sessions")
    return project


def run(project, asset, quarter="2023-Q4", petro=None):
    defs = dg.Definitions.merge((petro or project.definitions()).defs, dg.Definitions(assets=[asset]))
    return project.execute(asset.key.to_user_string(), quarter, defs)


def test_any_partition_comes_as_pandas_arrow_or_a_path_with_no_lock(two_quarters):
    petro, got = two_quarters.definitions(), {}
    for kind in (pd.DataFrame, pa.Table, Path):

        @dg.asset(
            partitions_def=petro.QUARTERS,
            ins={"before": dg.AssetIn("sessions", partition_mapping=petro.QUARTER_BEFORE)},
        )
        def reader(before: kind, stations: kind) -> None:
            got[type(before)] = before, stations

        with two_quarters.store.lane("planning"), two_quarters.store.editing():
            assert run(two_quarters, reader).success
    frames = [got[pd.DataFrame], [each.to_pandas() for each in got[pa.Table]], map(pd.read_parquet, got[type(Path())])]
    assert [[set(frame["quarter"]) for frame in each] for each in frames] == [[{"2023-Q3"}, {"2023-Q4"}]] * 3
    loaded = petro.defs.load_asset_value("stations", partition_key="2023-Q3", python_type=pd.DataFrame)
    assert set(loaded["quarter"]) == {"2023-Q3"}


def test_an_asset_with_no_partitions_gets_every_quarter(two_quarters):
    @dg.asset(key_prefix="finance")
    def quarters(stations: pd.DataFrame, sessions: dict[str, Path]) -> pa.Table:
        return pa.table({"name": list(sessions), "stations": stations.groupby("quarter").size().tolist()})

    assert run(two_quarters, quarters, None).success
    assert two_quarters.sql("FROM finance__quarters") == [("2023-Q3", 6), ("2023-Q4", 6)]


def test_a_returned_table_is_a_view_with_versions_that_goes_stale(project):
    project.with_network(6, 8).build("sessions")

    @dg.asset(partitions_def=project.definitions().QUARTERS)
    def counts(sessions: pd.DataFrame) -> pd.DataFrame:
        return sessions.groupby("station_id").agg(n=("start", "size"))

    assert run(project, counts, "2023-Q3").success
    ((quarter, before),) = project.sql("SELECT quarter, n FROM counts WHERE station_id = 'S1'")
    project.append("sessions.csv", "S1,2023-07-05 22:00:00,2023-07-05 23:00:00,100\n")
    assert "sessions for 2023-Q3 is stale" in failures(run(project, counts, "2023-Q3"))["counts"]
    project.build("sessions")
    assert quarter == "2023-Q3" and project.stale() == {"counts/2023-Q3": "sessions/2023-Q3 changed"}
    assert run(project, counts, "2023-Q3").success and project.stale() == {}
    assert project.sql("SELECT n FROM history.counts WHERE station_id = 'S1' ORDER BY n") == [(before,), (before + 1,)]


def test_a_table_of_every_quarter_goes_stale_with_a_new_one_though_it_only_names_its_input(project):
    project.with_network(6, 8).add_quarter().build("stations")

    @dg.asset(deps=["stations"])
    def trend() -> pd.DataFrame:
        return pd.DataFrame({"n": [1]})

    assert run(project, trend, None).success and project.stale() == {}
    project.build("stations", "2023-Q4")
    assert project.stale() == {"trend/all": "stations/2023-Q4 is new"}


def test_a_check_of_ones_own_gets_the_runs_quarter(two_quarters):
    @dg.asset_check(asset="stations")
    def one_quarter(stations: pd.DataFrame) -> dg.AssetCheckResult:
        return dg.AssetCheckResult(passed=set(stations["quarter"]) == {"2023-Q4"})

    defs = dg.Definitions.merge(two_quarters.definitions().defs, dg.Definitions(asset_checks=[one_quarter]))
    results = two_quarters.execute("stations", "2023-Q4", defs).get_asset_check_evaluations()
    assert [each.passed for each in results if each.check_name == "one_quarter"] == [True]


def test_what_cannot_be_given_or_stored_is_explained(two_quarters):
    @dg.asset
    def one_path(stations: Path) -> None:
        raise AssertionError

    @dg.asset
    def number() -> int:
        return 1

    assert "has 2 partitions here" in failures(run(two_quarters, one_path, None))["one_path"]
    assert "io_manager_key" in failures(run(two_quarters, number, None))["number"]


def test_an_asset_with_other_partitions_loads_and_stays_out_of_the_quarterly_job(two_quarters):
    @dg.asset(partitions_def=dg.StaticPartitionsDefinition(["north/east"]))
    def depots(context) -> pd.DataFrame:
        return pd.DataFrame({"name": [context.partition_key]})

    defs = dg.Definitions.merge(two_quarters.definitions().defs, dg.Definitions(assets=[depots]))
    dg.Definitions.validate_loadable(defs)
    assert dg.materialize([depots], resources=defs.resources, partition_key="north/east").success
    assert two_quarters.sql("FROM depots") == [("north/east",)]


def test_a_table_that_is_stored_in_runs_of_days_comes_with_a_row_for_each(project):
    project.with_network(4, 3).build("prompts")
    petro, got = project.definitions(), []

    @dg.asset(partitions_def=petro.QUARTERS)
    def reader(cell_days: Path, prompts: pd.DataFrame) -> None:
        got.extend([pd.read_parquet(cell_days), prompts])

    assert run(project, reader, "2023-Q3", petro).success
    for name, frame in zip(("cell_days", "prompts"), got, strict=True):
        assert list(frame) == [row[0] for row in project.sql(f"DESCRIBE {name}")]
        assert [*frame[["cell_id", "day"]].itertuples(False)] == project.sql(
            f"SELECT cell_id, day FROM {name} ORDER BY ALL"
        )
    assert len(got[1]) == 3 * len(project.table("cells")) and not list(project.store.work.glob("*.passing"))
    load = partial(petro.defs.load_asset_value, "prompts", partition_key="2023-Q3")
    assert load(python_type=pd.DataFrame).equals(got[1])
    with pytest.raises(dg.Failure, match="only during a run"):
        load(python_type=Path)
