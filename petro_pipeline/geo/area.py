"""The area that a study rates, and its cells."""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import shapely
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from petro_pipeline.errors import PetroError
from petro_pipeline.geo.distance import in_space
from petro_pipeline.geo.grid import METRES_PER_DEGREE, Grid

MAX_CELLS = 500_000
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


def open_by(stations: pd.DataFrame, day: date) -> pd.DataFrame:
    """The stations that are not known to open after this day."""
    return stations[~(pd.to_datetime(stations["opened"]) > pd.Timestamp(day))].reset_index(drop=True)


def cells_of(
    grid: Grid,
    margin_m: float,
    boundary: pd.DataFrame,
    stations: pd.DataFrame,
    candidates: pd.DataFrame,
    day: date,
) -> pd.DataFrame:
    """The cells that touch the area, and those of any station or candidate outside it."""
    places = pd.concat([stations[["lon", "lat"]], candidates[["lon", "lat"]]], ignore_index=True)
    if stations.empty:
        raise PetroError("The file of [stations] has no rows.")
    outlines = shapely.from_wkb(boundary["geometry"].to_numpy(object))
    area = shapely.union_all(outlines) if len(outlines) else area_around(places, margin_m)
    square_m = area.area * METRES_PER_DEGREE**2 * np.cos(np.radians(area.centroid.y))
    if (count := square_m / grid.cell_m**2) > MAX_CELLS:
        raise PetroError(
            f"A grid of {grid.cell_m} m over {square_m / 1e6:,.0f} km² has {count:,.0f} cells, and the limit "
            f"is {MAX_CELLS:,}. Raise [grid] cell_m, or give a smaller boundary."
        )
    row, col = grid.locate(places["lon"], places["lat"])
    cells = pd.concat([grid.covering(area), pd.DataFrame({"row": row, "col": col})]).drop_duplicates()
    row, col = cells["row"].to_numpy(), cells["col"].to_numpy()
    lon, lat = grid.centres(row, col)
    cells = pd.DataFrame({"cell_id": grid.ids(row, col), "grid_row": row, "grid_col": col, "lon": lon, "lat": lat})
    return cells.assign(stations=cells["cell_id"].map(open_by(stations, day)["cell_id"].value_counts()).fillna(0))
