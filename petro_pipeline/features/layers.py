"""The value of a layer's features in a cell, or at a site."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import shapely

from petro_pipeline.geo.distance import nearest
from petro_pipeline.geo.grid import Grid
from petro_pipeline.study.source_settings import Layer


def _from_polygons(polygons: pd.DataFrame, squares: np.ndarray, rule: str) -> pd.Series:
    shapes = shapely.from_wkb(polygons["geometry"].to_numpy())
    square, shape = shapely.STRtree(shapes).query(squares, predicate="intersects")
    area = shapely.area(shapely.intersection(squares[square], shapes[shape]))
    # Sharing an edge is not overlapping.
    overlaps = area > 1e-9 * shapely.area(squares[square])
    square, shape, area = square[overlaps], shape[overlaps], area[overlaps]
    weighted = polygons["value"].to_numpy()[shape] * area
    if rule == "share":
        return pd.Series(weighted / shapely.area(shapes)[shape]).groupby(square).sum()
    return pd.Series(weighted).groupby(square).sum() / pd.Series(area).groupby(square).sum()


def layer_values(
    settings: Sequence[Layer], layers: pd.DataFrame, places: pd.DataFrame, grid: Grid, *, sites: bool
) -> pd.DataFrame:
    """A column for each feature, NaN where the layer says nothing.

    A cell takes the mean of the points inside it, and a site the nearest point within a cell's width.
    Both take the cell's sum of points that are counts, and what polygons give the cell.
    """
    values = {}
    squares = grid.squares(*grid.locate(places["lon"], places["lat"]))
    by_feature = dict(list(layers.groupby("feature")))
    for layer in settings:
        for feature in layer.features:
            items = by_feature.get(feature, layers.iloc[:0])
            points, polygons = items[items["geometry"].isna()], items[items["geometry"].notna()]
            column = pd.Series(np.nan, range(len(places)))
            if len(points) and sites and layer.points == "mean":
                metres, index = nearest(places, points)
                column[:] = np.where(metres <= grid.cell_m, points["value"].to_numpy()[index], np.nan)
            elif len(points):
                by_cell = points["value"].groupby(grid.cell_ids(points["lon"], points["lat"])).agg(layer.points)
                column[:] = places["cell_id"].map(by_cell).to_numpy(float)
            if len(polygons):
                column = column.fillna(_from_polygons(polygons, squares, layer.polygons))
            values[feature] = column.to_numpy()
    return pd.DataFrame(values, places.index)
