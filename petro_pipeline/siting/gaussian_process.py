"""A Gaussian process whose kernel is a weighted sum of terms.

Each term has finitely many features, so the process is a ridge regression: it learns from any number of stations, and
a place costs the same however many there are. The terms' weights are the most probable ones, found over compact
groups of stations, in which the exact likelihood is cheap.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import blas, cho_factor, cho_solve, lapack
from scipy.optimize import minimize
from sklearn.linear_model import Ridge
from sklearn.utils.extmath import safe_sparse_dot

from petro_pipeline.siting.storage import Array
from petro_pipeline.siting.terms import Terms, View, by_hardware

GROUP = 500
MOST_GROUPS = 16
"""Enough, spread over the map, for some twenty weights."""


def _groups(at: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    if len(rows) <= GROUP:
        return [rows]
    halves = np.array_split(rows[np.argsort(at[rows, at[rows].std(axis=0).argmax()], kind="stable")], 2)
    return [group for half in halves for group in _groups(at, half)]


class _Group:
    """Some stations' kernels, each as its lower triangle."""

    def __init__(self, blocks: list[Any], scores: np.ndarray) -> None:
        self.scores, size = scores, len(scores)
        column, row = np.triu_indices(size)
        self.lower, self.times = column * size + row, np.where(row == column, 0.5, 1)
        shapes = (safe_sparse_dot(block, block.T, dense_output=True).ravel()[self.lower] for block in blocks)
        self.kernels = np.array([*shapes, row == column], np.float32)

    def cost(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log likelihood, and its slope in each weight."""
        covariance = np.zeros((len(self.scores),) * 2, order="F")
        covariance.ravel("F")[self.lower] = weights.astype(np.float32) @ self.kernels
        factor = cho_factor(covariance, lower=True, overwrite_a=True, check_finite=False)
        solved = cho_solve(factor, self.scores, check_finite=False)
        value = self.scores @ solved / 2 + np.log(np.diag(factor[0])).sum()
        inverse = lapack.dpotri(factor[0], lower=1, overwrite_c=1)[0]
        slope = blas.dsyr(-1, solved, lower=1, a=inverse, overwrite_a=1).ravel("F")[self.lower] * self.times
        return value, self.kernels @ slope.astype(np.float32)


def _weights(blocks: list[Any], scores: np.ndarray, members: list[np.ndarray]) -> np.ndarray:
    """Each term's, and then the noise's, under a weak prior that keeps a few stations from giving wild ones."""
    prior = np.log([0.03] * len(blocks) + [0.5])
    groups = [_Group([block[rows] for block in blocks], scores[rows]) for rows in members]

    def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
        values, slopes = zip(*(group.cost(np.exp(logs)) for group in groups), strict=True)
        return ((logs - prior) ** 2).sum() / 4 + sum(values), (logs - prior) / 2 + np.exp(logs) * np.sum(slopes, 0)

    bounds = [(-9, 2)] * len(blocks) + [(-4, 2)]
    return np.exp(minimize(cost, prior, jac=True, bounds=bounds, options={"maxiter": 12, "ftol": 1e-4}).x)


@dataclass(frozen=True)
class GaussianProcess:
    terms: Terms
    level: float
    effects_of: dict[str, Array]
    usual: dict[str, float]
    """The mean effect of each text's terms, among the stations that give it."""

    @classmethod
    def fit(cls, view: View, scores: np.ndarray) -> GaussianProcess:
        (terms, blocks), groups = Terms.fit(view), _groups(view.at, np.arange(len(scores)))
        if not blocks:
            return cls(terms, float(scores.mean()), {}, {})
        *weights, noise = _weights(list(blocks.values()), scores, groups[:: -(-len(groups) // MOST_GROUPS)])
        scaled = [sparse.csr_array(block * np.sqrt(each)) for block, each in zip(blocks.values(), weights, strict=True)]
        ridge = Ridge(noise, solver="sparse_cg", tol=1e-5).fit(sparse.hstack(scaled, "csr"), scores)
        parts = np.split(ridge.coef_, np.cumsum([block.shape[1] for block in scaled])[:-1])
        effects = {name: part * np.sqrt(weight) for name, part, weight in zip(blocks, parts, weights, strict=True)}
        usual = {
            name: float((block @ effects[name])[view.texts[name.partition(":")[0]].notna().to_numpy()].mean())
            for name, block in blocks.items()
            if ":" in name
        }
        return cls(terms, float(ridge.intercept_), effects, usual)

    def _of(self, blocks: dict[str, Any]) -> dict[str, np.ndarray]:
        return {name: block @ self.effects_of[name] for name, block in blocks.items() if name in self.effects_of}

    def of_numbers(self, view: View) -> np.ndarray:
        """The sum of the effects that the surroundings have a part in."""
        return sum(by_hardware(self._of(self.terms.of_numbers(view)), view).values(), np.zeros(len(view.at)))

    def of_the_place(self, view: View) -> dict[str, np.ndarray]:
        """The part of `effects` that holds for any design there."""
        return self._of(self.terms.of_the_place(view))

    def effects(
        self, view: View, of_the_place: dict[str, np.ndarray] | None = None, *, learned_from: bool = False
    ) -> pd.DataFrame:
        """What each term adds to `level`. Except in the training rows, a text that is not given has the mean effect."""
        found = by_hardware(of_the_place or self.of_the_place(view), view) | self._of(self.terms.of_the_station(view))
        for name, usual in () if learned_from else self.usual.items():
            found[name] = np.where(view.texts[name.partition(":")[0]].isna(), usual, found[name])
        return pd.DataFrame(found, range(len(view.at)), dtype=float)
