import numpy as np
import pandas as pd
import pytest
import shapely

from petro_pipeline.features.layers import layer_values
from petro_pipeline.study.source_settings import Layer
from petro_pipeline_tests.support import GRID, at


def values(items, metres, *, sites=False, **settings):
    layers = pd.DataFrame(items, columns=["lon", "lat", "value", "geometry"]).assign(feature="people")
    places = pd.DataFrame([at(east) for east in metres], columns=["lon", "lat"])
    places["cell_id"] = GRID.cell_ids(places["lon"], places["lat"])
    return layer_values([Layer(path="", features=["people"], **settings)], layers, places, GRID, sites=sites)[
        "people"
    ].tolist()


POINTS = [(*at(-100), 10, None), (*at(200), 30, None)]
# All of the first cell and half of the second.
POLYGON = [(*at(0), 300, shapely.box(*at(-250, -250), *at(500, 250)).wkb)]


def test_a_cell_takes_the_mean_of_its_points():
    assert values(POINTS, [0, 500]) == pytest.approx([20, np.nan], nan_ok=True)


def test_a_site_takes_the_nearest_point_within_a_cells_width():
    assert values(POINTS, [0, 600, 800], sites=True) == pytest.approx([10, 30, np.nan], nan_ok=True)


def test_a_polygons_count_is_shared_by_area_and_its_rate_is_not():
    assert values(POLYGON, [0, 500, -500]) == pytest.approx([200, 100, np.nan], nan_ok=True)
    assert values(POLYGON, [0, 500], polygons="mean") == pytest.approx([300, 300])
