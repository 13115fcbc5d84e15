"""What is on the map before anything is built: POIs, the user's layers, and polygons."""

import numpy as np
import pandas as pd
import shapely

from petro_pipeline.errors import PetroError
from petro_pipeline.source_settings import Files
from petro_pipeline.sources import files
from petro_pipeline.sources.byproducts import LANDMARKS
from petro_pipeline.sources.formats import naming, open_sheets, suffix_of
from petro_pipeline.sources.intake import Intake, judge
from petro_pipeline.sources.positions import shapes_to_wgs84

CHARGING = r"(?<!device.)charg(?:ing|er|e.?point)|充电|换电|lades(?:tation|äule)"


def read_pois(intake: Intake) -> pd.DataFrame | None:
    if intake.study.pois is None:
        return None
    reader = intake.reader("pois", intake.study.pois)
    rows = reader.table().to_pandas()
    rows["category"] = rows["category"].str.lower()
    rows["outcome"] = judge(
        rows,
        bad_position=rows["lon"].isna(),
        charging_station=rows["category"].str.contains(CHARGING),
        duplicate=rows.duplicated(["lon", "lat", "category", "name"]),
    )
    landmarks = [rows.loc[rows["outcome"] == "charging_station", ["lon", "lat"]].assign(kind="charger")]
    for path in reader.paths:
        if suffix_of(path) == ".pbf":
            from petro_pipeline.sources.formats.osm import road_points

            landmarks.append(road_points(path))
    intake.save(LANDMARKS, pd.concat(landmarks).drop_duplicates().sort_values(["kind", "lon", "lat"]))
    pois = intake.kept("pois", reader.labels, rows).sort_values(["lon", "lat", "category"])
    return pois.assign(poi=np.arange(1, len(pois) + 1))


def read_layers(intake: Intake) -> pd.DataFrame | None:
    labels: list[str] = []
    judged, values = [], []
    for layer in intake.study.layers:
        features = list(layer.features)
        reader = intake.reader("layers", layer, {**dict.fromkeys(features, "number"), "geometry": "geometry"})
        table = reader.table()
        blank = np.column_stack([np.asarray(table[name].is_null()) for name in features])
        rows = table.to_pandas()
        numbers = np.isfinite(rows[features])
        for name in numbers.columns[~numbers.any() & (len(rows) > 0)]:
            raise PetroError(f"In {reader.labels[0]}, the layer's column '{layer.features[name]}' has no numbers.")
        rows["outcome"] = judge(
            rows,
            bad_position=rows["lon"].isna(),
            empty=pd.Series(blank.all(axis=1)),
            bad_value=~numbers.any(axis=1),
            duplicate=rows.duplicated(["lon", "lat", "geometry", *features]),
        )
        judged.append(rows[["line", "outcome"]].assign(file=rows["file"] + len(labels)))
        labels += reader.labels
        kept = rows[rows["outcome"] == "kept"].sort_values(["lon", "lat", *features])
        place = kept[["lon", "lat", "geometry"]].assign(item=np.arange(1, len(kept) + 1))
        values += [place.assign(feature=name, value=kept[name])[np.isfinite(kept[name])] for name in features]
    if not judged:
        return None
    intake.kept("layers", labels, pd.concat(judged, ignore_index=True))
    return pd.concat(values)


def read_polygons(intake: Intake, section: str, source: Files | None) -> pd.DataFrame | None:
    if source is None:
        return None
    paths, shapes = files.find(intake.study, section, source.path, intake.quarter), []
    for path, label in zip(paths, files.labels(paths), strict=True):
        with naming(label):
            sheets = [sheet for sheet in open_sheets(path) if source.sheet in (None, sheet.name)]
            found = [
                shape
                for sheet in sheets
                if "geometry" in sheet.header and sheet.delimiter is None
                for batch in sheet.read([sheet.header.index("geometry")])
                for shape in shapes_to_wgs84(batch.columns[0].to_pylist(), source.crs or sheet.crs)
            ]
        # A zone that is quietly dropped would let a site be recommended inside it.
        if not found or None in found:
            raise PetroError(
                f"[{section}] needs polygons, and {found.count(None) or 'all'} of the shapes in {label} are not, "
                "or lie off the globe. Remove them; if the coordinates are not longitude and latitude, set crs."
            )
        shapes += found
    return pd.DataFrame({"polygon": range(1, len(shapes) + 1), "geometry": sorted(shapely.to_wkb(shapes))})


def read_boundary(intake: Intake) -> pd.DataFrame | None:
    grid = intake.study.grid
    return read_polygons(intake, "grid", Files(path=grid.boundary, crs=grid.crs) if grid.boundary else None)


def read_exclusions(intake: Intake) -> pd.DataFrame | None:
    return read_polygons(intake, "exclusions", intake.study.exclusions)
