"""What must not leave the lake: private stations, personal rows, and anything to Dagster's makers."""

import os
import re
from unittest import mock

import dagster as dg
import pandas as pd
import pytest

from petro_pipeline.lake.store import Store
from petro_pipeline.orchestration.instance import dagster_home
from petro_pipeline.orchestration.recipes import RECIPES
from petro_pipeline.report import figures
from petro_pipeline.report.previews import rows
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline_tests.report.reading import everything_in
from petro_pipeline_tests.support import BRIEF, GRID, at, cell

HIDDEN = (114.7312, 31.1234)


def previews(project):
    tables = {version.table: version for version in project.store.currents().values()}
    return {name: rows(RECIPES[name].table, version, tables) for name, version in tables.items()}


def with_private_stations(project, encoder):
    """Far from the rest, over its ports' limit, idle, and in the thick of the others; their ids sort first."""
    project.with_network(9, 4, encoder)
    stations, sessions = (pd.read_csv(project.folder / f"{name}.csv") for name in ("stations", "sessions"))
    places = {"ASECRET1": HIDDEN, "ASECRET2": at(500, 500), "ASECRET3": at(1500, 500)}
    private = pd.DataFrame([(id_, *place) for id_, place in places.items()], columns=stations.columns)
    private = private.assign(name="Depot Secret", publish=["nein", "N", "private"], ports=[None, 1, "lots"], power_kw=1)
    project.write("stations.csv", pd.concat([stations, private]))
    copies = [sessions.query("station_id == 'S8'").assign(station_id=id_) for id_ in list(places)[:2]]
    depot = [copies[1].assign(energy_kwh=77.7, session_id=n) for n in range(40)]
    project.write("sessions.csv", pd.concat([sessions, copies[0], *depot]))
    return project


def test_nothing_of_a_private_station_is_in_a_page_an_export_or_a_preview(project, tiny_encoder):
    with_private_stations(project, tiny_encoder).build("report")
    reports = project.store.folder / "reports"
    texts = [everything_in(path) for path in reports.rglob("*") if path.suffix in (".html", ".csv", ".geojson", ".svg")]
    words = " ".join([*texts, *previews(project).values()])
    assert len(texts) > 6 and not re.search(r"(?i)secret|\b114\.73|\b31\.123|\blots\b", words)
    ((kwh,),) = project.sql("SELECT energy_kwh FROM station_clusters WHERE NOT publish")
    assert not re.search(rf">{kwh:,.0f}<|\b{int(kwh)}\.\d", everything_in(reports / "2023-Q3/report.html"))
    assert f"`{kwh:.6g}" not in previews(project)["station_clusters"]
    assert "Far from the rest, by over 25 km: 1 kept private" in words
    assert GRID.cell_ids([HIDDEN[0]], [HIDDEN[1]])[0] not in words
    assert project.sql("SELECT stations, stations_left_out FROM verdict") == [(11, 1)]
    assert "station ASECRET1 (114.731, 31.123)" in project.check().said


def test_where_all_are_private_the_areas_edges_do_not_give_them_away(project):
    project.with_sessions(["A,2023-07-05 10:00,2023-07-05 11:00,10"])
    areas = []
    for lon in (114.34, 114.36):
        project.write("stations.csv", f"station_id,lon,lat,publish\nA,{lon},30.85,no\n")
        project.build("cells")
        areas.append(project.sql("SELECT cell_id FROM cells WHERE publish"))
    assert areas[0] == areas[1] != []


def test_a_figure_is_drawn_again_only_when_what_it_shows_has_changed(project):
    def drawn():
        with mock.patch.object(figures, "clusters", wraps=figures.clusters) as draw:
            (event,) = project.execute("station_clusters").get_asset_materialization_events()
        return draw.call_count, event.materialization.metadata["figure_2_clusters"].value

    project.with_network().build("station_clusters")
    count, figure = drawn()
    assert count == 1 and drawn() == (0, figure)
    stations = pd.read_csv(project.folder / "stations.csv")
    project.write("stations.csv", stations.assign(publish=stations.index > 1))
    project.build("station_clusters")
    count, without_the_private = drawn()
    assert count == 1 and without_the_private != figure


def test_no_preview_holds_a_personal_row(city):
    shown = previews(city)
    for name in ("traces", "sessions", "visits", "cell_days", "rated_days", "prompts", "records", "station_days"):
        assert "not shown" in shown[name] and not re.search(r"2023-\d\d|\d\.\d|500_", shown[name]), name
    assert f"| `soc ` | `{city.store.current('traces', '2023-Q3').rows} ` |" in shown["traces"]
    assert "`S001 `" in shown["stations"] and "`S0" in shown["station_sites"]


