"""The fitted estimate, for any design at any place."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from petro_pipeline.geo.distance import nearest
from petro_pipeline.models.contract import Model, load_model
from petro_pipeline.models.encoder.files import EncoderFiles
from petro_pipeline.runtime import disk
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.siting import storage
from petro_pipeline.siting.designs import Told, completed, never_built, with_design
from petro_pipeline.siting.evidence import ERRORS, level_of
from petro_pipeline.siting.holdout import BLENDS, FOLD, PARTS_FILE, WORTH
from petro_pipeline.siting.map_models import Learned, MapParts
from petro_pipeline.siting.ranges import Ranges
from petro_pipeline.siting.reasons import reasons
from petro_pipeline.siting.schemes import hidden_by_cell
from petro_pipeline.siting.station_reader import class_shares, class_worth

PLACES_AT_ONCE = 500, 5000
"""The fewest that are worth a core of their own, and the most."""
SAME_SPOT_M = 30
EVERY_STATION = 0
RANGES_FILE = "ranges.safetensors"
EXPLAINED = "its estimate"
Fitted = dict[int, tuple[MapParts, np.ndarray]]
"""The parts and their weights, by the fold that they have not seen."""


def fit_estimate(sites: pd.DataFrame, holdout: pd.DataFrame, seed: int, folder: Path, workers: Workers) -> pd.DataFrame:
    """Leaves in `folder` the parts as fitted on every station, and the ranges."""
    (parts,) = workers.map("fitting the estimate", [partial(MapParts(sites).fit, seed)])
    storage.save(Learned, parts.learned, folder / PARTS_FILE.format(EVERY_STATION))
    hidden = sites[["station_id"]].merge(hidden_by_cell(holdout))
    hardware, real, ranges = completed(sites, sites), (hidden["score"] + hidden["error"]).to_numpy(), {}
    for level in ERRORS:
        scores = hidden["score" if level == "all" else f"score_{level}"].to_numpy()
        new_operator = hidden["new_operator"].to_numpy() & (level in ("operator", "all"))
        ranges[level] = Ranges.fit(hardware, scores, new_operator, real - scores, parts.scale)
    storage.save(dict[str, Ranges], ranges, folder / RANGES_FILE)
    return pd.DataFrame({"stations": [len(sites)]})


def _scores(parts: MapParts, weights: np.ndarray, places: pd.DataFrame, designs: Sequence[Told]) -> np.ndarray:
    """[places, designs], without PETRoberta's share. What is the place's own is worked out once."""
    first = parts.view(with_design(places, designs[0]))
    views = [first, *(parts.view(with_design(places, design), first) for design in designs[1:])]
    of_the_place = parts.learned.process.of_the_place(first)
    return np.column_stack([parts.predict(view, of_the_place) @ weights[1:] for view in views])


def _reasons(parts: MapParts, weights: np.ndarray, places: pd.DataFrame) -> np.ndarray:
    return reasons(parts, weights, places, places[EXPLAINED].to_numpy())


def _on_a_block(fitted: Fitted, *, work: Callable[..., Any], fold: int, block: pd.DataFrame, rows: np.ndarray) -> Any:
    return work(*fitted[fold], block.iloc[rows])


@dataclass
class Estimator:
    """It reads what is stored, and fits nothing."""

    sites: pd.DataFrame
    records: pd.DataFrame
    folder: Path
    holdout_folder: Path
    model_folder: Path
    encoder: EncoderFiles | None
    workers: Workers
    _parts: dict[int, MapParts] = field(default_factory=dict)
    _models: dict[int, Model] = field(default_factory=dict)

    def parts(self, fold: int = EVERY_STATION) -> MapParts:
        """Fitted without this fold."""
        if fold not in self._parts:
            parts, folder = (
                MapParts(self.sites[self.sites["new_sites"] != fold]),
                self.holdout_folder if fold else self.folder,
            )
            parts.learned = storage.load(Learned, folder / PARTS_FILE.format(fold))
            self._parts[fold] = parts
        return self._parts[fold]

    def _model(self, fold: int) -> Model:
        if fold not in self._models:
            folder = self.holdout_folder / FOLD.format(fold) if fold else self.model_folder
            self._models[fold] = load_model(folder, self.encoder)
        return self._models[fold]

    @cached_property
    def _ranges(self) -> dict[str, Ranges]:
        return storage.load(dict[str, Ranges], self.folder / RANGES_FILE)

    def _folds_of(self, places: pd.DataFrame, *, sites: bool) -> pd.Series:
        """A cell that has a station, or a site on one, takes the fold that hid it: no result speaks for itself."""
        if not sites:
            return places["cell_id"].map(self.sites.groupby("cell_id")["new_sites"].first()).fillna(0).astype(int)
        metres, index = nearest(places, self.sites)
        return pd.Series(self.sites["new_sites"].to_numpy()[index] * (metres <= SAME_SPOT_M), places.index)

    @cached_property
    def _weights(self) -> dict[int, np.ndarray]:
        blends = disk.read_json(self.holdout_folder / BLENDS)
        return {fold: np.array(blends[FOLD.format(fold) if fold else "all"]) for fold in {0, *self.sites["new_sites"]}}

    @cached_property
    def _worth(self) -> np.ndarray:
        scores = pd.Series(self.parts().scale.score(self.sites["demand"].to_numpy()), self.sites["station_id"])
        return class_worth(self.records, scores, self._model(EVERY_STATION).setup.classes)

    def _rated(self, fold: int, places: pd.DataFrame, days: pd.DataFrame) -> np.ndarray:
        worth = disk.read_json(self.holdout_folder / FOLD.format(fold) / WORTH)
        return class_shares(self._model(fold), days[days["place"].isin(places.index)], places, self.sites) @ worth

    def _each(self, label: str, work: Callable[..., np.ndarray], places: pd.DataFrame, folds: pd.Series) -> np.ndarray:
        """`work` is given a fold's parts and weights, and some of its places."""
        size, pieces, order = int(np.clip(len(places) // 2 + 1, *PLACES_AT_ONCE)), [], []
        for fold, rows in folds.groupby(folds).indices.items():
            for some in np.split(rows, range(size, len(rows), size)):
                # A slice shares the frame's memory, and most places are in long runs of one fold.
                is_dense = some[-1] - some[0] < 2 * size
                block = places.iloc[some[0] : some[-1] + 1] if is_dense else places.iloc[some]
                own = some - some[0] if is_dense else np.arange(len(some))
                pieces.append(partial(_on_a_block, work=work, fold=fold, block=block, rows=own))
                order.append(some)
        fitted = {fold: (self.parts(fold), self._weights[fold]) for fold in folds.unique()}
        return np.concatenate(self.workers.map(label, pieces, fitted))[np.concatenate(order).argsort()]

    def _with_ranges(
        self, places: pd.DataFrame, days: pd.DataFrame, folds: pd.Series, on_the_map: np.ndarray
    ) -> pd.DataFrame:
        shares, found = (
            class_shares(self._model(EVERY_STATION), days, places, self.sites),
            completed(places, self.sites),
        )
        rated = shares @ self._worth
        for fold, rows in folds.groupby(folds).indices.items():
            rated[rows] = self._weights[fold][0] * (self._rated(fold, places.iloc[rows], days) if fold else rated[rows])
        found = found.assign(
            never_built=never_built(found, self.sites),
            score=rated + on_the_map,
            new_operator=self.parts().is_new_operator(places),
        )
        estimates = (
            self._ranges[str(level)](rows, rows["score"].to_numpy(), rows["new_operator"].to_numpy())
            for level, rows in found.groupby(level_of(places, self.sites))
        )
        found = found.join(pd.concat(estimates)).assign(**{"class": shares.argmax(axis=1) + 1})
        return found.assign(**{f"p_class_{n}": column for n, column in enumerate(shares.T, 1)})

    def estimate_designs(
        self, places: pd.DataFrame, days: pd.DataFrame, designs: Sequence[Told], *, sites: bool
    ) -> Iterator[pd.DataFrame]:
        """`places` have their surroundings and whatever is known of their design, and `days` their base features."""
        folds = self._folds_of(places, sites=sites)
        scores = self._each("rating sites", partial(_scores, designs=designs), places, folds)
        for design, on_the_map in zip(designs, scores.T, strict=True):
            yield self._with_ranges(with_design(places, design), days, folds, on_the_map)

    def estimate(self, places: pd.DataFrame, days: pd.DataFrame, *, sites: bool) -> pd.DataFrame:
        return next(self.estimate_designs(places, days, [{}], sites=sites))

    def explain(self, places: pd.DataFrame, demand: pd.Series, *, sites: bool) -> pd.Series:
        told, folds = places.assign(**{EXPLAINED: demand.loc[places.index]}), self._folds_of(places, sites=sites)
        return pd.Series(self._each("finding reasons", _reasons, told, folds), places.index)
