"""open_study and `petro rate`."""

import io
import json
import shutil
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import Transformer

from petro_pipeline import open_study
from petro_pipeline.models.contract import load_model
from petro_pipeline.report.formats import roughly
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.siting.map_models import MapParts
from petro_pipeline.siting.ranges import Ranges
from petro_pipeline_tests.support import at, stamps

LON, LAT = at(4200, 6000)
HERE = pd.DataFrame({"lon": [LON], "lat": [LAT]})


@pytest.fixture
def study(planned):
    return open_study("test", lake=planned.lake)


def assert_equal(rated, stored):
    shared = stored.columns.intersection(rated.columns)
    assert len(shared) > 15
    ours, theirs = (each[shared].reset_index(drop=True).astype(object).fillna(np.nan) for each in (rated, stored))
    pd.testing.assert_frame_equal(ours.infer_objects(), theirs.infer_objects(), check_dtype=False, rtol=1e-6)


def test_the_command_rates_a_file_as_the_run_did_and_leaves_the_lake_alone(planned):
    before = stamps(planned.lake)
    rated = pd.read_csv(io.StringIO(planned.petro("rate", "candidates.csv", "--csv")))
    stored = planned.table("candidate_scores")
    assert set(stored) <= set(rated) and stamps(planned.lake) == before
    assert_equal(rated, stored.assign(name="'" + stored["name"]))


def test_the_command_says_all_of_one_place_in_words_from_a_lake_that_has_moved(planned, copy, study):
    before = stamps(copy.lake)
    said, rated = copy.petro("rate", "--lon", str(LON), "--lat", str(LAT)), study.rate(HERE).iloc[0]
    assert stamps(copy.lake) == before and "already holds a station" in said
    assert f"{rated['demand']:.3g} (" in said and rated["reasons"] in said and rated["place_name"] in said
    assert f"Station {rated['similar_1']}. (" in said and "There is no NPV, as it has no cost" in said
    assert f"{roughly(study.rate(HERE, 'large')['npv'].item())} (" in said and "Verdict: useful" in said
    assert "both --lon and --lat" in planned.petro("rate", "--lon", "1", succeeds=False)


@pytest.mark.parametrize("design", ["=small", "large"])
def test_a_designs_estimate_and_business_case_are_the_runs_and_nothing_is_fitted(planned, study, design):
    with (
        mock.patch.object(MapParts, "fit", side_effect=AssertionError),
        mock.patch.object(Ranges, "fit", side_effect=AssertionError),
    ):
        rated = study.rate(study.table("candidates"), design.upper())
    assert rated["npv_low"].notna().all()
    for table in ("design_scores", "business_cases"):
        assert_equal(rated, planned.table(table).query("design == @design and candidate_id.notna()"))


def test_hardware_stands_in_for_a_design_and_a_place_with_ports_keeps_them(study, capsys):
    asked = pd.DataFrame({"lon": LON, "lat": LAT, "ports": [None, 2]})
    rated = study.rate(asked, ports=3, power_kw=22)
    assert rated["design"].tolist() == ["as asked", "its own"] and rated["ports"].tolist() == [3, 2]
    assert rated["demand"][0] == pytest.approx(study.rate(HERE, "large")["demand"].item())
    assert study.rate(HERE.assign(power_kw=7), ports=3)["power_kw"].item() == 7
    assert "give their own ports, and are rated with those: 1" in capsys.readouterr().err


def test_rows_come_back_under_their_own_labels_whatever_else_is_asked_with_them(study, capsys):
    asked = pd.DataFrame(
        {"ID": "same", "Longitude": [LAT, LON, LON + 1, LON], "Latitude": [50, LAT, LAT, LAT]}, [*"zayb"]
    )
    rated = study.rate(asked)
    assert rated.index.tolist() == [*"zayb"] and rated["candidate_id"].tolist() == ["same"] * 4
    assert rated["evidence"].tolist() == ["outside", "ok", "outside", "ok"] and rated["demand"].count() == 2
    assert rated["demand"]["a"] == rated["demand"]["b"] == pytest.approx(study.rate(HERE)["demand"].item())
    assert "2 of the 4 places lie outside the study's area" in capsys.readouterr().err
    assert study.rate(HERE[:0]).empty


def test_a_position_the_wrong_way_round_is_said_to_be(study):
    with pytest.raises(PetroError, match="swapped|other way"):
        study.rate(pd.DataFrame({"lon": [LAT], "lat": [LON]}))


