"""Hides a third of a real city's stations by cell, rates them as candidates, and compares with four baselines."""

import argparse
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import rankdata, spearmanr
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from sklearn.preprocessing import StandardScaler

from benchmarks import cities
from benchmarks.common import print_table, query, run
from petro_pipeline.geo.distance import in_space
from petro_pipeline.geo.grid import Grid


def hide_a_third(stations: pd.DataFrame, seed: int) -> np.ndarray:
    cells = Grid(500).cell_ids(stations["lon"], stations["lat"])
    distinct = np.unique(cells)
    return np.isin(cells, np.random.default_rng(seed).permutation(distinct)[: len(distinct) // 3])


def baselines(city: cities.City, hidden: np.ndarray) -> dict[str, np.ndarray]:
    at, counts = in_space(city.stations) / 1000, np.log1p(city.surroundings.to_numpy(float))
    at, ranks = at - at.mean(axis=0), rankdata(city.stations["demand"][~hidden])
    _, closest = KDTree(at[~hidden]).query(at, 11)
    # A known station's nearest known station is itself.
    nearby = ranks[np.where(hidden[:, None], closest[:, :-1], closest[:, 1:])].mean(axis=1)
    wide = np.column_stack([counts, at, nearby])
    trees = ExtraTreesRegressor(500, min_samples_leaf=5, max_features=0.33, random_state=0).fit(wide[~hidden], ranks)
    numbers = StandardScaler().fit(counts[~hidden]).transform(counts)
    joined = np.column_stack([at, numbers])
    # An enormous length scale makes a kernel ignore those columns. Each is tried at three sizes.
    fits = []
    for km in (1, 3, 10):
        position = Matern([km] * 3 + [1e9] * numbers.shape[1], "fixed", nu=0.5)
        around = Matern([1e9] * 3 + [np.sqrt(numbers.shape[1]) * 1.5] * numbers.shape[1], "fixed", nu=2.5)
        with warnings.catch_warnings(action="ignore"):
            process = GaussianProcessRegressor(0.2 * position + 0.2 * around + WhiteKernel(0.7), normalize_y=True)
            fits.append(process.fit(joined[~hidden], ranks))
    best = max(fits, key=lambda fit: fit.log_marginal_likelihood_value_)
    return {
        "POI count": counts[hidden, 0],
        "Nearby stations": nearby[hidden],
        "Extra trees": trees.predict(wide[hidden]),
        "Gaussian process": best.predict(joined[hidden]),
    }


def one_split(city: cities.City, seed: int, folder: Path) -> dict[str, object]:
    hidden = hide_a_third(city.stations, seed)
    study = city.write_study(folder, city.stations[~hidden], city.stations[hidden])
    run(study, folder / "lake", "--until", "candidate_scores")
    scores = query(folder / "lake" / city.name, "FROM candidate_scores").set_index("candidate_id")
    scores, real = (
        scores.loc[city.stations["station_id"][hidden].astype(str)],
        city.stations["demand"][hidden].to_numpy(),
    )
    estimates = baselines(city, hidden) | {"Ours": scores["demand"].to_numpy()}
    return {
        "City": city.name,
        "Split": seed,
        **{name: spearmanr(values, real).statistic for name, values in estimates.items()},
        "Inside the 80% range": np.mean((scores["demand_low"] <= real) & (real <= scores["demand_high"])),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=5)
    splits = parser.parse_args().splits
    with TemporaryDirectory() as folder:
        for city in (cities.shenzhen(), cities.hamburg()):
            rows = [one_split(city, seed, Path(folder, f"{city.name}-{seed}")) for seed in range(splits)]
            mean = pd.DataFrame(rows).drop(columns=["City", "Split"]).mean()
            print_table(pd.DataFrame([*rows, {"City": city.name, "Split": "mean", **mean}]).round(3))


if __name__ == "__main__":
    main()
