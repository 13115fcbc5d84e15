"""Which polygons hold which places, and how they fall on the grid's squares."""

import numpy as np
import pandas as pd
import shapely


def shapes_of(polygons: pd.DataFrame) -> np.ndarray:
    return shapely.from_wkb(polygons["geometry"].to_numpy(object))


def inside(places: pd.DataFrame, polygons: pd.DataFrame) -> np.ndarray:
    """[2, pairs]: the position of each polygon, and of each place in it or on its edge."""
    if polygons.empty:
        return np.empty((2, 0), int)
    points = shapely.STRtree(shapely.points(places[["lon", "lat"]].to_numpy(float)))
    return points.query(shapes_of(polygons), predicate="intersects")


def is_inside(places: pd.DataFrame, polygons: pd.DataFrame) -> np.ndarray:
    return np.isin(np.arange(len(places)), inside(places, polygons)[1])


def district_of(places: pd.DataFrame, districts: pd.DataFrame) -> pd.Series:
    """The first, where they overlap."""
    district, place = inside(places, districts)
    names = pd.Series(districts["district"].to_numpy()[district], place, dtype="str")
    return names[~names.index.duplicated()].reindex(range(len(places))).set_axis(places.index)


def overlaps(shapes: np.ndarray, squares: np.ndarray) -> pd.DataFrame:
    """Each square and shape that overlap, with the piece that they share, its area and the shape's whole."""
    shapely.prepare(shapes)
    shape, square = shapely.STRtree(squares).query(shapes, predicate="intersects")
    cut, pieces = ~shapely.contains_properly(shapes[shape], squares[square]), squares[square]
    pieces[cut] = shapely.intersection(pieces[cut], shapes[shape[cut]])
    found = pd.DataFrame({"square": square, "shape": shape, "piece": pieces, "area": shapely.area(pieces)})
    # Sharing an edge is not overlapping.
    return found.assign(of=shapely.area(shapes)[shape])[found["area"] > 1e-9 * shapely.area(squares[square])]
