import json

import pandas as pd
import pytest
import shapely

from petro_pipeline.models.contract import Setup
from petro_pipeline.models.encoder.files import find_encoder
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.siting.holdout import Evidence, hold_out
from petro_pipeline_tests.support import BRIEF, Q3, Project, at, cell


@pytest.fixture(scope="module")
def rated(tmp_path_factory, tiny_encoder):
    more = (
        '[candidates]\npath = "candidates.csv"\n[exclusions]\npath = "zones.geojson"\n[portfolio]\nsites = 2\n'
        "margin = 0.1\n"
    )
    project = Project(tmp_path_factory.mktemp("rated")).with_network(20, encoder=tiny_encoder, more=more)
    listed = {"poor": at(30, 0), "rich": at(1030, 4000), "banned": at(3030, 4000), "middling": at(30, 3000)}
    project.write(
        "candidates.csv",
        pd.DataFrame(
            [(name, *place, 1000) for name, place in listed.items()],
            columns=["candidate_id", "lon", "lat", "cost"],
        ),
    )
    project.write("zones.geojson", json.dumps(shapely.box(*at(2700, 3700), *at(3300, 4300)).__geo_interface__))
    project.build("portfolio")
    return project


def test_candidates_are_ranked_and_the_portfolio_respects_exclusions(rated):
    scores = rated.table("candidate_scores").set_index("candidate_id")
    assert scores["demand"]["rich"] > scores["demand"]["middling"] > scores["demand"]["poor"]
    assert scores.index[scores["excluded"]].tolist() == ["banned"]
    assert rated.sql("SELECT cell_id FROM site_scores WHERE excluded") == [(cell(6, 8),)]
    plan = rated.table("portfolio")
    assert plan["candidate_id"].tolist() == ["rich", "middling"] and plan["payback_years"].notna().all()


def test_every_cell_is_rated_consistently(city):
    scores = city.table("site_scores").sort_values("rank")
    shares = scores.filter(like="p_class_")
    assert len(scores) == len(city.table("cells")) and scores["rank"].tolist() == list(range(1, len(scores) + 1))
    assert (
        scores["demand"].is_monotonic_decreasing
        and scores["demand"].between(scores["demand_low"], scores["demand_high"]).all()
    )
    assert (
        shares.sum(axis=1).to_numpy() == pytest.approx(1)
        and (shares.to_numpy().argmax(axis=1) + 1 == scores["class"]).all()
    )
    assert set(scores["evidence"]) == {"ok", "unlike"} and scores[["reasons", "similar_3_demand"]].notna().all(
        axis=None
    )


def test_a_hidden_folds_results_reach_nothing_that_estimates_it(rated, tmp_path):
    study, sites, records, days = rated.study, *map(rated.table, ("station_sites", "station_records", "station_days"))
    hidden = sites["station_id"][sites["new_sites"] == 1]
    sites.loc[hidden.index, "demand"] *= 50
    records.loc[records["station_id"].isin(hidden), "class"] = 1
    days.loc[days["station_id"].isin(hidden), ["energy_kwh", "sessions"]] *= 50
    setup = Setup.of(
        "petroberta", study, ["poi_count"], 4, find_encoder(study.encoder, tmp_path, rated.store.embeddings)
    )
    again = hold_out(Evidence.of(sites, records, days), setup, study.labels, tmp_path, tmp_path / "work", Workers())
    both = rated.table("holdout").merge(again, on=["scheme", "station_id", "fold"]).query("scheme == 'cells'")
    same = (both[["score_x", "demand_high_x"]].to_numpy() - both[["score_y", "demand_high_y"]].to_numpy()).round(6) == 0
    assert same[both["fold"] == 1].all() and not same[both["fold"] != 1].all()


@pytest.mark.slow
def test_one_vehicles_route_shows_in_no_rating(project, tiny_encoder):
    project.with_network(9, encoder=tiny_encoder, more='[traces]\npath = "traces.csv"\n')
    scores = []
    for north in (500, 1500):
        fixes = [
            ("car", f"2023-07-{day:02} 08:{n:02}", *at(500 * n, north), 10) for day in range(1, 13) for n in range(7)
        ]
        project.write("traces.csv", pd.DataFrame(fixes, columns=["vehicle_id", "time", "lon", "lat", "soc"]))
        project.build("site_scores")
        scores.append(project.table("site_scores"))
    pd.testing.assert_frame_equal(*scores)


