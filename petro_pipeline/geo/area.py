"""The area that a study rates, and its cells."""

from typing import Any

import numpy as np
import pandas as pd
import shapely
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from petro_pipeline.geo import METRES_PER_DEGREE
from petro_pipeline.geo.distance import in_space
from petro_pipeline.geo.grid import Grid
from petro_pipeline.geo.polygons import shapes_of
from petro_pipeline.runtime.errors import PetroError

MAX_CELLS = 2_000_000
SAME_AREA_M = 25_000


def neighbourhoods(places: pd.DataFrame) -> np.ndarray:
    """A group number for each place; groups lie more than about 25 km apart."""
    coarse, member = np.unique(np.round(in_space(places), -3), axis=0, return_inverse=True)
    tree = KDTree(coarse)
    links = tree.sparse_distance_matrix(tree, SAME_AREA_M, output_type="coo_matrix")
    return connected_components(links, directed=False)[1][member]


def area_around(places: pd.DataFrame, margin_m: float) -> Any:
    """A box around each group of places, so that a stray point adds only its own margin."""
    boxes = []
    for _, group in places.groupby(neighbourhoods(places)):
        north = max(margin_m, 1) / METRES_PER_DEGREE
        east = north / np.cos(np.radians(group["lat"].mean()))
        lon, lat = group["lon"], group["lat"]
        boxes.append(shapely.box(lon.min() - east, lat.min() - north, lon.max() + east, lat.max() + north))
    return shapely.union_all(boxes)


def _in_tiles(area: Any) -> Any:
    """Grown to whole tenths of a degree, so that its edges do not say where the stations are."""
    west, south, east, north = 10 * shapely.bounds(shapely.get_parts(area)).T
    return shapely.union_all(
        shapely.box(np.floor(west) / 10, np.floor(south) / 10, np.ceil(east) / 10, np.ceil(north) / 10)
    )


def covering(grid: Grid, area: Any) -> pd.DataFrame:
    """The rows and columns of its cells, if the grid can hold them."""
    west, _, east, _ = shapely.bounds(shapely.get_parts(area)).T
    if (east - west > 180).any() or west.min() < -180 or east.max() > 180:
        raise PetroError(
            "The area crosses the 180th meridian, which the grid cannot. Make a study of each side, with a boundary "
            "that stops at it."
        )
    square_m = area.area * METRES_PER_DEGREE**2 * np.cos(np.radians(area.centroid.y))
    if (count := square_m / grid.cell_m**2) > MAX_CELLS:
        raise PetroError(
            f"A grid of {grid.cell_m} m over {square_m / 1e6:,.0f} km² has {count:,.0f} cells, and the limit "
            f"is {MAX_CELLS:,}. Raise [grid] cell_m, or give a smaller boundary."
        )
    return grid.covering(area)


def _covering(grid: Grid, area: Any, places: pd.DataFrame) -> pd.DataFrame:
    row, col = grid.locate(places["lon"], places["lat"])
    return pd.concat([covering(grid, area), pd.DataFrame({"row": row, "col": col})])


def cells_of(
    grid: Grid, margin_m: float, boundary: pd.DataFrame, stations: pd.DataFrame, candidates: pd.DataFrame
) -> pd.DataFrame:
    """The cells that touch the area, and those of any station or candidate outside it.

    Cells that are there only for a private station's sake would show where it is, and are not to be published.
    """
    places = pd.concat([stations[["lon", "lat", "publish"]], candidates[["lon", "lat"]].assign(publish=True)])
    public, outlines = places[places["publish"]], shapes_of(boundary)
    area = shapely.union_all(outlines) if len(outlines) else area_around(places, margin_m)
    if len(public) == len(places):
        cells = _covering(grid, area, places).assign(publish=True)
    else:
        shown = area if len(outlines) else area_around(public, margin_m) if len(public) else _in_tiles(area)
        cells = pd.concat(
            [_covering(grid, shown, public).assign(publish=True), _covering(grid, area, places).assign(publish=False)]
        )
    row, col, publish = (column.to_numpy() for _, column in cells.drop_duplicates(["row", "col"]).items())
    lon, lat = grid.centres(row, col)
    return pd.DataFrame(
        {"cell_id": grid.ids(row, col), "grid_row": row, "grid_col": col, "lon": lon, "lat": lat, "publish": publish}
    )
