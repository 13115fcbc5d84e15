"""Rates cells and candidates."""

import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from threadpoolctl import threadpool_limits

from petro_pipeline.models.contract import Model, Setup, load_model
from petro_pipeline.models.encoder.files import EncoderFiles
from petro_pipeline.models.training.fitting import Fit, run_fits
from petro_pipeline.runtime import disk
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.siting.blend import error_range
from petro_pipeline.siting.explanation import reasons, resemblance
from petro_pipeline.siting.holdout import BLENDS, WORTH, class_worth
from petro_pipeline.siting.map_models import MapParts
from petro_pipeline.siting.surroundings import Region, base_days, surroundings

PLACES_AT_ONCE = 3000


@dataclass(frozen=True)
class Learned:
    """What the earlier steps learned."""

    sites: pd.DataFrame
    records: pd.DataFrame
    holdout: pd.DataFrame
    holdout_folder: Path
    model_folder: Path
    encoder: EncoderFiles | None


def fit_on_all(setup: Setup, records: pd.DataFrame, folder: Path, checkpoints: Path, workers: Workers) -> pd.DataFrame:
    """Train the model that classes every place, and save it in `folder`. Held-out cells choose its epochs."""
    fit = Fit("all", setup, records, records.iloc[:0], by_cell=True, keep=True, refit=True)
    (fitted,) = run_fits("rating model", [fit], checkpoints, workers)
    shutil.copytree(fitted.model, folder, dirs_exist_ok=True)
    return pd.DataFrame([{"model": setup.name, **fitted.facts}])


def _probabilities(model: Model, days: pd.DataFrame, places: pd.Index) -> np.ndarray:
    """The mean over each place's days."""
    days = days[days["place"].isin(places)]
    return pd.DataFrame(model.predict_proba(days)).groupby(days["place"].to_numpy()).mean().loc[places].to_numpy()


def _explained(parts: MapParts, places: pd.DataFrame, rated: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    view = parts.view(places)
    estimates = np.column_stack([rated, parts.predict(view)])
    return pd.DataFrame(
        {"score": estimates @ weights, "reasons": reasons(parts, view, estimates, weights)}, places.index
    )


def _without_fold(
    seen: pd.DataFrame, seed: int, places: pd.DataFrame, rated: np.ndarray, weights: np.ndarray
) -> pd.DataFrame:
    return _explained(MapParts(seen, seed), places, rated, weights)


def _estimates(
    learned: Learned,
    places: pd.DataFrame,
    days: pd.DataFrame,
    published: pd.Series,
    seed: int,
    workers: Workers,
) -> pd.DataFrame:
    sites, blends = learned.sites, disk.read_json(learned.holdout_folder / BLENDS)
    model = load_model(learned.model_folder, learned.encoder)
    # On one thread, as the workers' pieces are, so that the last digits are the same wherever those run.
    with threadpool_limits(1, "blas"):
        parts = MapParts(sites, seed)
    probabilities = _probabilities(model, days, places.index)
    worth = class_worth(learned.records, pd.Series(parts.scores, sites["station_id"]), model.setup.classes)
    # A cell that has a station is estimated by the models of the fold that hid it, so that its own
    # results never speak for it.
    fold = places["cell_id"].map(sites.groupby("cell_id")["new_sites"].first())
    unbuilt = np.flatnonzero(fold.isna())
    blocks = [unbuilt[start : start + PLACES_AT_ONCE] for start in range(0, len(unbuilt), PLACES_AT_ONCE)]
    weights = np.array(blends["all"])
    pieces = [partial(_explained, parts, places.iloc[rows], probabilities[rows] @ worth, weights) for rows in blocks]
    for number, built in places.groupby(fold):
        folder = learned.holdout_folder / (name := f"fold-{int(number)}")
        rated = _probabilities(load_model(folder, learned.encoder), days, built.index) @ disk.read_json(folder / WORTH)
        pieces.append(
            partial(_without_fold, sites[sites["new_sites"] != number], seed, built, rated, np.array(blends[name]))
        )
    found = pd.concat(workers.map("rating sites", pieces)).loc[places.index]

    low, high = error_range(learned.holdout.loc[learned.holdout["scheme"] == "cells", "error"])
    for name, shift in {"demand": 0, "demand_low": low, "demand_high": high}.items():
        found[name] = parts.scale.demand(found["score"].to_numpy() + shift, places)
    found["class"] = probabilities.argmax(axis=1) + 1
    found[[f"p_class_{n + 1}" for n in range(model.setup.classes)]] = probabilities
    return found.join(resemblance(parts, places, published))


def rate(
    region: Region,
    learned: Learned,
    places: pd.DataFrame,
    exclusions: pd.DataFrame,
    workers: Workers,
    *,
    sites: bool,
) -> pd.DataFrame:
    """`places` are candidates (`sites`) or cells. One with no base feature is listed and not rated."""
    places = places.reset_index(drop=True)
    days = base_days(region, places, sites=sites)
    days = days.dropna(subset=days.columns.drop(["place", "cell_id", "day"]), how="all")
    known = places.loc[np.unique(days["place"])]
    result = places.assign(evidence="no_data")
    if len(known):
        known = known.join(surroundings(region, known, sites=sites))
        published = region.stations.set_index("station_id")["publish"]
        found = _estimates(learned, known, days, published, region.study.seed, workers)
        order = found.sort_values(["demand", "score"], ascending=False, kind="stable").index
        result = result.join(
            found.drop(columns=["score", "unlike"]).assign(rank=pd.Series(range(1, len(order) + 1), order))
        )
        result.loc[found.index, "evidence"] = np.where(found["unlike"], "unlike", "ok")
    # A cell is excluded when its centre is, as that is the point which a portfolio would propose.
    zones = shapely.STRtree(shapely.from_wkb(exclusions["geometry"].to_numpy()))
    inside = zones.query(shapely.points(places[["lon", "lat"]].to_numpy()), predicate="intersects")[0]
    return result.assign(excluded=np.isin(places.index, inside))