@pytest.mark.slow
def test_the_fewest_stations_that_fill_the_folds_run_to_the_report(project, tiny_encoder):
    project.with_network(3, days=3, encoder=tiny_encoder).build("report")
    assert project.sql("SELECT skill, stations FROM verdict") == [("none", 3)]
    assert project.sql("FROM portfolio") == [] and "No plan" in (project.store.folder / "report.html").read_text()


@pytest.mark.slow
def test_the_backtest_uses_the_ratings_made_before_the_new_station_was_known(project, tiny_encoder):
    project.with_network(8, 8, tiny_encoder).build("site_scores")
    reported, sessions = project.store.current("site_scores", "2023-Q3"), pd.read_csv(project.folder / "sessions.csv")
    later = sessions.replace("2023-07", "2023-10", regex=True)
    project.write(
        "sessions.csv", pd.concat([sessions, later, later.query("station_id == 'S7'").assign(station_id="new")])
    )
    project.write("stations.csv", (project.folder / "stations.csv").read_text() + "new,{},{}\n".format(*at(500, 500)))
    project.build("site_scores")
    project.build("backtest", Q3.shifted(1))
    # A station that first shows use later is no competitor, so the earlier quarter's ratings come out the same.
    again = project.store.current("site_scores", "2023-Q3")
    assert again.id != reported.id and again.content == reported.content
    ((station, version, months, young, established),) = project.sql(
        "SELECT station_id, rated_version, months_open, demand, established FROM backtest"
    )
    then = reported.frame().set_index("cell_id")["demand"][cell(1, 1)]
    assert (station, version, months) == ("new", again.id, 0) and established == pytest.approx(then, rel=0.01)
    assert young == pytest.approx(0.5 * established)
    assert project.sql("FROM versions WHERE stale") == []

    project.store.current("station_days", "2023-Q3").path.write_bytes(b"damaged")
    assert project.execute("backtest", "2023-Q4").success
    assert project.sql("FROM backtest") == []


@pytest.mark.slow
def test_the_whole_graph_under_the_paper_preset_with_patchy_layers_and_hours_alone(project, tiny_encoder):
    more = f"""
        [[layers]]
        path = "layer.csv"
        features = ["a", "b", "c", "d", "人口"]
        [candidates]
        path = "candidates.csv"
        [labels]
        k = "auto"
        [encoder]
        name = "{tiny_encoder}"
        [evaluation]
        folds = 3
        [petroberta]
        epochs = 1
        [roberta]
        epochs = 1
        [baselines]
        epochs = 1
    """
    project.with_network(9, 3).describe("stations", "sessions", more=more)
    project.edit("study.toml", "timezone", 'preset = "paper"\ntimezone')
    project.write("sessions.csv", pd.read_csv(project.folder / "sessions.csv").drop(columns="energy_kwh"))
    places = pd.read_csv(project.folder / "stations.csv").iloc[1:]
    project.write(
        "layer.csv", places.assign(a=places.index, b=1, c=-places.index / 7, d=[1, None] * 4, 人口=places.index**3)
    )
    project.write("candidates.csv", "candidate_id,lon,lat\nnowhere,{},{}\n".format(*at(-1500)))
    project.petro("run", project.file)
    assert project.sql("SELECT unit, stations FROM verdict") == [("hours a day", 9)]
    assert project.sql("SELECT evidence, demand FROM candidate_scores") == [("no_data", None)]
    assert project.sql("SELECT count(*) FROM ablation") == [(2 * 11,)]


@pytest.mark.slow
def test_a_thin_new_quarter_does_not_displace_a_fuller_ones_report(project, tiny_encoder):
    sessions = pd.read_csv(project.with_network(6, 12, tiny_encoder).folder / "sessions.csv")
    october = sessions.replace("2023-07", "2023-10", regex=True)
    for last_day, headline in (("2023-10-03", "2023-Q3"), ("2023-10-08", "2023-Q4")):
        project.write("sessions.csv", pd.concat([sessions, october[october["start"] < last_day]]))
        said, folder = project.petro("run", project.file, "--until", "report"), project.store.folder
        assert (folder / "report.html").read_bytes() == (folder / "reports" / headline / "report.html").read_bytes()
        assert (folder / "reports/2023-Q4/report.html").exists() and ("stays 2023-Q3's" in said) == (
            headline == "2023-Q3"
        )


