"""The fitted estimate, for any design at any place."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from petro_pipeline.geo.distance import nearest
from petro_pipeline.models.contract import Model, load_model
from petro_pipeline.models.encoder.files import EncoderFiles
from petro_pipeline.runtime import disk
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.siting import storage
from petro_pipeline.siting.designs import completed, never_built
from petro_pipeline.siting.evidence import ERRORS, level_of
from petro_pipeline.siting.holdout import BLENDS, WORTH
from petro_pipeline.siting.map_models import Learned, MapParts
from petro_pipeline.siting.ranges import Ranges
from petro_pipeline.siting.reasons import reasons
from petro_pipeline.siting.station_reader import class_shares, class_worth

PLACES_AT_ONCE = 500, 5000
"""The fewest that are worth a core of their own, and the most."""
SAME_SPOT_M = 30
EVERY_STATION = 0
PARTS_FILE, RANGES_FILE = "fold-{}.safetensors", "ranges.safetensors"


def _without(sites: pd.DataFrame, fold: int) -> MapParts:
    return MapParts(sites[sites["new_sites"] != fold])


def fit_estimate(sites: pd.DataFrame, holdout: pd.DataFrame, seed: int, folder: Path, workers: Workers) -> pd.DataFrame:
    """Leaves in `folder` the parts as fitted on every station and without each fold, and the ranges."""
    folds = [EVERY_STATION, *sorted(set(sites["new_sites"]))]
    fitted = workers.map("fitting the estimate", [partial(_without(sites, fold).fit, seed) for fold in folds])
    for fold, parts in zip(folds, fitted, strict=True):
        storage.save(Learned, parts.learned, folder / PARTS_FILE.format(fold))
    hidden = sites[["station_id"]].merge(holdout[holdout["scheme"] == "cells"])
    hardware, real, ranges = completed(sites, sites), (hidden["score"] + hidden["error"]).to_numpy(), {}
    for level in ERRORS:
        scores = hidden["score" if level == "all" else f"score_{level}"].to_numpy()
        new_operator = hidden["new_operator"].to_numpy() & (level in ("operator", "all"))
        ranges[level] = Ranges.fit(hardware, scores, new_operator, real - scores, fitted[0].scale)
    storage.save(dict[str, Ranges], ranges, folder / RANGES_FILE)
    return pd.DataFrame({"hidden_fold": folds, "stations": [len(parts.stations) for parts in fitted]})


def _scores(parts: MapParts, weights: np.ndarray, places: pd.DataFrame, rated: np.ndarray) -> np.ndarray:
    return np.column_stack([rated, parts.predict(parts.view(places))]) @ weights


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
            parts = _without(self.sites, fold)
            parts.learned = storage.load(Learned, self.folder / PARTS_FILE.format(fold))
            self._parts[fold] = parts
        return self._parts[fold]

    def _model(self, fold: int) -> Model:
        if fold not in self._models:
            folder = self.holdout_folder / f"fold-{fold}" if fold else self.model_folder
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

    def _rated(self, fold: int, places: pd.DataFrame, days: pd.DataFrame, shares: np.ndarray) -> np.ndarray:
        if fold == EVERY_STATION:
            scores = pd.Series(self.parts().scale.score(self.sites["demand"].to_numpy()), self.sites["station_id"])
            return shares @ class_worth(self.records, scores, shares.shape[1])
        worth = disk.read_json(self.holdout_folder / f"fold-{fold}" / WORTH)
        return class_shares(self._model(fold), days, places, self.sites) @ worth

    def _each(
        self, label: str, work: Callable[..., np.ndarray], places: pd.DataFrame, folds: pd.Series, values: pd.Series
    ) -> pd.Series:
        """`work` is given a fold's parts and weights, some of its places, and their values."""
        blends = disk.read_json(self.holdout_folder / BLENDS)
        size = int(np.clip(len(places) // 2 + 1, *PLACES_AT_ONCE))
        blocks = [
            (fold, rows[n : n + size])
            for fold, rows in places.groupby(folds).groups.items()
            for n in range(0, len(rows), size)
        ]
        pieces = [
            partial(
                work,
                self.parts(fold),
                np.array(blends[f"fold-{fold}" if fold else "all"]),
                places.loc[rows],
                values[rows].to_numpy(),
            )
            for fold, rows in blocks
        ]
        return pd.Series(np.concatenate(self.workers.map(label, pieces)), np.concatenate([rows for _, rows in blocks]))

    def estimate(self, places: pd.DataFrame, days: pd.DataFrame, *, sites: bool) -> pd.DataFrame:
        """`places` have their surroundings and whatever is known of their design, and `days` their base features."""
        shares, found = (
            class_shares(self._model(EVERY_STATION), days, places, self.sites),
            completed(places, self.sites),
        )
        folds, rated = self._folds_of(places, sites=sites), pd.Series(0.0, places.index)
        for fold, rows in places.groupby(folds).indices.items():
            rated.iloc[rows] = self._rated(fold, places.iloc[rows], days, shares[rows])
        found = found.assign(
            never_built=never_built(found, self.sites),
            score=self._each("rating sites", _scores, places, folds, rated),
            new_operator=self.parts().is_new_operator(places),
        )
        estimates = (
            self._ranges[str(level)](rows, rows["score"].to_numpy(), rows["new_operator"].to_numpy())
            for level, rows in found.groupby(level_of(places, self.sites))
        )
        found = found.join(pd.concat(estimates)).assign(**{"class": shares.argmax(axis=1) + 1})
        return found.assign(**{f"p_class_{n}": column for n, column in enumerate(shares.T, 1)})

    def explain(self, places: pd.DataFrame, demand: pd.Series, *, sites: bool) -> pd.Series:
        return self._each("finding reasons", reasons, places, self._folds_of(places, sites=sites), demand)
