"""The fitted estimate, for any design at any place."""

from collections.abc import Iterator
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
from petro_pipeline.siting.designs import completed, never_built
from petro_pipeline.siting.evidence import level_of
from petro_pipeline.siting.explanation import reasons
from petro_pipeline.siting.holdout import BLENDS, WORTH
from petro_pipeline.siting.map_models import MapParts
from petro_pipeline.siting.ranges import Ranges
from petro_pipeline.siting.station_reader import class_shares, class_worth

PLACES_AT_ONCE = 5000
SAME_SPOT_M = 30
EVERY_STATION = 0


def _scores(parts: MapParts, weights: np.ndarray, places: pd.DataFrame, rated: np.ndarray) -> np.ndarray:
    return np.column_stack([rated, parts.predict(parts.view(places))]) @ weights


@dataclass
class Estimator:
    sites: pd.DataFrame
    records: pd.DataFrame
    holdout: pd.DataFrame
    holdout_folder: Path
    model_folder: Path
    encoder: EncoderFiles | None
    seed: int
    workers: Workers
    _parts: dict[int, MapParts] = field(default_factory=dict)

    def parts(self, *folds: int) -> MapParts:
        """Fitted without the first of these folds. The others are fitted at the same time."""
        if waiting := [fold for fold in folds if fold not in self._parts]:
            pieces = [partial(MapParts, self.sites[self.sites["new_sites"] != fold], self.seed) for fold in waiting]
            self._parts |= zip(waiting, self.workers.map("fitting the estimate", pieces), strict=True)
        return self._parts[folds[0]]

    @cached_property
    def model(self) -> Model:
        return load_model(self.model_folder, self.encoder)

    def folds_of(self, places: pd.DataFrame, *, sites: bool) -> pd.Series:
        """A cell that has a station, or a site on one, takes the fold that hid it: no result speaks for itself."""
        if not sites:
            return places["cell_id"].map(self.sites.groupby("cell_id")["new_sites"].first()).fillna(0).astype(int)
        metres, index = nearest(places, self.sites)
        return pd.Series(self.sites["new_sites"].to_numpy()[index] * (metres <= SAME_SPOT_M), places.index)

    def _rated(self, fold: int, places: pd.DataFrame, days: pd.DataFrame, shares: np.ndarray) -> np.ndarray:
        if fold == EVERY_STATION:
            scores = pd.Series(self.parts(fold).scores, self.sites["station_id"])
            return shares @ class_worth(self.records, scores, self.model.setup.classes)
        folder = self.holdout_folder / f"fold-{fold}"
        return class_shares(load_model(folder, self.encoder), days, places, self.sites) @ disk.read_json(folder / WORTH)

    def _each(self, label: str, work: Any, places: pd.DataFrame, found: pd.DataFrame) -> pd.Series:
        """`work` is given a fold's parts and weights, some of its places, and PETRoberta's rating of them."""
        blends = disk.read_json(self.holdout_folder / BLENDS)

        def blocks() -> Iterator[tuple[int, pd.Index]]:
            for fold, rows in found.groupby("fold").groups.items():
                yield from ((fold, rows[n : n + PLACES_AT_ONCE]) for n in range(0, len(rows), PLACES_AT_ONCE))

        pieces = [
            partial(
                work,
                self.parts(fold),
                np.array(blends[f"fold-{fold}" if fold else "all"]),
                places.loc[rows],
                found["rated"][rows].to_numpy(),
            )
            for fold, rows in blocks()
        ]
        return pd.Series(
            np.concatenate(self.workers.map(label, pieces)), np.concatenate([rows for _, rows in blocks()])
        )

    def _ranges(self, level: str) -> Ranges:
        hidden = self.sites[["station_id"]].merge(self.holdout[self.holdout["scheme"] == "cells"])
        hardware = completed(hidden[["station_id"]].merge(self.sites), self.sites)
        scores = hidden["score" if level == "all" else f"score_{level}"].to_numpy()
        new_operator = hidden["new_operator"].to_numpy() & (level in ("operator", "all"))
        return Ranges(hardware, scores, new_operator, (hidden["score"] + hidden["error"]).to_numpy() - scores)

    def estimate(self, places: pd.DataFrame, days: pd.DataFrame, *, sites: bool) -> pd.DataFrame:
        """`places` have their surroundings and whatever is known of their design, and `days` their base features."""
        shares, found = class_shares(self.model, days, places, self.sites), completed(places, self.sites)
        found = found.assign(
            fold=self.folds_of(places, sites=sites), rated=0.0, never_built=never_built(found, self.sites)
        )
        parts = self.parts(EVERY_STATION, *set(found["fold"]) - {EVERY_STATION})
        for fold, rows in found.groupby("fold").indices.items():
            found.loc[places.index[rows], "rated"] = self._rated(fold, places.iloc[rows], days, shares[rows])
        found["score"] = self._each("rating sites", _scores, places, found)
        found["new_operator"] = parts.is_new_operator(places)
        estimates = (
            self._ranges(str(level))(rows, rows["score"].to_numpy(), rows["new_operator"].to_numpy(), parts.scale)
            for level, rows in found.groupby(level_of(places, self.sites))
        )
        found = found.join(pd.concat(estimates)).assign(**{"class": shares.argmax(axis=1) + 1})
        return found.assign(**{f"p_class_{n}": column for n, column in enumerate(shares.T, 1)})

    def explain(self, places: pd.DataFrame, found: pd.DataFrame) -> pd.Series:
        """`found` are rows of their estimate."""
        return self._each("finding reasons", reasons, places, found)
