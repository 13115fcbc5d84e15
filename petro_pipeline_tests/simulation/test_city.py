from scipy.stats import spearmanr

from petro_pipeline.simulation.export import write_quarter
from petro_pipeline.simulation.truth import Truth
from petro_pipeline.study.settings import Simulation
from petro_pipeline_tests.support import Q3, Project

VILLAGE = (
    'name = "v"\ntimezone = "Asia/Shanghai"\n[simulation]\nsize_km = 6\nvehicles = 60\ntraced_share = 1\nstations = {}'
)


def test_it_writes_raw_files_and_a_seed_decides_them(tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        write_quarter(Simulation(seed=seed, size_km=4, stations=3, vehicles=20), Q3, "UTC", tmp_path / name)
    assert {path.name for path in (tmp_path / "a").iterdir()} == {
        "stations.csv",
        "sessions.csv",
        "traces.parquet",
        "pois.csv",
        "population.csv",
        "districts.geojson",
    }
    first, same, other = ((tmp_path / name / "sessions.csv").read_bytes() for name in "abc")
    assert first == same != other


def test_nearly_every_station_has_every_day_and_all_nine_features(city):
    days = city.table("station_days")
    assert 0.99 <= len(days) / (30 * 92) <= 1 and days.notna().any().all()
    assert city.sql("SELECT DISTINCT outcome FROM ledger") == [("kept",)]


def test_a_port_charges_one_vehicle_at_a_time(city):
    overlaps = (
        'SELECT 1 FROM sessions QUALIFY start < lag("end") OVER (PARTITION BY station_id, port_id ORDER BY start)'
    )
    assert city.sql(overlaps) == []


def test_the_truth_is_what_stations_really_earn_and_the_ratings_follow_it(city):
    truth, sites = Truth(city.study.simulation, Q3), city.table("station_sites")
    assert spearmanr(truth.demand(sites), sites["demand"]).statistic > 0.8
    empty = city.table("site_scores").merge(city.table("cells")[["cell_id", "stations"]]).query("stations == 0")
    assert spearmanr(truth.demand(empty), empty["demand"]).statistic > 0.6


def test_adding_a_station_does_not_raise_its_cells_regional_features(tmp_path):
    tables = []
    for stations in (4, 9):
        project = Project(tmp_path / str(stations))
        project.write("study.toml", VILLAGE.format(stations))
        project.build("cell_days")
        tables.append(project.table("cell_days").set_index(["cell_id", "day"]).dropna(axis=1))
    before, after = tables[0].align(tables[1], join="inner")
    assert project.sql("SELECT count(*) > 100 FROM visits WHERE station_id > 'S004'") == [(True,)]
    built = before.index.isin(project.table("stations")["cell_id"][4:], level=0)
    assert (before[built].sum() > 0).all() and not (after[built] > before[built]).any(axis=None)
