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
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.optimize import minimize
from sklearn.linear_model import Ridge
from sklearn.utils.extmath import safe_sparse_dot

from petro_pipeline.siting.storage import Array
from petro_pipeline.siting.terms import Terms, View

GROUP = 500
MOST_GROUPS = 16
"""Enough, spread over the map, for some twenty weights."""


def _groups(at: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    if len(rows) <= GROUP:
        return [rows]
    halves = np.array_split(rows[np.argsort(at[rows, at[rows].std(axis=0).argmax()], kind="stable")], 2)
    return [group for half in halves for group in _groups(at, half)]


def _weights(blocks: list[Any], scores: np.ndarray, groups: list[np.ndarray]) -> np.ndarray:
    """Each term's, and then the noise's, under a weak prior that keeps a few stations from giving wild ones."""
    prior, kernels = np.log([0.03] * len(blocks) + [0.5]), []
    for rows in groups:
        shapes = [safe_sparse_dot(block[rows], block[rows].T, dense_output=True) for block in blocks]
        kernels.append(np.array([*shapes, np.eye(len(rows))], np.float32).reshape(len(prior), -1))

    def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
        value, slopes = ((logs - prior) ** 2).sum() / 4, (logs - prior) / 2
        for rows, kernel in zip(groups, kernels, strict=True):
            covariance = (np.exp(logs).astype(np.float32) @ kernel).reshape(len(rows), -1).astype(float)
            factor = cho_factor(covariance, lower=True, check_finite=False)
            solved = cho_solve(factor, scores[rows], check_finite=False)
            inverse = np.tril(lapack.dpotri(factor[0], lower=1)[0])
            slope = (inverse + np.tril(inverse, -1).T - np.outer(solved, solved)).astype(np.float32).ravel()
            value += scores[rows] @ solved / 2 + np.log(np.diag(factor[0])).sum()
            slopes += np.exp(logs) * (kernel @ slope) / 2
        return value, slopes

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
    def fit(cls, view: View, scores: np.ndarray) -> "GaussianProcess":
        terms, groups = Terms.fit(view), _groups(view.at, np.arange(len(scores)))
        if not (blocks := terms(view)):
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

    def of_numbers(self, view: View) -> np.ndarray:
        """The sum of the effects that the surroundings have a part in."""
        blocks = self.terms.of_numbers(view)
        return sum(
            (blocks[name] @ self.effects_of[name] for name in blocks if name in self.effects_of), np.zeros(len(view.at))
        )

    def effects(self, view: View, *, learned_from: bool = False) -> pd.DataFrame:
        """What each term adds to `level`. Except in the training rows, a text that is not given has the mean effect."""
        found = {name: block @ self.effects_of[name] for name, block in self.terms(view).items()}
        for name, usual in () if learned_from else self.usual.items():
            found[name] = np.where(view.texts[name.partition(":")[0]].isna(), usual, found[name])
        return pd.DataFrame(found, range(len(view.at)), dtype=float)
