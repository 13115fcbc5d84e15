"""The parts of the demand estimate that read numbers: nearby stations, trees and a Gaussian process."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from petro_pipeline.geo.distance import in_space, on_a_plane
from petro_pipeline.lake.frames import is_among
from petro_pipeline.models.scaling import fit_scaling, scaled
from petro_pipeline.siting.designs import completed, is_fast, word_columns
from petro_pipeline.siting.forest import Forest
from petro_pipeline.siting.gaussian_process import GaussianProcess
from petro_pipeline.siting.scale import DemandScale
from petro_pipeline.siting.storage import Array
from petro_pipeline.siting.terms import View

PARTS = ("petroberta", "nearby", "trees", "gaussian_process")
NEIGHBOURS = (3, 10, 30)
OF_THE_STATION = r":|^(hardware|price|youth)"
"""The process's terms that hold wherever a station stands. The other two parts learn from what they leave."""


def wide_columns(places: pd.DataFrame) -> list[str]:
    return [name for name in places.columns if ":" in name]


def folded(texts: pd.Series) -> pd.Series:
    """Without letter case or punctuation."""
    position, distinct = pd.factorize(texts.astype("str"), use_na_sentinel=False)
    plain = distinct.str.casefold().str.replace(r"[\s!-/:-@\[-`{-~]+", " ", regex=True).str.strip()
    return pd.Series(plain.take(position), texts.index)


def _with_round_ends(stations: pd.DataFrame) -> np.ndarray:
    """Ranges end at the highest and the lowest demand. If that is a private station's, they end at a round figure."""
    demand = stations["demand"].to_numpy(float, copy=True)
    for end, outwards in ((demand.argmax(), np.ceil), (demand.argmin(), np.floor)):
        if not stations["publish"].iloc[end]:
            demand[end] = outwards(demand[end] / (step := 10 ** np.floor(np.log10(demand[end])))) * step
    return demand


@dataclass(frozen=True)
class Learned:
    """All that the parts have from the stations' demand."""

    scale: DemandScale
    process: GaussianProcess
    offset: float
    rest: Array
    """Each station's score, less the offset and what its own terms explain."""
    forest: Forest


class MapParts:
    """To be given what was `learned` from the same stations, or else to be fitted."""

    learned: Learned

    def __init__(self, stations: pd.DataFrame) -> None:
        figures = [name for name in word_columns(stations)[1:] if pd.api.types.is_numeric_dtype(stations[name])]
        self.stations, self.columns = stations, [*wide_columns(stations), *figures]
        self.texts = ["operator", *(name for name in word_columns(stations) if name not in figures)]
        self.scaling, self.price_scaling = fit_scaling(stations[self.columns]), fit_scaling(stations[["price"]])
        self.centre, self.tree = in_space(stations).mean(axis=0), KDTree(in_space(stations))
        hardware = self._hardware(stations)
        self.usual_hardware, self.varies = hardware.mean().to_numpy(), (hardware.nunique() > 1).to_numpy()

    def fit(self, seed: int) -> MapParts:
        view, demand = self._view(self.stations, np.empty(0)), _with_round_ends(self.stations)
        scores = (scale := DemandScale.fit(demand)).score(demand)
        process = GaussianProcess.fit(view, scores)
        own = process.effects(view, learned_from=True).filter(regex=OF_THE_STATION).sum(axis=1).to_numpy()
        rest = scores - own - (offset := float(np.mean(scores - own)))
        inputs = self._tree_inputs(replace(view, nearby=self._nearby(self.stations, rest)))
        self.learned = Learned(scale, process, offset, rest, Forest.fit(inputs, rest, seed))
        return self

    @property
    def scale(self) -> DemandScale:
        return self.learned.scale

    def numbers(self, places: pd.DataFrame) -> np.ndarray:
        given = places.reindex(columns=self.columns)
        texts = given.select_dtypes(exclude="number")
        return scaled(given.assign(**{name: pd.to_numeric(texts[name], "coerce") for name in texts}), self.scaling)

    def _hardware(self, places: pd.DataFrame) -> pd.DataFrame:
        whole = completed(places, self.stations)
        # Without ports, fast stations have no count of fast ones, and `is_fast` says all that is known.
        whole["dc_ports"] = whole["dc_ports"].where(whole["ports"].notna() | (self.stations["dc_ports"] > 0).any())
        sizes = [np.log(whole["ports"]), np.log(whole["power_kw"]), np.log1p(whole["dc_ports"])]
        return pd.concat([*sizes, whole["dc_ports"] / whole["ports"], is_fast(whole)], axis=1).astype(float)

    def _nearby(self, places: pd.DataFrame, rest: np.ndarray) -> np.ndarray:
        """[places, 3]: how the nearest stations in other cells do for their design, nearer ones weighing more."""
        station_cell, cells = pd.factorize(self.stations["cell_id"])
        count = min(len(self.stations), max(NEIGHBOURS) + int(np.bincount(station_cell).max()))
        metres, index = self.tree.query(in_space(places), list(range(1, count + 1)))
        other = station_cell[index] != cells.get_indexer(places["cell_id"])[:, None]
        turn, near, rest = other.cumsum(axis=1), other / (1 + metres / 2000), rest[index]
        weights = (near * (turn <= neighbours) for neighbours in NEIGHBOURS)
        # As if one more station, of average demand, stood at a middling distance.
        return np.column_stack([(weight * rest).sum(axis=1) / (weight.sum(axis=1) + 0.5) for weight in weights])

    def _station(self, places: pd.DataFrame) -> dict[str, Any]:
        hardware = np.where(self.varies, self._hardware(places).to_numpy() - self.usual_hardware, 0)
        return {
            "hardware": hardware,
            "fast": hardware[:, -1:] + self.usual_hardware[-1] * self.varies[-1],
            "price": scaled(places.reindex(columns=["price"]), self.price_scaling),
            "youth": places.reindex(columns=["youth"]).fillna(0).to_numpy(float),
            "texts": places.reindex(columns=self.texts).apply(folded),
        }

    def _view(self, places: pd.DataFrame, nearby: np.ndarray) -> View:
        return View(on_a_plane(places, self.centre), self.numbers(places), nearby=nearby, **self._station(places))

    def view(self, places: pd.DataFrame, same_places: View | None = None) -> View:
        """`same_places` may differ in their design and their texts alone."""
        if same_places:
            return replace(same_places, **self._station(places))
        return self._view(places, self._nearby(places, self.learned.rest))

    def _tree_inputs(self, view: View) -> np.ndarray:
        return np.column_stack([view.numbers, view.nearby, view.at, view.hardware[:, self.varies]]).astype(np.float32)

    def is_new_operator(self, places: pd.DataFrame) -> np.ndarray:
        theirs, known = folded(places.reindex(columns=["operator"])["operator"]), folded(self.stations["operator"])
        return (theirs.notna() & ~is_among(theirs, known)).to_numpy() & known.notna().any()

    def by_trees(self, view: View) -> np.ndarray:
        return self.learned.forest.predict(self._tree_inputs(view))

    def predict(self, view: View, of_the_place: dict[str, np.ndarray] | None = None) -> np.ndarray:
        """[places, 3], in the order of PARTS after the first."""
        effects = (process := self.learned.process).effects(view, of_the_place)
        own = effects.filter(regex=OF_THE_STATION).sum(axis=1).to_numpy() + self.learned.offset
        return np.column_stack(
            [own + view.nearby[:, 1], own + self.by_trees(view), process.level + effects.sum(axis=1)]
        )
