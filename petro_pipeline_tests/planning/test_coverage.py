import pandas as pd
import pytest
import shapely

from petro_pipeline.planning.coverage import by_district, largest_gaps
from petro_pipeline.planning.residents import find_residents
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline_tests.planning.made_up import NO_POLYGONS, places
from petro_pipeline_tests.support import COL, GRID, ROW, at

CELLS = pd.DataFrame({"grid_row": ROW, "grid_col": range(COL, COL + 10), "publish": True})


def zones(edges, **columns):
    shapes = [shapely.box(*at(west, -200), *at(east, 200)).wkb for west, east in zip(edges, edges[1:], strict=False)]
    return places(edges[:-1], geometry=shapes, feature="people", **columns)


def people_in(counts, districts, bounded):
    return find_residents(counts, CELLS, districts, GRID, bounded=bounded).groupby("district")["people"].sum().to_dict()


def test_people_stay_in_their_district_where_its_border_cuts_a_cell():
    counts = zones([-200, 1100, 4000], value=[700.0, 50], district=["West", "East"])
    assert people_in(counts, counts, True) == pytest.approx({"West": 700, "East": 50})


def test_a_district_counts_beyond_the_rated_cells_unless_a_boundary_ends_the_study():
    counts, areas = zones([-250, 9750], value=1000.0), zones([750, 7750], district=["North"])
    assert people_in(counts, areas, False) == pytest.approx({"North": 700, "Outside the districts": 100})
    assert people_in(counts, areas, True) == pytest.approx({"North": 400, "Outside the districts": 100})
    assert people_in(counts, NO_POLYGONS, False) == pytest.approx({"The whole area": 500})


def test_negative_people_are_refused():
    with pytest.raises(PetroError, match="as low as -5"):
        people_in(zones([0, 500], value=-5.0), NO_POLYGONS, True)


def test_who_is_within_reach_before_and_after_and_who_is_left_out():
    people = places([0, 900, 3000, 6000, 6800, 9000], people=[1.0, 2, 4, 8, 16, 20], district=list("WWWEEE"))
    public, plan = places([0]), places([3500], action="build")
    table = by_district(people, public, plan, zones([-100, 5000, 9500], district=list("WE")), 1000)
    assert table.values.tolist() == [["E", 44, 0, 0, 0, 0], ["W", 7, 3, 7, 1, 1]]
    gaps = largest_gaps(people, pd.concat([public, plan]), 1000)
    assert gaps["people"].tolist() == [24, 20] and gaps["nearest_m"].iloc[1] == pytest.approx(5500, rel=0.005)


def test_the_simulated_city_has_people_and_districts_where_its_study_asks_for_coverage(project):
    city = "[simulation]\nsize_km = 4\nstations = 5\nvehicles = 50"
    project.describe(more=f'{city}\n[coverage]\npopulation = "population"\nwithin_m = 500')
    project.build("residents")
    assert project.sql("SELECT count(DISTINCT district), sum(people) FROM residents") == [(9, 5000)]
