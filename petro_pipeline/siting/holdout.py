"""The whole estimating procedure, tried on stations whose cells no step of it has seen.

For each hidden fold, the blend's weights come from hiding each of the other folds in turn as well.
Hiding folds a and b serves both of them, so five folds take 15 sets of models and not 25.
"""

import shutil
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from petro_pipeline.labels.classes import fit_classes
from petro_pipeline.models.contract import Setup
from petro_pipeline.models.training.fitting import Fit, run_fits
from petro_pipeline.runtime import disk
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.siting.blend import Blend, error_range
from petro_pipeline.siting.map_models import PARTS, MapParts
from petro_pipeline.siting.scale import DemandScale
from petro_pipeline.study.settings import Labels

SCHEMES = {"cells": "new_sites", "districts": "district"}
WORTH = "worth.json"
"""Beside a fold's PETRoberta: the score that each of its classes stands for."""
BLENDS = "blends.json"


@dataclass(frozen=True)
class Evidence:
    sites: pd.DataFrame
    records: pd.DataFrame
    station_records: pd.DataFrame
    """The station features of the same records, row for row."""

    @classmethod
    def of(cls, sites: pd.DataFrame, records: pd.DataFrame, station_days: pd.DataFrame) -> "Evidence":
        return cls(sites, records, records[["station_id", "day"]].merge(station_days, how="left"))


def class_worth(records: pd.DataFrame, station_scores: pd.Series, classes: int) -> np.ndarray:
    """The mean score of the stations whose days are in each class."""
    scores = records["station_id"].map(station_scores)
    return scores.groupby(records["class"]).mean().reindex(range(1, classes + 1)).fillna(0).to_numpy()


def _relabelled(evidence: Evidence, seen: pd.Series, labels: Labels, setup: Setup) -> pd.DataFrame:
    """The seen stations' records, in classes found without the hidden ones."""
    rows = evidence.records["compared"] & evidence.records["station_id"].isin(seen)
    measured = evidence.station_records[rows].reset_index(drop=True)
    try:
        classes = fit_classes(measured, labels, setup.classes, setup.seed).assign(measured)
    except PetroError:
        # Too few different records are left to make the classes, so there is nothing to learn.
        classes = np.ones(len(measured), int)
    return evidence.records[rows].assign(**{"class": classes})


def _map_estimates(seen: pd.DataFrame, hidden: pd.DataFrame, seed: int) -> tuple[np.ndarray, DemandScale]:
    parts = MapParts(seen, seed)
    return parts.predict(parts.view(hidden)), parts.scale


def _estimate_scheme(
    evidence: Evidence,
    scheme: str,
    setup: Setup,
    labels: Labels,
    folder: Path,
    checkpoints: Path,
    workers: Workers,
) -> pd.DataFrame:
    sites, fold = evidence.sites, evidence.sites[SCHEMES[scheme]]
    folds = sorted(set(fold))
    hidings = [*combinations(folds, 1), *combinations(folds, 2)]
    masks = {hiding: fold.isin(hiding) for hiding in hidings}
    pieces = [partial(_map_estimates, sites[~mask], sites[mask], setup.seed) for mask in masks.values()]
    on_map = workers.map(f"hiding {scheme}: map models", pieces)

    compared = evidence.records[evidence.records["compared"]]
    fits = []
    for hiding, mask in masks.items():
        rows = _relabelled(evidence, sites["station_id"][~mask], labels, setup)
        test = compared[compared["station_id"].isin(sites["station_id"][mask])]
        keep = scheme == "cells" and len(hiding) == 1
        fits.append(Fit("-".join(map(str, [scheme, *hiding])), setup, rows, test, True, keep))
    estimates, scales = {}, {}
    for hiding, fit, fitted, (mapped, scale) in zip(
        hidings,
        fits,
        run_fits(f"hiding {scheme}: PETRoberta", fits, checkpoints, workers),
        on_map,
        strict=True,
    ):
        seen, hidden = sites[~masks[hiding]], sites[masks[hiding]]
        worth = class_worth(fit.rows, pd.Series(scale.score(seen), seen["station_id"]), setup.classes)
        rated = pd.Series(fitted.probabilities @ worth).groupby(fit.test["station_id"].to_numpy()).mean()
        values = np.column_stack([hidden["station_id"].map(rated), mapped])
        estimates[hiding] = pd.DataFrame(values, hidden.index, PARTS).assign(real=scale.score(hidden))
        scales[hiding] = scale
        if fit.keep:
            shutil.copytree(fitted.model, folder / f"fold-{hiding[0]}")
            disk.write_json(folder / f"fold-{hiding[0]}" / WORTH, worth.tolist())

    results, blends = [], {}
    for own in folds:
        pairs = [estimates[pair] for pair in hidings if len(pair) == 2 and own in pair]
        inner = pd.concat([rows[fold[rows.index] != own] for rows in pairs])
        outer, hidden, scale = estimates[own,], sites[fold == own], scales[own,]
        result = hidden[["station_id", "cell_id"]].assign(scheme=scheme, fold=own, actual=hidden["demand"])
        for part in PARTS:
            others = [name for name in PARTS if name != part]
            result[f"part_{part}"] = outer[part]
            result[f"without_{part}"] = Blend.fit(inner[others].to_numpy(), inner["real"])(outer[others].to_numpy())
        blend = Blend.fit(inner[list(PARTS)].to_numpy(), inner["real"])
        blends[f"fold-{own}"], score = blend.weights.tolist(), blend(outer[list(PARTS)].to_numpy())
        low, high = error_range(inner["real"] - blend(inner[list(PARTS)].to_numpy()))
        result = result.assign(score=score, error=outer["real"] - score, size_factor=scale.size_factor(hidden))
        ends = {"demand": 0, "demand_low": low, "demand_high": high}
        results.append(result.assign(**{name: scale.demand(score + shift, hidden) for name, shift in ends.items()}))
    if scheme == "cells":
        once = pd.concat([estimates[own,] for own in folds])
        blends["all"] = Blend.fit(once[list(PARTS)].to_numpy(), once["real"]).weights.tolist()
        disk.write_json(folder / BLENDS, blends)
    return pd.concat(results)


def hold_out(
    evidence: Evidence, setup: Setup, labels: Labels, folder: Path, checkpoints: Path, workers: Workers
) -> pd.DataFrame:
    """Also leaves in `folder` each fold's PETRoberta, and the blends' weights."""
    return pd.concat(
        _estimate_scheme(evidence, scheme, setup, labels, folder, checkpoints, workers) for scheme in SCHEMES
    )
