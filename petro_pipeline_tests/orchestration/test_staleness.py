"""No result that is out of date is served as current."""

import errno
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from petro_pipeline.cli import app
from petro_pipeline.orchestration.recipes import RECIPES
from petro_pipeline.runtime import disk
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline_tests.support import Q3, failures, tables_of

ANOTHER = "S1,2023-07-05 22:00:00,2023-07-05 23:00:00,100\n"


@pytest.fixture
def network(project):
    project.with_network(6, 8).build("station_days")
    return project


def petro(project, *arguments):
    result = CliRunner().invoke(app, [*arguments, "--lake", str(project.lake)])
    assert result.exit_code == 0, result.output
    return result.output


def test_stale_tables_are_marked_and_refused_as_inputs(network):
    network.append("sessions.csv", ANOTHER)
    assert (
        "station_days for 2023-Q3 is stale" in failures(network.execute("cluster_diagnostics"))["cluster_diagnostics"]
    )
    network.build("stations")
    stale = network.stale()
    assert (
        stale["sessions/2023-Q3"] == "its files changed"
        and "station_days/2023-Q3" in stale
        and "pois/2023-Q3" not in stale
    )
    network.build("station_days")
    assert network.stale() == {}


@pytest.mark.parametrize("launch", ["petro run", "dagster"])
@pytest.mark.parametrize(
    "mistake", [("sessions.csv", "start,", "begin,"), ("study.toml", "sessions.csv", "absent.csv")]
)
def test_after_bad_input_the_old_tables_stand_and_are_marked(network, launch, mistake):
    before = tables_of(network)
    network.append("stations.csv", "new,114.3,30.8\n")
    network.edit(*mistake)
    assert (
        network.run("station_days")["2023-Q3"].failures
        if launch == "petro run"
        else not network.execute("*station_days").success
    )
    assert tables_of(network) == before and {"sessions/2023-Q3", "station_days/2023-Q3"} <= network.stale().keys()
    assert "station_days for 2023-Q3 is stale" in petro(network, "sql", "FROM station_days LIMIT 1")


def test_a_query_notices_a_change_even_where_nothing_can_be_written(network, monkeypatch):
    def full(*given, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    network.append("sessions.csv", ANOTHER)
    monkeypatch.setattr(disk, "whole", full)
    assert "station_days for 2023-Q3 is stale" in petro(network, "sql", "FROM station_days LIMIT 1")
    assert "its files changed" in petro(network, "sql", "SELECT stale_reason FROM versions WHERE stale")
    assert network.stale() == {}, "the lake was not written to"


def test_a_query_does_not_take_absent_raw_data_or_another_key_for_a_change(network, monkeypatch):
    (network.folder / "pois.csv").unlink()
    monkeypatch.setenv("PETRO_KEY", "a colleague's own key, not the lake's")
    assert "stale" not in petro(network, "sql", "FROM station_days, pois LIMIT 1") and network.stale() == {}


def test_a_report_has_its_date_and_says_when_it_is_stale(project, tiny_encoder):
    project.with_network(6, 4, tiny_encoder).build("report")
    pages = [project.store.folder / name for name in ("report.html", "reports/2023-Q3/report.html")]
    assert all(
        f"Made on {datetime.now(UTC):%Y-%m-%d}" in page.read_text() and "out of date" not in page.read_text()
        for page in pages
    )
    project.edit("sessions.csv", "start,", "begin,")
    assert project.run("report")["2023-Q3"].failures
    assert all("out of date:</b> the sessions table&#x27;s files changed" in page.read_text() for page in pages)
    project.edit("sessions.csv", "begin,", "start,")
    assert project.build("report") == set() and "out of date" not in pages[0].read_text()


@pytest.mark.parametrize("named_by_quarter", [False, True])
def test_a_quarter_that_has_left_the_files_is_kept_and_can_be_deleted(project, named_by_quarter):
    project.with_network(6, 8).add_quarter()
    header = "station_id,start,end,energy_kwh\n"
    july, october = (header + "".join(project.sessions_in(month)) for month in ("2023-07", "2023-10"))
    if named_by_quarter:
        project.edit("study.toml", "sessions.csv", "{quarter}.csv")
        project.write("2023-Q3.csv", july), project.write("2023-Q4.csv", october)
    project.run("station_days")
    (project.folder / "2023-Q3.csv").unlink() if named_by_quarter else project.write("sessions.csv", october)
    assert not any(outcome.failures for outcome in project.run("station_days").values())
    assert project.stale() == {} and project.sql("SELECT DISTINCT quarter FROM versions WHERE archived") == [
        ("2023-Q3",)
    ]
    assert "has left the study's files" in petro(project, "sql", "FROM station_days LIMIT 1")
    assert (
        "can be deleted"
        in CliRunner().invoke(app, ["prune", "--lake", str(project.lake), "--quarter", "2023-Q4", "--yes"]).output
    )
    petro(project, "prune", "--quarter", "2023-Q3", "--yes")
    for view in ("station_days", "history.station_days", "versions"):
        assert project.sql(f"SELECT DISTINCT quarter FROM {view}") == [("2023-Q4",)]


def test_a_tightened_range_has_the_table_checked_again_and_not_built(network, monkeypatch):
    def at_most(kwh):
        columns = [replace(each, high=kwh) if each.name == "energy_kwh" else each for each in recipe.table.own_columns]
        monkeypatch.setitem(RECIPES, "station_days", replace(recipe, table=replace(recipe.table, own_columns=columns)))

    recipe = RECIPES["station_days"]
    at_most(1)
    with pytest.raises(PetroError, match="station_days failed its checks.* rows have energy_kwh out of range"):
        network.build("station_days")
    assert network.stale() == {f"station_days/{Q3}": "its checks changed"}
    assert "is stale" in failures(network.execute("cluster_diagnostics"))["cluster_diagnostics"]
    at_most(1e6)
    assert network.build("station_days") == set() and network.stale() == {}


def test_a_rolling_export_does_not_wear_its_oldest_quarter_down(project):
    project.with_network(6, 9).add_quarter().run("sessions")
    before = len(project.table("sessions"))
    project.write(
        "sessions.csv",
        "".join(
            ["station_id,start,end,energy_kwh\n", *project.sessions_in("2023-07-09"), *project.sessions_in("2023-10")]
        ),
    )
    project.run("sessions")
    assert len(project.table("sessions")) == before and project.store.manifest["archived"] == ["2023-Q3"]
    assert project.build("sessions") == {"sessions"} and len(project.table("sessions")) < before / 5


@pytest.mark.slow
def test_an_archived_quarters_pages_are_withheld_when_a_station_turns_private(project, tiny_encoder):
    project.with_network(6, 8, tiny_encoder).build("report")
    project.edit("sessions.csv", "2023-07", "2023-10")
    project.write(
        "stations.csv", project.table("stations")[["station_id", "lon", "lat"]].assign(publish=["no"] + ["yes"] * 5)
    )
    project.run("stations")
    shown = [project.store.folder / "report.html", *project.store.folder.glob("reports/*/*")]
    assert len(shown) == 2 and all("is withheld" in path.read_text() for path in shown)
