"""All that is known of a study's area, apart from how its stations perform."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from petro_pipeline.features.base_features import base_features
from petro_pipeline.geo.distance import SAME_SITE_M, in_space, nearest
from petro_pipeline.geo.grid import Grid
from petro_pipeline.lake.database import connect, run_script
from petro_pipeline.lake.side_files import LANDMARKS
from petro_pipeline.lake.version import Version
from petro_pipeline.runtime import disk
from petro_pipeline.study.source_settings import Layer, prompt_features
from petro_pipeline.study.study_file import Study

REGION = ("rated_days", "pois", "layers", "stations", "open_stations")
TRAFFIC = {"traffic_volume": "traffic", "low_battery_vehicles": "low-battery vehicles"}
FEWEST_VEHICLES = 3
"""A cell that never has this many in a day is taken to have none, so no output can show one vehicle's way."""
RATED_DAYS = 14
CELL_MEANS, RULES = "cell_means.parquet", "rules.json"
LAYER_RULES = {"features", "points", "polygons", "prompts"}


def choose_days(study: Study, cells: Path, cell_days: Path, folder: Path, scratch: Path) -> pd.DataFrame:
    """Also leaves in `folder` each cell's mean traffic, and the settings by which a place's features are found."""
    traced = not set(TRAFFIC) & set(prompt_features(study.layers))
    with connect(scratch, {"cells": cells, "cell_days": cell_days}, threads=1) as database:
        script = Path(__file__).with_name("rated_days.sql")
        run_script(database, script, fewest=FEWEST_VEHICLES, days=RATED_DAYS, traced=traced)
        means, days = (
            database.sql(f"FROM {name} ORDER BY ALL").to_arrow_table().to_pandas()
            for name in ("cell_means", "rated_days")
        )
    means.to_parquet(folder / CELL_MEANS)
    layers = [layer.model_dump(include=LAYER_RULES) | {"features": list(layer.features)} for layer in study.layers]
    rules = {"cell_m": study.grid.cell_m, "layers": layers, "base_features": base_features(cell_days, scratch)}
    disk.write_json(folder / RULES, rules)
    return days


@dataclass(frozen=True)
class Region:
    grid: Grid
    layer_settings: list[Layer]
    cell_means: pd.DataFrame
    cell_days: pd.DataFrame
    """The base features on a fortnight's worth of days, spread over the quarter."""
    pois: pd.DataFrame
    landmarks: pd.DataFrame
    layers: pd.DataFrame
    stations: pd.DataFrame
    """Those that are open."""
    _trees: dict[str, KDTree] = field(default_factory=dict)

    @classmethod
    def read(cls, tables: dict[str, Version]) -> Region:
        days, pois, layers, listed, opened = (tables[name].frame() for name in REGION)
        rules, marked = disk.read_json(tables["rated_days"].folder / RULES), tables["pois"].folder / LANDMARKS
        settings = [
            Layer(path=[], **each | {"features": {name: name for name in each["features"]}}) for each in rules["layers"]
        ]
        landmarks = pd.read_parquet(marked) if marked.exists() else pd.DataFrame(columns=["kind", "lon", "lat"])
        # A map shows the study's own stations too, and also those that had yet to open.
        own = (landmarks["kind"] == "charger") & (nearest(landmarks, listed)[0] <= SAME_SITE_M)
        means, days = tables["rated_days"].frame(CELL_MEANS), days[["cell_id", *rules["base_features"]]]
        return cls(Grid(rules["cell_m"]), settings, means, days, pois, landmarks[~own], layers, opened)

    @cached_property
    def area(self) -> pd.DataFrame:
        """The cells that are rated."""
        return self.cell_means.loc[self.cell_means["publish"], ["cell_id", "lon", "lat"]]

    @cached_property
    def _ids(self) -> pd.Index:
        return pd.Index(self.area["cell_id"], dtype=object)

    def covers(self, cell_ids: ArrayLike) -> np.ndarray:
        return self._ids.get_indexer(np.asarray(cell_ids, object)) >= 0

    def tree(self, name: str, points: pd.DataFrame) -> KDTree:
        """Of some of the region's points, which are indexed only the first time that they are named."""
        if name not in self._trees:
            self._trees[name] = KDTree(in_space(points), balanced_tree=False)
        return self._trees[name]
