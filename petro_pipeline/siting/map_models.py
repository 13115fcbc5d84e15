"""The parts of the demand estimate that work on the map: nearby stations, trees and a Gaussian process."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from sklearn.ensemble import ExtraTreesRegressor

from petro_pipeline.geo.distance import in_space
from petro_pipeline.models.scaling import fit_scaling, scaled
from petro_pipeline.siting.gaussian_process import GaussianProcess
from petro_pipeline.siting.scale import DemandScale

PARTS = ("petroberta", "nearby", "trees", "gaussian_process")
NEIGHBOURS = (3, 10, 30)


def wide_columns(places: pd.DataFrame) -> list[str]:
    return [name for name in places.columns if ":" in name]


@dataclass(frozen=True)
class View:
    """Places as the parts see them."""

    at: np.ndarray
    numbers: np.ndarray
    nearby: np.ndarray

    def without(self, columns: np.ndarray) -> "View":
        """The same places, were these features at the training stations' average."""
        return replace(self, numbers=np.where(columns, 0, self.numbers))


class MapParts:
    """Fitted on some stations, and asked only about places outside those stations' cells."""

    def __init__(self, stations: pd.DataFrame, seed: int) -> None:
        self.stations, self.columns = stations, wide_columns(stations)
        self.scaling = fit_scaling(stations[self.columns])
        self.scale = DemandScale.fit(stations, self.numbers(stations))
        self.scores = self.scale.score(stations)
        self.centre = in_space(stations).mean(axis=0)
        view = self.view(stations)
        leaf = int(np.clip(len(stations) // 60, 3, 8))
        self.trees = ExtraTreesRegressor(200, min_samples_leaf=leaf, max_features=0.33, random_state=seed)
        self.trees.fit(self._tree_inputs(view), self.scores)
        self.process = GaussianProcess().fit(view.at, view.numbers, self.scores)

    def numbers(self, places: pd.DataFrame) -> np.ndarray:
        return scaled(places[self.columns], self.scaling)

    def _nearby(self, places: pd.DataFrame) -> np.ndarray:
        """[places, 3]: the mean score of the nearest training stations in other cells, nearer ones weighing more."""
        cell = pd.factorize(np.concatenate([self.stations["cell_id"], places["cell_id"]]))[0]
        station_cell, place_cell = cell[: len(self.stations)], cell[len(self.stations) :]
        count = min(len(self.stations), max(NEIGHBOURS) + np.bincount(station_cell).max())
        metres, index = KDTree(in_space(self.stations)).query(in_space(places), list(range(1, count + 1)))
        other = station_cell[index] != place_cell[:, None]
        means = []
        for neighbours in NEIGHBOURS:
            weight = other * (other.cumsum(axis=1) <= neighbours) / (1 + metres / 2000)
            # As if one more station, of average demand, stood at a middling distance.
            means.append((weight * self.scores[index]).sum(axis=1) / (weight.sum(axis=1) + 0.5))
        return np.column_stack(means)

    def view(self, places: pd.DataFrame) -> View:
        return View(in_space(places) - self.centre, self.numbers(places), self._nearby(places))

    def _tree_inputs(self, view: View) -> np.ndarray:
        return np.column_stack([view.numbers, view.nearby, view.at])

    def predict(self, view: View) -> np.ndarray:
        """[places, 3], in the order of PARTS after the first."""
        trees = self.trees.predict(self._tree_inputs(view))
        return np.column_stack([view.nearby[:, 1], trees, self.process.predict(view.at, view.numbers)])