@pytest.mark.parametrize("name", ["lake [1]", "what?", "100%25 *"])
def test_telemetry_is_off_whatever_the_lake_is_called(tmp_path, name):
    (folder := tmp_path / name / "study").mkdir(parents=True)
    with dg.DagsterInstance.from_config(str(dagster_home(Store(folder)))) as instance:
        assert not instance.telemetry_enabled
    assert (folder / "dagster/history/runs.db").exists() and os.listdir(tmp_path) == [name]


@pytest.mark.slow
def test_a_run_in_such_a_lake_writes_nothing_of_dagsters_at_home(project):
    project.lake, home = project.folder / "lake [1]", project.folder / "home"
    home.mkdir()
    project.with_network(4, 2).petro("run", project.file, "--until", "cells", env=os.environ | {"HOME": str(home)})
    assert list(home.iterdir()) == []


def test_a_lost_key_stops_a_run_until_it_is_found_or_given_up(project, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(project.folder / "config"))
    project.with_sessions(["A,2023-07-05 10:00,2023-07-05 11:00,car"], "station_id,start,end,vehicle_id").build(
        "sessions"
    )
    path, before = project.folder / "config/petro/pseudonym.key", project.sql("SELECT vehicle_id FROM sessions")
    key = path.read_text()
    path.unlink()
    project.check()
    with pytest.raises(PetroError, match="missing from .*pseudonym.key.*--new-key"):
        project.build("sessions")
    assert not path.exists()
    path.write_text("made by another study's first run")
    with pytest.raises(PetroError, match="not the one in"):
        project.build("sessions")
    path.write_text(key)
    assert project.build("sessions") == set()
    path.unlink()
    project.build("stations", new_key=True)
    assert project.build("sessions") == {"sessions"} and project.sql("SELECT vehicle_id FROM sessions") != before


def test_a_lake_with_no_vehicles_does_not_miss_its_key(project, monkeypatch):
    project.with_sessions(["A,2023-07-05 10:00,2023-07-05 11:00,10"]).build("sessions")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(project.folder / "elsewhere"))
    assert project.build("sessions") == {"sessions"}


def test_a_lake_that_has_no_mark_of_its_key_knows_another_by_its_pseudonyms(project, monkeypatch):
    header = "station_id,start,end,vehicle_id"
    project.with_sessions(["A,2023-07-05 10:00,2023-07-05 11:00,car"], header).build("sessions")
    del (store := project.store).manifest["key"]
    store.save_manifest()
    with monkeypatch.context() as patch, pytest.raises(PetroError, match="not the one in"):
        project.write("other/petro/pseudonym.key", "made by another study's first run")
        patch.setenv("XDG_CONFIG_HOME", str(project.folder / "other"))
        project.build("sessions")
    assert project.build("sessions") == set() and project.store.manifest["key"]


def test_a_station_that_has_turned_private_is_so_in_earlier_quarters_too(project):
    for quarter, answers in (("2023-Q3", ("yes", "no")), ("2023-Q4", ("no", "yes"))):
        project.write(
            f"{quarter}.csv", "station_id,lon,lat,publish\nA,10,53,{}\nB,10,53,{}\nC,10,53,\n".format(*answers)
        )
    project.describe(more='[stations]\npath = "{quarter}.csv"')
    project.build("stations")
    assert project.sql("SELECT publish FROM stations") == [(False,), (False,), (True,)]


def test_where_all_are_private_the_evidence_does_not_point_at_them(project, tiny_encoder):
    project.with_network(6, 4, tiny_encoder)
    project.write("stations.csv", pd.read_csv(project.folder / "stations.csv").assign(publish="no"))
    everywhere = [at(250 * east, 250 * north) for east in range(-70, 70) for north in range(-70, 70)]
    project.write("pois.csv", pd.DataFrame(everywhere, columns=["lon", "lat"]).sample(frac=0.5, random_state=0))
    project.build("site_scores")
    assert project.sql("SELECT avg((evidence = 'ok')::INT) > 0.2 FROM site_scores") == [(True,)]


@pytest.mark.slow
def test_a_private_stations_cell_is_rated_no_differently_from_those_around_it(project, tiny_encoder):
    more = '[[layers]]\npath = "layer.csv"\nfeatures = ["people"]\n' + BRIEF.format(encoder=tiny_encoder)
    project.with_network(12, 4).describe("stations", "sessions", more=more)
    stations = pd.read_csv(project.folder / "stations.csv")
    project.write("stations.csv", stations.assign(publish=stations.index != 5))
    project.write("layer.csv", stations.assign(people=stations.index).drop(index=5))
    project.build("site_scores")
    assert project.sql(f"SELECT evidence FROM site_scores WHERE cell_id = '{cell(2, 2)}'") == [("no_data",)]
