"""A Gaussian process on position and surroundings.

Its kernel is a sum of fixed shapes, of which only the weights are fitted. That takes a tenth of the
time of scikit-learn's search over length scales, which matters as each run fits some forty of them.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import euclidean_distances

LENGTHS_M = (500, 2000, 8000)
MOST_FOR_WEIGHTS = 700
MOST_STATIONS = 4000


def _shapes(
    at: np.ndarray, numbers: np.ndarray, other_at: np.ndarray, other_numbers: np.ndarray
) -> Iterator[np.ndarray]:
    metres = cdist(at, other_at).astype(np.float32)
    for length in LENGTHS_M:
        yield np.exp(-np.minimum(metres / length, 30))
    count = numbers.shape[1]
    numbers, other_numbers = numbers.astype(np.float32), other_numbers.astype(np.float32)
    yield np.exp(-euclidean_distances(numbers, other_numbers, squared=True) / (2 * count))
    yield numbers @ other_numbers.T / count


def _weights(shapes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The most probable weights, under a weak prior that keeps a few stations from giving wild ones."""
    prior = np.log([0.05] * (len(shapes) - 1) + [0.6])
    flat = shapes.reshape(len(shapes), -1)

    def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
        factor = cho_factor(np.tensordot(np.exp(logs), shapes, 1), lower=True, check_finite=False)
        solved = cho_solve(factor, scores, check_finite=False)
        inverse = np.tril(lapack.dpotri(factor[0], lower=1)[0])
        slope = (inverse + np.tril(inverse, -1).T - np.outer(solved, solved)).ravel()
        value = scores @ solved / 2 + np.log(np.diag(factor[0])).sum() + ((logs - prior) ** 2).sum() / 4
        return value, np.exp(logs) * (flat @ slope) / 2 + (logs - prior) / 2

    bounds = [(-8, 2)] * (len(shapes) - 1) + [(-4, 2)]
    return np.exp(minimize(cost, prior, jac=True, bounds=bounds, options={"maxiter": 12, "ftol": 1e-4}).x)


class GaussianProcess:
    def fit(self, at: np.ndarray, numbers: np.ndarray, scores: np.ndarray) -> "GaussianProcess":
        order = np.random.default_rng(0).permutation(len(scores))
        few, many = order[:MOST_FOR_WEIGHTS], order[:MOST_STATIONS]
        shapes = np.stack([*_shapes(at[few], numbers[few], at[few], numbers[few]), np.eye(len(few))])
        *self.weights, noise = _weights(shapes, scores[few])
        self.at, self.numbers = at[many], numbers[many]
        covariance = self._covariance(self.at, self.numbers) + noise * np.eye(len(many))
        self.solved = cho_solve(cho_factor(covariance, check_finite=False), scores[many], check_finite=False)
        return self

    def _covariance(self, at: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        total = np.zeros((len(at), len(self.at)), np.float32)
        for weight, shape in zip(self.weights, _shapes(at, numbers, self.at, self.numbers), strict=True):
            total += np.float32(weight) * shape
        return total

    def predict(self, at: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        blocks = np.array_split(np.arange(len(at)), len(at) // 256 + 1)
        return np.concatenate([self._covariance(at[rows], numbers[rows]) @ self.solved for rows in blocks])
