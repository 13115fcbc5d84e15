"""The study's districts."""

import pandas as pd
import shapely

from petro_pipeline.geo.polygons import shapes_of
from petro_pipeline.sources.formats.names import plain
from petro_pipeline.sources.reading.intake import Intake, judge


def read_districts(intake: Intake) -> pd.DataFrame | None:
    """Polygons that share a name, whatever its case and spacing, are one district."""
    if not (source := intake.study.districts):
        return None
    reader = intake.reader("districts", source, {"geometry": "geometry"})
    rows = reader.table().to_pandas()
    rows["outcome"] = judge(rows, not_a_polygon=rows["geometry"].isna(), missing_name=rows["name"].isna())
    kept = intake.kept([reader], rows).sort_values(["name", "geometry"])
    found = [
        (parts["name"].iloc[0], shapely.union_all(shapes_of(parts)).wkb)
        for _, parts in kept.groupby(kept["name"].map(plain))
    ]
    return pd.DataFrame(found, columns=["district", "geometry"])
