"""OpenStreetMap extracts: points of interest, and the roads around them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import osmium
import pandas as pd
import pyarrow as pa

from petro_pipeline.geo.distance import in_space
from petro_pipeline.sources.formats.sheet import Batch, Sheet, Unreadable, numbered

POI_KEYS = ("amenity", "shop", "leisure", "tourism", "office", "healthcare", "craft")
ROAD_CLASSES = {
    **dict.fromkeys(("motorway", "trunk", "primary"), "major_road"),
    **dict.fromkeys(("secondary", "tertiary"), "middle_road"),
    **dict.fromkeys(("residential", "unclassified", "living_street"), "minor_road"),
}
ROAD_STEP_M = 50


def _objects(path: Path, keys: Sequence[str], *, areas: bool) -> Iterator[Any]:
    processor = osmium.FileProcessor(str(path)).with_locations()
    if areas:
        processor = processor.with_areas(osmium.filter.KeyFilter(*keys))
    try:
        yield from processor.with_filter(osmium.filter.KeyFilter(*keys))
    except RuntimeError:
        raise Unreadable("it is not a valid OpenStreetMap extract") from None


def _positions(nodes: Any) -> np.ndarray:
    """An extract's edge cuts ways, whose outer nodes then have no position."""
    return np.array([(node.lon, node.lat) for node in nodes if node.location.valid()]).reshape(-1, 2)


def open_osm(path: Path) -> list[Sheet]:
    rows = []
    for item in _objects(path, POI_KEYS, areas=True):
        if item.is_node():
            points = _positions([item])
        elif item.is_way():
            points = _positions(item.nodes)
        elif item.is_area() and not item.from_way():
            points = np.vstack([np.empty((0, 2)), *map(_positions, item.outer_rings())])
        else:
            continue
        lon, lat = np.unique(points, axis=0).mean(axis=0) if len(points) else (np.nan, np.nan)
        category = item.tags.get("amenity") or next(key for key in POI_KEYS if key in item.tags)
        rows.append((lon, lat, category, f"{item.type_str()}{item.id}"))
    columns = [pa.array([row[n] for row in rows], pa.float64() if n < 2 else pa.string()) for n in range(4)]

    def read(take: Sequence[int]) -> Iterator[Batch]:
        return numbered([[columns[n] for n in take]])

    return [Sheet(["lon", "lat", "category", "name"], read)]


def road_points(path: Path) -> pd.DataFrame:
    """A point every 50 m of road, so that counting points measures length."""
    rows, carried = [], dict.fromkeys(ROAD_CLASSES.values(), ROAD_STEP_M / 2)
    for way in _objects(path, ["highway"], areas=False):
        kind = ROAD_CLASSES.get(way.tags["highway"].removesuffix("_link"))
        if kind and way.is_way() and len(points := _positions(way.nodes)) > 1:
            steps = np.linalg.norm(np.diff(in_space({"lon": points[:, 0], "lat": points[:, 1]}), axis=0), axis=1)
            along = np.concatenate([[0], np.cumsum(steps)])
            # The remainder passes to the next way, as most ways are shorter than a few steps.
            marks = np.arange(carried[kind], along[-1], ROAD_STEP_M)
            carried[kind] = (carried[kind] - along[-1]) % ROAD_STEP_M
            lon, lat = np.interp(marks, along, points[:, 0]), np.interp(marks, along, points[:, 1])
            rows += [(kind, x, y) for x, y in zip(lon, lat, strict=True)]
    return pd.DataFrame(rows, columns=["kind", "lon", "lat"])
