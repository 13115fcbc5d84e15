"""k-means classes, numbered by demand."""

import warnings
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import davies_bouldin_score, silhouette_score

from petro_pipeline.features.demand import demand_column
from petro_pipeline.labels.standardizing import WORDS, Space
from petro_pipeline.runtime import disk
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.runtime.workers import Workers, one_thread
from petro_pipeline.study.settings import Labels

CLASSES = "classes.json"
SILHOUETTE_SAMPLE = 3000
MOST_FOR_A_START = 20_000
MOST_CLASSES = 10


@dataclass(frozen=True)
class Classes:
    space: Space
    centroids: list[list[float]]
    """Busiest first."""

    def assign(self, records: pd.DataFrame) -> np.ndarray:
        return cdist(self.space.place(records), self.centroids).argmin(axis=1) + 1

    def save(self, folder: Path) -> None:
        disk.write_json(folder / CLASSES, asdict(self))

    @classmethod
    def load(cls, folder: Path) -> Classes:
        saved = disk.read_json(folder / CLASSES)
        return cls(Space(**saved["space"]), saved["centroids"])


def _distinct(points: np.ndarray) -> int:
    """Exact up to MOST_CLASSES."""
    first = len(np.unique(points[:1000], axis=0))
    return first if first >= MOST_CLASSES else len(np.unique(points, axis=0))


def _kmeans(points: np.ndarray, k: int, seed: int) -> KMeans:
    """The best of ten starts. Among many records the start is chosen on some, and then settles on all."""
    with one_thread("openmp"), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        if len(points) <= MOST_FOR_A_START:
            return KMeans(k, n_init=10, random_state=seed).fit(points)
        some = points[np.random.default_rng(seed).choice(len(points), MOST_FOR_A_START, replace=False)]
        return KMeans(k, init=_kmeans(some, k, seed).cluster_centers_, n_init=1).fit(points)


def _centroids(points: np.ndarray, stations: np.ndarray, k: int, seed: int, guard: bool) -> np.ndarray:
    """With `guard`, a station that takes a class for itself is left out of the fit and joins the nearest."""
    while True:
        model = _kmeans(points, k, seed)
        members = pd.Series(stations).groupby(model.labels_).value_counts(normalize=True)
        rest = ~np.isin(stations, members[members > 0.95].index.get_level_values(1))
        if not guard or rest.all() or len(set(stations[rest])) < 3 * k or _distinct(points[rest]) < k:
            return model.cluster_centers_
        points, stations = points[rest], stations[rest]


def fit_classes(records: pd.DataFrame, settings: Labels, k: int, seed: int) -> Classes:
    space = Space.fit(records, settings)
    points = space.place(records)
    if (distinct := _distinct(points)) < k:
        raise PetroError(
            f"{k} classes need at least {k} different records, and there are {distinct}. "
            "Add stations or days, or lower [labels] k."
        )
    centroids = _centroids(points, pd.factorize(records["station_id"])[0], k, seed, space.log)
    nearest = cdist(points, centroids).argmin(axis=1)
    demand = records[demand_column(records)].groupby(nearest).mean()
    return Classes(space, centroids[demand.sort_values(ascending=False, kind="stable").index].tolist())


def _fit_of(
    points: np.ndarray, stations: np.ndarray, sample: np.ndarray, *, k: int, seed: int, guard: bool
) -> dict[str, float]:
    distances = cdist(points, _centroids(points, stations, k, seed, guard))
    member = distances.argmin(axis=1)
    is_split = 1 < len(set(member[sample])) < len(sample)
    return {
        "k": k,
        "wss": (distances.min(axis=1) ** 2).sum(),
        "silhouette": silhouette_score(points[sample], member[sample]) if is_split else np.nan,
        "davies_bouldin": davies_bouldin_score(points, member) if is_split else np.nan,
    }


def diagnose(records: pd.DataFrame, settings: Labels, seed: int, workers: Workers) -> pd.DataFrame:
    """The three curves over K, and the K that ranks best on them together."""
    space = Space.fit(records, settings)
    points, stations = space.place(records), pd.factorize(records["station_id"])[0]
    sample = np.random.default_rng(seed).permutation(len(points))[:SILHOUETTE_SAMPLE]
    tried = range(2, min(MOST_CLASSES, _distinct(points)) + 1)
    pieces = [partial(_fit_of, k=k, seed=seed, guard=space.log) for k in tried]
    curves = pd.DataFrame(workers.map("trying numbers of classes", pieces, points, stations, sample))
    # The elbow is where the curve sags furthest below the straight line between its ends.
    sag = np.linspace(curves["wss"].iloc[0], curves["wss"].iloc[-1], len(curves)) - curves["wss"]
    ranks = pd.concat([-sag, -curves["silhouette"], curves["davies_bouldin"]], axis=1).rank(na_option="bottom")
    return curves.assign(best=curves.index == ranks.sum(axis=1).idxmin())


def class_names(count: int) -> dict[int, str]:
    """By how busy each is. Class 1 is the busiest."""
    few = {2: ["busy", "quiet"], 3: ["busy", "middling", "quiet"], 4: ["busiest", "busy", "quiet", "quietest"]}
    ordinals = ["second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"]
    many = ["busiest", *(f"{each} busiest" for each in ordinals[: max(count - 2, 0)]), "quietest"]
    return dict(enumerate(few.get(count, many[:count]), 1))


def _describe(number: int, count: int, centroid: pd.Series) -> str:
    marked = centroid[centroid.abs() >= 0.4].sort_values(key=abs, ascending=False).iloc[:4]
    traits = [
        f"{'very ' if abs(value) >= 1.2 else ''}{'high' if value > 0 else 'low'} {WORDS[str(feature)]}"
        for feature, value in marked.items()
    ]
    return f"{class_names(count)[number].capitalize()}: {', '.join(traits) or 'near the average in everything'}"


def summarize(classes: Classes, records: pd.DataFrame, private: Iterable[str] = ()) -> pd.DataFrame:
    groups = records.groupby(pd.Series(classes.assign(records), name="class"))
    summary = groups[list(WORDS)].mean().assign(size=groups.size(), stations=groups["station_id"].nunique())
    centroids = pd.DataFrame(classes.centroids, columns=classes.space.features)
    descriptions = [_describe(n, len(centroids), centroids.iloc[n - 1]) for n in summary.index]
    shares = groups["station_id"].value_counts(normalize=True)
    largest = shares[shares.index.isin(list(private), level="station_id")].groupby("class").max()
    telling = (largest > 0.5) | (summary["stations"][largest.index] < 3)
    return summary.assign(description=descriptions, publish=~summary.index.isin(telling.index[telling])).reset_index()
