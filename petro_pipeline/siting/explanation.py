"""Why a site has its estimate, which stations resemble it, and whether any really does."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from petro_pipeline.geo.distance import in_space, nearest
from petro_pipeline.siting.map_models import MapParts, View

MOST_GROUPS = 8
REASONS = 3
FEWEST_PUBLIC_CELLS = 3
SLIGHT = 0.01
"""An effect on the score below this is not worth a mention."""


def reasons(parts: MapParts, view: View, estimates: np.ndarray, weights: np.ndarray) -> list[str]:
    """What changes the estimate most when it is set to the stations' average. `estimates` is [places, parts]."""
    group = np.array([name.partition(":")[0] for name in parts.columns])
    importance = pd.Series(parts.trees.feature_importances_[: len(group)]).groupby(group).sum()
    effects, phrases = (
        [weights[0] * estimates[:, 0]],
        [np.full(len(estimates), "PETRoberta's rating of the cell", object)],
    )
    for name in importance.nlargest(MOST_GROUPS).index:
        effects.append((estimates[:, 1:] - parts.predict(view.without(group == name))) @ weights[1:])
        level = view.numbers[:, group == name].mean(axis=1)
        words = np.select([level > 0.25, level < -0.25], ["high", "low"], "about usual").astype(object)
        phrases.append(f"{name.replace('_', ' ')} " + words)
    neutral = replace(view, nearby=np.zeros_like(view.nearby))
    effects.append((estimates[:, 1:3] - parts.predict(neutral)[:, :2]) @ weights[1:3])
    phrases.append(
        np.where(view.nearby[:, 1] > 0, "nearby stations do well", "nearby stations do poorly").astype(object)
    )
    effect, phrase = np.column_stack(effects), np.column_stack(phrases)
    strongest = np.argsort(-np.abs(effect), axis=1, kind="stable")[:, :REASONS]
    return [
        "; ".join(f"{words[n]} ({'raises' if sizes[n] > 0 else 'lowers'})" for n in order if abs(sizes[n]) > SLIGHT)
        or "nothing sets it apart"
        for words, sizes, order in zip(phrase, effect, strongest, strict=True)
    ]


def resemblance(parts: MapParts, places: pd.DataFrame, published: pd.Series) -> pd.DataFrame:
    """The three most similar stations, and `unlike` for a place that is odder than the stations are to each other."""
    shown = parts.stations["station_id"].map(published).to_numpy(bool)
    public, ours = parts.stations[shown], parts.numbers(places)
    # A patch of known ground around a private station would show where it is. So only public ones make a place
    # known; and where they are too few, nothing is asked that depends on where the stations are.
    enough = public["cell_id"].nunique() >= FEWEST_PUBLIC_CELLS
    stations, asked = public if enough else parts.stations, [enough or "chargers" not in name for name in parts.columns]
    # Measured between cells: two stations side by side say nothing about how much places vary.
    one_a_cell = stations.drop_duplicates("cell_id")
    unlike = np.zeros(len(places), bool)
    if any(asked):
        search = NearestNeighbors(n_neighbors=1).fit(parts.numbers(stations)[:, asked])
        usual = NearestNeighbors(n_neighbors=1).fit(parts.numbers(one_a_cell)[:, asked]).kneighbors()[0]
        unlike |= search.kneighbors(ours[:, asked])[0][:, 0] > np.quantile(usual, 0.98) + 1e-6
    if enough:
        spacing = NearestNeighbors(n_neighbors=1).fit(in_space(one_a_cell)).kneighbors()[0]
        unlike |= nearest(places, stations)[0] > 2 * np.quantile(spacing, 0.98)
    found = pd.DataFrame({"unlike": unlike & ~places["cell_id"].isin(public["cell_id"])}, places.index)
    if count := min(3, len(public)):
        closest = NearestNeighbors(n_neighbors=count).fit(parts.numbers(public)).kneighbors(ours, return_distance=False)
        for n, index in enumerate(closest.T, 1):
            found[f"similar_{n}"] = public["station_id"].to_numpy()[index]
            found[f"similar_{n}_demand"] = public["demand"].to_numpy()[index]
    return found
