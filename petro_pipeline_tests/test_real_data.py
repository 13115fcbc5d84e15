"""The real RoBERTa on the real cities."""

import pytest
import shapely
import torch
from safetensors.torch import load_file

from petro_pipeline import open_study
from petro_pipeline.evaluation.cross_validation import features_of
from petro_pipeline.models.contract import Setup
from petro_pipeline.models.encoder.files import find_encoder
from petro_pipeline.models.registry import PAPERS_MODELS
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.study_file import parse_study
from petro_pipeline_tests.support import SHARED, Project, needs_shared, stamps

pytestmark = needs_shared


def real(name, folder):
    project = Project(folder)
    project.file = SHARED / "studies" / f"{name}.toml"
    return project


def test_johannesburgs_energy(tmp_path):
    project = real("johannesburg", tmp_path)
    for number in (2, 3):
        project.build("station_days", Quarter(2023, number))
    totals = (
        "SELECT round(sum(energy_kwh), 1), count(DISTINCT station_id) FROM station_days GROUP BY quarter ORDER "
        "BY quarter"
    )
    assert project.sql(totals) == [(600_572.3, 35), (608_359.5, 35)]


def test_hamburgs_sessions(tmp_path):
    (project := real("hamburg", tmp_path)).build("station_days", Quarter(2020, 1))
    assert project.sql("SELECT sum(sessions), round(sum(charging_hours), 2), sum(energy_kwh) FROM station_days") == [
        (17_521, 93_817.88, None)
    ]


def test_shenzhens_stations_and_classes(tmp_path):
    (project := real("shenzhen", tmp_path)).build("station_labels")
    stations, area = (
        project.table("stations"),
        shapely.union_all(shapely.from_wkb(project.table("boundary")["geometry"])),
    )
    assert len(stations) == 1445 and shapely.contains_xy(area, stations["lon"], stations["lat"]).all()
    assert project.sql(
        "SELECT size > 50 FROM station_clusters JOIN station_labels USING (class) WHERE station_id = '1305'"
    ) == [(True,)]


@pytest.mark.slow
def test_scotlands_reports_make_its_stations_and_its_ledger(real_run):
    project = real_run("scotland")
    assert project.sql("SELECT sum(rows), round(sum(energy_kwh), 2) FROM ledger WHERE source = 'totals'") == [
        (20_119, 31_520_043.22)
    ]
    in_quarter = (
        "SELECT sum(rows), round(sum(energy_kwh), 2) FROM ledger WHERE source = 'totals' AND outcome <> 'other_quarter'"
    )
    assert project.sql(in_quarter) == [(5199, 6_532_103.93)]
    assert project.sql("SELECT count(*) FROM districts") == [(32,)]
    assert project.sql("SELECT max(days) FROM station_days") == [(31,)]
    assert project.sql("SELECT count(DISTINCT district), round(sum(people)) FROM residents") == [(32, 5_424_800)]


@pytest.mark.slow
def test_the_hagues_polls_alone_reach_a_report_on_every_station_in_use(real_run):
    project = real_run("the-hague")
    assert project.sql("SELECT count(*), sum(demand) FROM station_sites") == [
        (pytest.approx(3176, abs=2), pytest.approx(71_500, rel=0.005))
    ]
    assert project.sql("SELECT overall_rank_correlation > 0.33, skill <> 'none' FROM verdict") == [(True, True)]
    assert project.sql("FROM calibration WHERE stations >= 100 AND coverage NOT BETWEEN 0.72 AND 0.88") == []
    assert project.sql("SELECT DISTINCT design FROM design_scores") == [("kerbside",)]
    assert project.sql("SELECT design, count(*) FROM portfolio GROUP BY 1") == [("kerbside", 50)]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["scotland", "the-hague", "demo"])
def test_a_cells_centre_is_rated_as_its_cell_was_and_the_lake_is_left_alone(real_run, name):
    project = real_run(name)
    cells = project.sql("SELECT cell_id FROM cells WHERE stations = 0")
    study, before = open_study(lake=project.lake), stamps(project.lake)
    stored = study.table("design_scores").query("design == design.max() and evidence == 'ok'")
    stored = stored[stored["cell_id"].isin([each for (each,) in cells])].sample(200, random_state=0)
    rated = study.rate(stored[["lon", "lat"]], stored["design"].iloc[0])
    assert rated["demand"].tolist() == pytest.approx(stored["demand"].tolist(), rel=1e-5)
    named = study.rate(stored[["lon", "lat"]][:1].assign(name="A name that was never encoded"))
    assert named["demand"].notna().all() and stamps(project.lake) == before


@pytest.mark.slow
def test_johannesburgs_two_quarters_run_to_the_report(tmp_path):
    (project := real("johannesburg", tmp_path)).petro("run", project.file, "--until", "report")
    accuracy = dict(
        project.sql(
            "SELECT protocol, avg((class = predicted)::INT) FROM model_trees WHERE quarter = '2023-Q3' GROUP BY 1"
        )
    )
    assert accuracy["shuffled"] > accuracy["new_sites"] + 0.2
    assert project.sql("SELECT quarter, count(*) FROM station_moves GROUP BY 1") == [("2023-Q3", 35)]
    page = (project.store.folder / "report.html").read_text()
    assert "Believe the figures for new sites" in page and "Since 2023-Q2" in page and "missing tariff" in page


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "quarter", "rated"), [("hamburg", "2020-Q1", "stations > 0"), ("shenzhen", "2023-Q3", "true")]
)
def test_dagster_takes_a_city_to_site_scores(tmp_path, name, quarter, rated):
    project = real(name, tmp_path)
    done = project.materialize("*site_scores", quarter)
    assert done.returncode == 0, done.stderr
    assert project.sql("SELECT count(rank) FROM site_scores") == project.sql(f"SELECT count_if({rated}) FROM cells")
    assert project.sql("SELECT count(*) FROM site_scores WHERE (rank IS NULL) <> (evidence = 'no_data')") == [(0,)]
    assert project.sql("SELECT skill <> 'none', coverage BETWEEN 0.72 AND 0.88 FROM verdict") == [(True, True)]


@pytest.mark.slow
def test_the_paper_preset_trains_all_nine_on_a_slice_with_the_real_encoder(tmp_path):
    (project := real("johannesburg", tmp_path)).build("records")
    rows, study = (
        project.table("records").sample(32, random_state=0),
        parse_study({"name": "x", "timezone": "UTC", "preset": "paper"}),
    )
    encoder = find_encoder(study.encoder, tmp_path, tmp_path)
    pretrained = load_file(encoder.folder / "model.safetensors")
    for name in PAPERS_MODELS:
        model = Setup.of(name, study, features_of(rows), 4, encoder).build()
        losses = model.fit(rows, rows.iloc[:0], 8).losses
        assert sum(losses[-2:]) < sum(losses[:2]), name
        if model.setup.fine_tunes:
            tuned = model.network.reader.encoder.state_dict()
            for key in (
                "embeddings.word_embeddings.weight",
                *(f"encoder.layer.{n}.output.dense.weight" for n in range(12)),
            ):
                assert not torch.equal(tuned[key], pretrained[f"roberta.{key}"]), (name, key)
