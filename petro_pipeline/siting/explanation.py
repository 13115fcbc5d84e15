"""Why a site has its estimate, which stations resemble it, and whether any really does."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from petro_pipeline.geo.distance import in_space, nearest
from petro_pipeline.siting.designs import HARDWARE, completed, is_fast
from petro_pipeline.siting.map_models import MapParts, wide_columns
from petro_pipeline.siting.terms import View
from petro_pipeline.study.source_settings import ATTRIBUTE

MOST_GROUPS = 8
REASONS = 3
FEWEST_PUBLIC_CELLS = 3
SLIGHT = 0.01
"""An effect on the score below this is not worth a mention."""


def _of_the_station(parts: MapParts, places: pd.DataFrame) -> dict[str, list[str]]:
    """The facts of their own that some of the places give."""
    groups = {"its hardware": HARDWARE, "its operator": ["operator"], "its price": ["price"]}
    groups |= {f"its {name.removeprefix(ATTRIBUTE).replace('_', ' ')}": [name] for name in parts.texts[1:]}
    return {said: names for said, names in groups.items() if places.reindex(columns=names).notna().any(axis=None)}


def reasons(parts: MapParts, weights: np.ndarray, places: pd.DataFrame, rated: np.ndarray) -> np.ndarray:
    """What changes the estimate most when it is set to the stations' average. `rated` is PETRoberta's score."""
    view, effects, phrases = parts.view(places), [weights[0] * rated], []
    estimates = parts.predict(view)

    def weigh(changed: View, words: Any) -> None:
        effects.append((estimates - parts.predict(changed)) @ weights[1:])
        phrases.append(np.broadcast_to(np.asarray(words, object), len(places)))

    phrases.append(np.full(len(places), "PETRoberta's rating", object))
    group = np.array([name.partition(":")[0] for name in parts.columns])
    importance = pd.Series(sum(tree.feature_importances_[: len(group)] for tree in parts.trees)).groupby(group).sum()
    for name in importance.nlargest(MOST_GROUPS).index:
        level = view.numbers[:, group == name].mean(axis=1)
        words = np.select([level > 0.25, level < -0.25], ["high", "low"], "about usual").astype(object)
        weigh(view.without(group == name), f"{name.removeprefix(ATTRIBUTE).replace('_', ' ')} " + words)
    doing = np.where(view.nearby[:, 1] > 0, "nearby stations do well", "nearby stations do poorly")
    weigh(replace(view, nearby=np.zeros_like(view.nearby)), doing)
    for fact, names in _of_the_station(parts, places).items():
        weigh(parts.view(places.drop(columns=names, errors="ignore"), view), fact)
    effect, phrase = np.column_stack(effects), np.column_stack(phrases)
    strongest = np.argsort(-np.abs(effect), axis=1, kind="stable")[:, :REASONS]
    said = [
        "; ".join(f"{words[n]} ({'raises' if sizes[n] > 0 else 'lowers'})" for n in order if abs(sizes[n]) > SLIGHT)
        or "nothing sets it apart"
        for words, sizes, order in zip(phrase, effect, strongest, strict=True)
    ]
    return np.array(said, object) + np.where(parts.is_new_operator(places), "; its operator is new to the network", "")


def _likeness(parts: MapParts, places: pd.DataFrame) -> np.ndarray:
    """The surroundings, and the hardware with as much weight as all of them."""
    hardware, numbers = completed(places, parts.stations), parts.numbers(places)
    known = parts.stations[["ports", "power_kw"]].notna().any().to_numpy()
    sizes = np.log(hardware[["ports", "power_kw"]].to_numpy()[:, known])
    return np.column_stack([numbers / np.sqrt(numbers.shape[1]), sizes, 2.0 * is_fast(hardware)])


def resemblance(parts: MapParts, places: pd.DataFrame) -> pd.DataFrame:
    """The three most similar stations, and `unlike` for a place that is odder than the stations are to each other."""
    public, ours = parts.stations.query("publish"), parts.numbers(places)
    # A patch of known ground around a private station would show where it is. So only public ones make a place
    # known; and where they are too few, nothing is asked that depends on where the stations are.
    enough = public["cell_id"].nunique() >= FEWEST_PUBLIC_CELLS
    stations, wide = public if enough else parts.stations, wide_columns(parts.stations)
    asked = [name in wide and (enough or "chargers" not in name) for name in parts.columns]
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
        search = NearestNeighbors(n_neighbors=count).fit(_likeness(parts, public))
        closest = search.kneighbors(_likeness(parts, places), return_distance=False)
        for n, index in enumerate(closest.T, 1):
            found[f"similar_{n}"] = public["station_id"].to_numpy()[index]
            found[f"similar_{n}_demand"] = public["demand"].to_numpy()[index]
    return found