def test_a_station_with_one_session_is_left_out_and_counted_and_one_yet_to_open_is_no_rival(project, tiny_encoder):
    project.with_network(6, 12, tiny_encoder).build("station_sites")
    before = project.table("station_sites")
    added = {
        "stations.csv": "later,{},{}\n".format(*at(500)),
        "pois.csv": "{},{},charging_station\n".format(*at(510)),
        "sessions.csv": "later,2023-10-09 10:00,2023-10-09 11:00,40\n",
    }
    for name, line in added.items():
        project.write(name, (project.folder / name).read_text() + line)
    project.build("station_sites")
    pd.testing.assert_frame_equal(project.table("station_sites"), before)
    project.edit("sessions.csv", "2023-10-09", "2023-07-09")
    project.build("verdict")
    assert project.sql("SELECT stations, stations_left_out FROM verdict") == [(6, 1)]
    assert "left out: 1 with under 6 days in service." in project.table("verdict")["sentence"].item()


DESIGNS = """
[candidates]
path = "candidates.csv"
[[designs]]
name = "slow"
ports = 2
power_kw = 7
[[designs]]
name = "rapid"
ports = 2
power_kw = 50
[[designs]]
name = "hub"
ports = 12
power_kw = 350
"""


def test_stations_and_their_use_alone_reach_a_report_with_each_design_at_each_candidate(project, tiny_encoder):
    project.with_network(20).describe("stations", "sessions", more=DESIGNS + BRIEF.format(encoder=tiny_encoder))
    stations, sessions = (pd.read_csv(project.folder / name) for name in ("stations.csv", "sessions.csv"))
    power = pd.Series([7, 50] * 10, stations["station_id"])
    project.write("stations.csv", stations.assign(ports=2, power_kw=power.to_numpy()))
    project.write("sessions.csv", sessions.assign(energy_kwh=sessions["station_id"].map(power)))
    project.write(
        "candidates.csv", "candidate_id,lon,lat,ports\nopen,{},{},\nfixed,{},{},2\n".format(*at(1040, 2000) * 2)
    )
    project.build(None)
    scores = project.table("design_scores").set_index(["candidate_id", "design"])
    assert scores["evidence"].to_dict() == {
        ("fixed", "its own"): "ok",
        ("open", "slow"): "ok",
        ("open", "rapid"): "ok",
        ("open", "hub"): "unlike",
    }
    assert scores["demand"]["open", "rapid"] > 3 * scores["demand"]["open", "slow"]
    assert (scores["first_year"] < scores["demand"]).all() and (scores["first_year_low"] < scores["demand_low"]).all()
    assert project.sql("SELECT stations, stations_left_out FROM verdict") == [(20, 0)]
    assert project.sql("FROM model_scores") == [] and project.stale() == {}
    assert all(
        "regional feature" in (project.store.folder / page).read_text() for page in ("report.html", "study.html")
    )


@pytest.mark.slow
def test_an_opening_that_turned_private_stays_off_the_page_when_it_has_left_the_list(project, tiny_encoder):
    project.with_network(5, 8, tiny_encoder).add_quarter().add_quarter("2024-01").add_quarter("2024-04")
    project.append(
        "sessions.csv", "".join(line.replace("S4", "Depot") for line in project.sessions_in("2023-10") if "S4" in line)
    )
    listed = pd.read_csv(project.folder / "stations.csv").assign(publish="yes")
    depot = pd.DataFrame([("Depot", *at(500, 500))], columns=["station_id", "lon", "lat"])
    project.edit("study.toml", "stations.csv", "stations-{quarter}.csv")
    for number, publish in enumerate([[], ["yes"], ["no"], []]):
        quarter = Q3.shifted(number)
        project.write(f"stations-{quarter}.csv", pd.concat([listed, *(depot.assign(publish=each) for each in publish)]))
        project.build(["site_scores", "backtest", "stations", "report"][number], quarter)
    assert project.sql("SELECT station_id, publish FROM backtest") == [("Depot", True)]
    assert "Depot" not in (project.store.folder / f"reports/{quarter}/report.html").read_text()
