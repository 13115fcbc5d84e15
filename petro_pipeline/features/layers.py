"""The value of a layer's features in a cell, or at a site."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import shapely

from petro_pipeline.geo.distance import nearest
from petro_pipeline.geo.grid import Grid
from petro_pipeline.geo.polygons import overlaps
from petro_pipeline.study.source_settings import Layer


def _from_polygons(pieces: pd.DataFrame, values: pd.Series, rule: str) -> pd.Series:
    """`values` are by shape."""
    rows = pieces.assign(weighted=pieces["shape"].map(values) * pieces["area"]).dropna(subset="weighted")
    if rule == "share":
        return (rows["weighted"] / rows["of"]).groupby(rows["square"]).sum()
    return rows.groupby("square")["weighted"].sum() / rows.groupby("square")["area"].sum()


def layer_values(
    settings: Sequence[Layer], layers: pd.DataFrame, places: pd.DataFrame, grid: Grid, *, sites: bool
) -> pd.DataFrame:
    """A column for each feature, NaN where the layer says nothing.

    A cell takes the mean of the points inside it, and a site the nearest point within a cell's width.
    Both take the cell's sum of points that are counts, and what polygons give the cell.
    """
    values = {}
    layers = layers[layers["feature"].isin([feature for layer in settings for feature in layer.features])]
    # Layers often share their polygons, which are then cut into squares only once.
    shape, shapes = pd.factorize(layers["geometry"])
    by_feature = dict(list(layers.assign(shape=shape).groupby("feature")))
    if len(shapes):
        squares = grid.squares(*grid.locate(places["lon"], places["lat"]))
        pieces = overlaps(shapely.from_wkb(shapes.to_numpy()), squares)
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
                given = polygons.groupby("shape")["value"].agg("sum" if layer.polygons == "share" else "mean")
                column = column.fillna(_from_polygons(pieces, given, layer.polygons))
            values[feature] = column.to_numpy()
    return pd.DataFrame(values, places.index)
