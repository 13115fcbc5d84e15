"""Which stations resemble a site, and whether any really does."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from petro_pipeline.geo.distance import in_space, nearest
from petro_pipeline.lake.frames import in_blocks, is_among
from petro_pipeline.runtime.workers import Workers, one_thread
from petro_pipeline.siting.designs import completed, is_fast
from petro_pipeline.siting.map_models import MapParts, wide_columns

FEWEST_PUBLIC_CELLS = 3
SIMILAR = 3
PLACES_AT_ONCE = 20_000


def _likeness(parts: MapParts, places: pd.DataFrame) -> np.ndarray:
    """The surroundings, and the hardware with as much weight as all of them."""
    hardware, numbers = completed(places, parts.stations), parts.numbers(places)
    known = parts.stations[["ports", "power_kw"]].notna().any().to_numpy()
    sizes = np.log(hardware[["ports", "power_kw"]].to_numpy()[:, known])
    return np.column_stack([numbers / np.sqrt(numbers.shape[1]), sizes, 2.0 * is_fast(hardware)])


def _closest(search: NearestNeighbors, read: Callable[[pd.DataFrame], np.ndarray], *, places: pd.DataFrame) -> Any:
    with one_thread("openmp"):
        return search.kneighbors(read(places))


def _searched(
    search: NearestNeighbors, read: Callable[[pd.DataFrame], np.ndarray], places: pd.DataFrame, workers: Workers
) -> list[np.ndarray]:
    """The distances and positions of each place's nearest stations, in the space that `read` puts them in."""
    pieces = [partial(_closest, places=rows) for rows in in_blocks(places, PLACES_AT_ONCE)]
    return [
        np.concatenate(each) for each in zip(*workers.map("comparing with stations", pieces, search, read), strict=True)
    ]


def _some_numbers(parts: MapParts, asked: list[bool], places: pd.DataFrame) -> np.ndarray:
    return parts.numbers(places)[:, asked]


def is_unlike(parts: MapParts, places: pd.DataFrame, workers: Workers) -> pd.Series:
    """Whether a place is odder than the stations are to each other."""
    public = parts.stations.query("publish")
    # A patch of known ground around a private station would show where it is. So only public ones make a place
    # known; and where they are too few, nothing is asked that depends on where the stations are.
    enough = public["cell_id"].nunique() >= FEWEST_PUBLIC_CELLS
    stations, wide = public if enough else parts.stations, wide_columns(parts.stations)
    asked = [name in wide and (enough or "chargers" not in name) for name in parts.columns]
    # Measured between cells: two stations side by side say nothing about how much places vary.
    one_a_cell = stations.drop_duplicates("cell_id")
    unlike = np.zeros(len(places), bool)
    if any(asked):
        read = partial(_some_numbers, parts, asked)
        search, among_cells = (NearestNeighbors(n_neighbors=1).fit(read(each)) for each in (stations, one_a_cell))
        usual = np.quantile(among_cells.kneighbors()[0], 0.98)
        unlike |= _searched(search, read, places, workers)[0][:, 0] > usual + 1e-6
    if enough:
        spacing = NearestNeighbors(n_neighbors=1).fit(in_space(one_a_cell)).kneighbors()[0]
        unlike |= nearest(places, stations)[0] > 2 * np.quantile(spacing, 0.98)
    return unlike & ~is_among(places["cell_id"], public["cell_id"])


def most_similar(parts: MapParts, places: pd.DataFrame, workers: Workers) -> pd.DataFrame:
    """Public stations, with their real demand. A place that has a `station_id` is not compared with itself."""
    public, found = parts.stations.query("publish"), pd.DataFrame(index=places.index)
    if count := min(SIMILAR + 1, len(public)):
        search = NearestNeighbors(n_neighbors=count).fit(_likeness(parts, public))
        _, closest = _searched(search, partial(_likeness, parts), places, workers)
        own = pd.Index(public["station_id"]).get_indexer(places.reindex(columns=["station_id"])["station_id"])[:, None]
        closest = np.take_along_axis(closest, np.argsort(closest == own, axis=1, kind="stable"), axis=1)
        for n, index in enumerate(closest.T[:SIMILAR], 1):
            theirs = (
                public[["station_id", "demand"]]
                .iloc[index]
                .set_axis(places.index)
                .mask(pd.Series(index == own[:, 0], places.index))
            )
            found[f"similar_{n}"], found[f"similar_{n}_demand"] = theirs["station_id"], theirs["demand"]
    return found