@pytest.mark.parametrize(
    "text",
    [
        f"Our plots\n\nID;Longitude;Latitude\n\nP1;{LON};{LAT}\n".replace(".", ","),
        f"Site,Latitude (°N),Longitude (°E)\nP1,{LAT},{LON}\n",
        f"LAT\tLNG\tCandidate ID\r\n{LAT}\t{LON}\tP1\r\n",
    ],
)
def test_a_file_as_it_was_typed_is_rated_as_a_clean_one(study, tmp_path, text):
    (tmp_path / "plots.csv").write_text(text)
    assert_equal(study.rate(tmp_path / "plots.csv"), study.rate(HERE.assign(candidate_id="P1")))


def test_a_file_with_the_studys_own_columns_is_read_by_its_settings_and_another_by_ours(copy, capsys):
    east, north = Transformer.from_crs(4326, 32650, always_xy=True).transform(LON, LAT)
    own = 'crs = "EPSG:32650"\ncolumns = { candidate_id = "Plot", lon = "E", lat = "N", cost = "Quote" }'
    copy.edit("study.toml", '"candidates.csv"', f'"candidates.csv"\n{own}')
    study = open_study(lake=copy.lake)
    theirs = study.rate(copy.write("more.csv", f"Plot,E,N\nP1,{east},{north}\nP2,,\n"))
    said = capsys.readouterr().err
    assert "read as EPSG:32650" in said and "1 bad_position (first in more.csv, line 3" in said and "stale" in said
    assert_equal(theirs, study.rate(copy.write("plain.csv", HERE.assign(candidate_id="P1"))))


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda study: study.rate(HERE, "huge"), "no design 'huge'. It has: =small; large"),
        (lambda study: study.rate(HERE, "large", ports=2), "not both"),
        (lambda study: study.rate(HERE, ports=0), "ports: Input should be greater"),
        (lambda study: study.rate(HERE, ports=1, dc_ports=2), "2 dc_ports of only 1"),
        (lambda study: study.rate(HERE[["lon"]]), "need a column lat"),
        (lambda study: study.rate(pd.concat([HERE, HERE * np.nan], ignore_index=True)), "Row 1 has no usable position"),
        (lambda study: study.rate(LON, LAT), "must be a DataFrame"),
        (lambda study: study.rate(HERE[["lon", "lat", "lat"]]), "several columns named 'lat'"),
        (lambda study: study.rate(HERE.assign(design="huge")), "no design 'huge'"),
        (lambda study: study.model("Trees").predict(HERE), "rows lack: people"),
        (lambda study: study.rate("absent.csv"), "no file absent.csv"),
        (lambda study: study.rate(HERE, quarter="2020-Q1"), "The lake has it for 2023-Q3"),
        (lambda study: study.table("portfolo"), "Did you mean 'portfolio'"),
        (lambda study: study.sql("DROP VIEW portfolio"), "read-only"),
        (lambda study: study.model("tree"), "Did you mean 'trees'"),
        (lambda study: study.model("trees", fold=9), "no fold 9"),
        (lambda study: study.model("dpcnn"), "has not been built"),
        (lambda study: open_study("other", study.folder.parent), "no study 'other'.* holds: test"),
        (lambda study: load_model("nowhere"), "holds no model"),
    ],
)
def test_a_mistake_gets_a_sentence(study, call, said):
    with pytest.raises(PetroError, match=said):
        call(study)


def test_tables_and_sql_are_data_frames(study, planned):
    assert study.table("portfolio", "2023-Q3")["npv"].tolist() == planned.table("portfolio")["npv"].tolist()
    assert study.sql("SELECT count(*) AS n FROM stations")["n"].item() == len(study.table("stations")) == 30
    assert study.quarters == ["2023-Q3"] and "verdict" in study.tables


@pytest.mark.parametrize("name", ["petroberta", "trees", "nearest_station"])
def test_a_model_predicts_what_it_did_in_its_fold(study, planned, name):
    held_out = study.table("records").query("shuffled == 2")
    stored = held_out[["station_id"]].merge(study.table(f"model_{name}").query("protocol == 'shuffled'"))
    folder = planned.store.current(f"model_{name}", "2023-Q3").folder / "shuffled-2"
    for model in (study.model(name, protocol="shuffled", fold=2), load_model(str(folder))):
        assert model.predict(held_out).tolist() == stored["predicted"].tolist()


def test_the_fit_is_arrays_and_json_and_a_damaged_file_of_it_is_named(copy):
    kinds = {path.suffix for path in (copy.store.folder / "tables").glob("*/*/*/**/*") if path.is_file()}
    assert kinds <= {".parquet", ".json", ".safetensors", ".html", ".csv", ".geojson", ".xlsx", ".png", ".svg"}
    (copy.store.current("demand_model", "2023-Q3").folder / "fold-0.safetensors").write_bytes(b"x")
    with pytest.raises(PetroError, match="fold-0.safetensors is missing or damaged"):
        open_study(lake=copy.lake).rate(HERE)


