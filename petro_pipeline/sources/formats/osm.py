"""OpenStreetMap extracts: points of interest, and the roads around them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import osmium
import pandas as pd
import pyarrow as pa
import shapely

from petro_pipeline.geo.distance import in_space
from petro_pipeline.geo.polygons import shapes_of
from petro_pipeline.sources.formats.sheet import Sheet, Unreadable, in_memory

POI_KEYS = ("amenity", "shop", "leisure", "tourism", "office", "healthcare", "craft")
UNUSED = ("no", "vacant", "disused", "closed")
# Places that matter to a driver and have another key, or a kind of their own among the shops.
SINGLED_OUT = {
    "railway": dict.fromkeys(("station", "halt"), "station"),
    "public_transport": {"station": "station"},
    "aeroway": {"terminal": "station"},
    "highway": dict.fromkeys(("services", "rest_area"), "services"),
    "shop": dict.fromkeys(("car_repair", "car_parts", "tyres"), "car_repair"),
}
NOWHERE = np.empty((0, 2))
ROAD_CLASSES = {
    **dict.fromkeys(("motorway", "trunk", "primary"), "major_road"),
    **dict.fromkeys(("secondary", "tertiary"), "middle_road"),
    **dict.fromkeys(("residential", "unclassified", "living_street"), "minor_road"),
}
ROAD_STEP_M = 50


def _processor(path: Path, keys: Sequence[str], *, areas: bool) -> Any:
    processor = osmium.FileProcessor(str(path)).with_locations()
    if areas:
        processor = processor.with_areas(osmium.filter.KeyFilter(*keys))
    return processor.with_filter(osmium.filter.KeyFilter(*keys))


def _objects(processor: Any) -> Iterator[Any]:
    try:
        yield from processor
    except RuntimeError:
        raise Unreadable("it is not a valid OpenStreetMap extract") from None


def _members(relation: Any, locations: Any) -> np.ndarray:
    points = [NOWHERE]
    for member in (member for member in relation.members if member.type == "n"):
        with suppress(KeyError):
            points.append(np.array([[(node := locations.get(member.ref)).lon, node.lat]]))
    return np.vstack(points)


def _positions(nodes: Any) -> np.ndarray:
    """An extract's edge cuts ways, whose outer nodes then have no position."""
    return np.array([(node.lon, node.lat) for node in nodes if node.location.valid()]).reshape(-1, 2)


def _charger(tags: Any) -> str:
    """Its category says so if it is no rival to a public charger for cars."""
    for_cars = tags.get("motorcar", "no" if "yes" in (tags.get("bicycle"), tags.get("scooter")) else "yes") != "no"
    if not for_cars:
        return "bicycle charging_station"
    return "private charging_station" if tags.get("access") in ("private", "no", "employees") else "charging_station"


def _category(tags: Any) -> str | None:
    if "yes" in (tags.get("disused"), tags.get("abandoned")):
        return None
    if tags.get("amenity") == "charging_station":
        return _charger(tags)
    key = next((key for key in POI_KEYS if tags.get(key, "no") not in UNUSED), None)
    singled_out = (values[tags[name]] for name, values in SINGLED_OUT.items() if tags.get(name) in values)
    return tags[key] if key == "amenity" else next(singled_out, key)


def open_osm(path: Path) -> list[Sheet]:
    found: dict[str, tuple[np.ndarray, str, str]] = {}
    processor = _processor(path, list({*POI_KEYS, *SINGLED_OUT}), areas=True)
    for item in _objects(processor):
        if not (category := _category(item.tags)):
            continue
        if item.is_area():
            if not item.from_way():
                points = np.vstack([NOWHERE, *map(_positions, item.outer_rings())])
                found[f"r{item.orig_id()}"] = points, category, item.tags.get("name", "")
        elif not item.is_relation():
            points = _positions([item] if item.is_node() else item.nodes)
            found[f"{item.type_str()}{item.id}"] = points, category, item.tags.get("name", "")
        elif item.tags.get("type") in ("multipolygon", "site"):
            # A site stands among its nodes. A multipolygon that the extract has cut stays without a position.
            points = _members(item, processor.node_location_storage)
            if len(points) or item.tags["type"] == "multipolygon":
                found.setdefault(f"r{item.id}", (points, category, item.tags.get("name", "")))
    centres = [np.unique(each, axis=0).mean(axis=0) if len(each) else (np.nan, np.nan) for each, _, _ in found.values()]
    lon, lat = np.reshape(centres, (-1, 2)).T
    columns = {
        "lon": pa.array(lon, from_pandas=True),
        "lat": pa.array(lat, from_pandas=True),
        "category": pa.array([category for _, category, _ in found.values()], pa.string()),
        "name": pa.array([f"{key} {name}" for key, (_, _, name) in found.items()], pa.string()),
    }
    return [in_memory(columns)]


def road_lines(path: Path) -> pd.DataFrame:
    rows = []
    for way in _objects(_processor(path, ["highway"], areas=False)):
        kind = ROAD_CLASSES.get(way.tags["highway"].removesuffix("_link"))
        if kind and way.is_way() and len(points := _positions(way.nodes)) > 1:
            rows.append((kind, shapely.linestrings(points).wkb))
    return pd.DataFrame(rows, columns=["kind", "geometry"])


def road_points(roads: pd.DataFrame) -> pd.DataFrame:
    """A point every 50 m of road, so that counting points measures length."""
    rows, carried = [], dict.fromkeys(ROAD_CLASSES.values(), ROAD_STEP_M / 2)
    for kind, points in zip(roads["kind"], map(shapely.get_coordinates, shapes_of(roads)), strict=True):
        steps = np.linalg.norm(np.diff(in_space({"lon": points[:, 0], "lat": points[:, 1]}), axis=0), axis=1)
        along = np.concatenate([[0], np.cumsum(steps)])
        # The remainder passes to the next way, as most ways are shorter than a few steps.
        marks = np.arange(carried[kind], along[-1], ROAD_STEP_M)
        carried[kind] = (carried[kind] - along[-1]) % ROAD_STEP_M
        lon, lat = np.interp(marks, along, points[:, 0]), np.interp(marks, along, points[:, 1])
        rows += [(kind, x, y) for x, y in zip(lon, lat, strict=True)]
    return pd.DataFrame(rows, columns=["kind", "lon", "lat"])
