"""What a reader finds the way by on the map: outlines, roads and names, from whatever the study has."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from petro_pipeline.geo.polygons import shapes_of

MOST_POINTS = 60_000
"""Of each kind of line."""
FINEST_DEGREES = 2e-5
MOST_PARTS_SHOWN = 200
"""A boundary of more polygons than this is a mosaic, of which only the outer edge is drawn."""


def _lines(shapes: np.ndarray) -> list[list[int]]:
    """Each as steps in longitude and latitude, in hundred-thousandths of a degree, and as fine as there is room for."""
    lines, tolerance = shapely.get_parts(shapes), FINEST_DEGREES
    while True:
        drawn = shapely.simplify(lines[shapely.length(lines) > 8 * tolerance], tolerance, preserve_topology=False)
        if shapely.get_num_coordinates(drawn).sum() <= MOST_POINTS:
            break
        tolerance *= 1.5
    points = (np.round(shapely.get_coordinates(line) * 1e5).astype(int) for line in drawn)
    return [np.diff(each, axis=0, prepend=0).ravel().tolist() for each in points]


def _rings(polygons: np.ndarray) -> list[list[int]]:
    rings = shapely.get_rings(parts := shapely.get_parts(polygons))
    # Merged polygons leave slivers where they did not quite meet.
    is_sliver = shapely.area(shapely.polygons(rings)) < 1e-3 * shapely.length(rings) ** 2
    return _lines(rings[~is_sliver | np.isin(rings, shapely.get_exterior_ring(parts))])


def _roads(path: Path) -> dict[str, Any]:
    roads = pd.read_parquet(path) if path.exists() else pd.DataFrame(columns=["kind", "geometry"])
    return {
        str(kind): _lines(shapely.line_merge(shapely.multilinestrings(shapes_of(ways))))
        for kind, ways in roads.groupby("kind")
    }


def lines_of(tables: dict[str, pd.DataFrame], roads: Path) -> dict[str, Any]:
    boundary, districts, exclusions = (shapes_of(tables[name]) for name in ("boundary", "districts", "exclusions"))
    edge = boundary if len(boundary) <= MOST_PARTS_SHOWN else np.array([shapely.union_all(boundary)])
    zones = np.array([shapely.union_all(exclusions)])
    return {"boundary": _rings(edge), "districts": _rings(districts), "exclusions": _rings(zones), **_roads(roads)}


def _about(row: Any) -> str:
    now, after = row.within_reach / row.population, row.within_reach_after / row.population
    said = f"Of its {row.population:,.0f} people, {now:.1%} are within reach of a public station."
    return said + f" The plan makes that {after:.1%}." * (after > now)


def names_of(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """The largest towns first, and then the districts, each with its width in degrees."""
    towns = tables["named_places"].query("kind == 'town'").sort_values("population", ascending=False, kind="stable")
    shapes = shapes_of(districts := tables["districts"])
    at, bounds = shapely.point_on_surface(shapes), shapely.bounds(shapes).reshape(-1, 4)
    districts = districts[[]].assign(
        name=districts["district"],
        kind="district",
        about=districts["district"].map(
            dict(zip(tables["coverage"]["district"], map(_about, tables["coverage"].itertuples()), strict=True))
        ),
        lon=shapely.get_x(at),
        lat=shapely.get_y(at),
        span=bounds[:, 2] - bounds[:, 0],
    )
    return pd.concat([towns[["name", "kind", "lon", "lat"]], districts]).round(5)