def test_a_run_that_stopped_half_way_does_not_mix_into_the_stored_fit(copy, study, capsys):
    copy.edit("study.toml", "[stations]", "[grid]\ncell_m = 900\n[stations]")
    copy.build("station_sites")
    shutil.rmtree(copy.store.embeddings)
    assert_equal(open_study(lake=copy.lake).rate(HERE, "large"), study.rate(HERE, "large"))
    assert "site_scores for 2023-Q3 is stale" in capsys.readouterr().err and not copy.store.embeddings.exists()


def test_several_designs_at_once_are_each_as_it_is_alone(study):
    asked, names = study.table("candidates"), ("typical", "large", "=small")
    together = study.rate(asked, names)
    assert together.index.tolist() == asked.index.tolist() * 3
    assert_equal(together, pd.concat(study.rate(asked, name) for name in names))


def test_each_row_may_name_its_design_so_the_plan_is_rated_as_planned(study):
    rated = study.rate(pd.concat([HERE] * 3).assign(design=["Ｌarge.", None, "=small"]))
    assert_equal(rated.drop(columns=["rank", "candidate_id"]), study.rate(HERE, ["large", "typical", "=small"]))
    builds = (
        study.table("portfolio").query("action == 'build'").merge(study.table("candidates")[["candidate_id", "name"]])
    )
    assert study.rate(builds)["demand"].tolist() == pytest.approx(builds["demand"].tolist())


def test_the_studys_decimal_mark_holds_for_another_file_of_its_kind(copy):
    copy.edit("study.toml", '"candidates.csv"', '"candidates.csv"\ndecimal = ","')
    typed = f"lon;lat;cost\n{LON};{LAT};".replace(".", ",") + "7.500\n"
    assert open_study(copy.store.folder).rate(copy.write("more.csv", typed))["cost"].item() == 7500


@pytest.mark.slow
def test_each_quarters_fit_rates_as_its_run_did_with_words_exclusions_and_a_fine_tuned_encoder(project, tiny_encoder):
    more = '[candidates]\npath = "plots.csv"\n[exclusions]\npath = "zone.geojson"\n'
    project.with_network(12, 8, tiny_encoder, more).add_quarter()
    project.append("sessions.csv", "".join(f"S1,2023-10-0{day} 21:00,2023-10-0{day} 23:00,90\n" for day in range(1, 9)))
    project.edit("study.toml", "[petroberta]", "[petroberta]\ntrain_layers = 1")
    project.edit("study.toml", '"stations.csv"', '"stations.csv"\nattributes = ["Site type", "Bays"]')
    told = {
        "Site type": ["street", "mall"] * 6,
        "Bays": range(12),
        "operator": ["A", "B", "C"] * 4,
        "price": [1, 2] * 6,
    }
    project.write("stations.csv", stations := pd.read_csv(project.folder / "stations.csv").assign(**told))
    plots = stations.rename(columns={"station_id": "candidate_id"}).replace({"operator": {"C": "New"}})
    project.write("plots.csv", plots := plots.assign(lat=plots["lat"] + [0, 0.003] * 6).sort_values("candidate_id"))
    project.write("zone.geojson", json.dumps(shapely.box(*at(-99, -99), *at(99, 99)).__geo_interface__))
    assert not any(each.failures for each in project.run("candidate_scores").values())
    study, demands = open_study(lake=project.lake), []
    for quarter in ("2023-Q3", "2023-Q4"):
        stored = project.table("candidate_scores", quarter)
        assert stored["excluded"].sum() == 1 and stored["new_operator"].sum() == 4
        for asked in (plots, project.folder / "plots.csv", study.table("candidates", quarter)):
            assert_equal(study.rate(asked, quarter=quarter), stored)
        demands.append(stored["demand"].tolist())
    assert study.rate(plots)["demand"].tolist() == pytest.approx(demands[1]) != demands[0]


def test_a_place_is_rated_by_the_new_fit_as_soon_as_the_candidates_are(copy):
    copy.edit("totals.csv", "S9,2023-07,", "S9,2023-07,1")
    copy.build("candidate_scores")
    rated = open_study(lake=copy.lake).rate(copy.folder / "candidates.csv").sort_values("candidate_id")
    assert rated["demand"].tolist() == pytest.approx(copy.table("candidate_scores")["demand"].tolist())
