import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from petro_pipeline.geo.area import cells_of
from petro_pipeline.geo.crs import to_wgs84
from petro_pipeline.geo.grid import Grid
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline_tests.support import at

GRID, GLOBE = Grid(500), pyproj.Geod(ellps="WGS84")
NOTHING = pd.DataFrame({"lon": [], "lat": [], "geometry": []})


def cells(places, grid=GRID, boundary=NOTHING):
    stations = pd.DataFrame(places, columns=["lon", "lat"]).assign(publish=True)
    return cells_of(grid, 2000, boundary, stations, NOTHING)


@given(st.floats(-179, 179), st.floats(-70, 70))
def test_a_point_lies_in_its_cell_which_is_square(lon, lat):
    square = GRID.squares(*GRID.locate([lon], [lat]))[0]
    west, south, east, north = square.bounds
    assert square.distance(shapely.Point(lon, lat)) < 1e-12
    assert GLOBE.inv(west, south, east, south)[2] == pytest.approx(500, rel=0.02)
    assert GLOBE.inv(west, south, west, north)[2] == pytest.approx(500, rel=0.02)


def test_points_on_edges_and_on_the_outer_edge_are_in_exactly_one_cell():
    square = GRID.squares(*GRID.locate([114.3], [30.8]))[0]
    corners = list(square.exterior.coords)[:4]
    found = cells(corners, boundary=pd.DataFrame({"geometry": [square.wkb]}))
    assert found["cell_id"].isin(GRID.cell_ids(*zip(*corners, strict=True))).sum() == 4 and found["cell_id"].is_unique


def test_a_stray_station_adds_only_its_margin_and_changes_no_id():
    near = cells([at(0), at(5000, 5000)])
    strayed = cells([at(0), at(5000, 5000), (100.0, 20.0)])
    assert set(near["cell_id"]) < set(strayed["cell_id"])
    assert len(strayed) - len(near) <= 10 * 10


def test_a_one_metre_grid_over_a_province_is_refused():
    province = pd.DataFrame({"geometry": [shapely.box(110, 29, 116, 33).wkb]})
    with pytest.raises(PetroError, match="limit is 2,000,000"):
        cells([at(0)], Grid(1), province)


@pytest.mark.parametrize(
    ("crs", "given_as", "expected"),
    [
        # The origin of this projection, by its definition.
        ("EPSG:3035", (4321000, 3210000), (10, 52)),
        (32633, (500000, 0), (15, 0)),
        # The example that Chinese conversion libraries share: 116.404, 39.915 taken as WGS-84.
        ("GCJ-02", (116.41024449916938, 39.91640428150164), (116.404, 39.915)),
        ("gcj02", (2.35, 48.85), (2.35, 48.85)),
    ],
)
def test_known_positions_convert(crs, given_as, expected):
    assert np.ravel(to_wgs84(crs)(*np.array(given_as, float)[:, None])) == pytest.approx(expected, abs=1e-7)


def test_baidus_offset_comes_off_before_the_national_one():
    baidu = np.array([116.41036949371029, 39.92133699351021])[:, None]
    national = np.array([116.404, 39.915])[:, None]
    assert np.ravel(to_wgs84("BD-09")(*baidu)) == pytest.approx(np.ravel(to_wgs84("GCJ-02")(*national)), abs=1e-7)
