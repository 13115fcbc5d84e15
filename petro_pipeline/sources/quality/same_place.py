"""Whether the sources describe the same place."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import shapely

from petro_pipeline.geo.distance import nearest
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.study_file import DEMAND_SOURCES, SOURCES

PLACED = [name for name in SOURCES if name not in ("stations", *DEMAND_SOURCES)]
NEAR_M = 100_000
SAMPLE = 20_000


def _positions(path: Path, stations: pd.DataFrame) -> pd.DataFrame:
    """Points spread through a table. A polygon counts as its point nearest to each station."""
    with pq.ParquetFile(path) as file:
        if not file.metadata.num_rows:
            return pd.DataFrame({"lon": [], "lat": []})
        if "lon" not in file.schema_arrow.names:
            shapes = shapely.from_wkb(file.read(["geometry"])["geometry"].to_pylist())
            points = shapely.points(stations[["lon", "lat"]].iloc[:200])
            lines = shapely.shortest_line(shapes[shapely.STRtree(shapes).nearest(points)], points)
            return pd.DataFrame(shapely.get_coordinates(lines)[::2], columns=["lon", "lat"])
        groups = np.unique(np.linspace(0, file.num_row_groups - 1, 4).astype(int)).tolist()
        table = file.read_row_groups(groups, ["lon", "lat"])
    return table.take(np.arange(0, len(table), max(1, len(table) // SAMPLE))).to_pandas()


def _apart(section: str, path: Path, stations: pd.DataFrame) -> str | None:
    """Why a source has nothing near any station, if it has not."""
    if stations.empty or (places := _positions(path, stations)).empty:
        return None
    least = nearest(places, stations)[0].min()
    if least <= NEAR_M:
        return None
    where = (
        f"[{section}] lies around longitude {places['lon'].median():.2f}, latitude {places['lat'].median():.2f}, "
        f"and the stations around {stations['lon'].median():.2f}, {stations['lat'].median():.2f}."
    )
    if nearest(places.rename(columns={"lon": "lat", "lat": "lon"}), stations)[0].min() <= NEAR_M:
        return f"{where} Latitude and longitude are swapped in one of them: exchange lon and lat in its columns."
    return f"{where} They do not overlap, by {least / 1000:,.0f} km. Check the files and their crs."


def sources_apart(tables: dict[str, Path]) -> list[str]:
    stations = pd.read_parquet(tables["stations"], columns=["lon", "lat"])
    return [reason for section in PLACED if (reason := _apart(section, tables[section], stations))]


def refuse_if_apart(tables: dict[str, Path]) -> None:
    if reasons := sources_apart(tables):
        raise PetroError(reasons[0])
