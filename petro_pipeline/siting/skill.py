"""How well estimates rank hidden stations: on the data, and then on each resample of its cells."""

import numpy as np
import pandas as pd

from petro_pipeline.evaluation.metrics import resampling_weights
from petro_pipeline.siting.scale import ceiling_of


class Skill:
    def __init__(self, hidden: pd.DataFrame, seed: int) -> None:
        cell = pd.factorize(hidden["cell_id"], sort=True)[0]
        self.hidden, self.weights = hidden, resampling_weights(cell.max() + 1, seed)[:, cell]

    def _standing(self, column: str, among_like: bool) -> np.ndarray:
        """Each station's rank in its group, from about -0.5 to 0.5."""
        groups = self.hidden[column].round(9).groupby(self.hidden["like"] if among_like else np.zeros(len(self.hidden)))
        return ((groups.rank() - 0.5) / groups.transform("size") - 0.5).to_numpy()

    def correlations(self, column: str, *, among_like: bool) -> np.ndarray:
        """Spearman's with real demand."""
        ours, real = self._standing(column, among_like), self._standing("actual", among_like)
        x, y, xx, yy, xy = (
            self.weights @ np.column_stack([ours, real, ours**2, real**2, ours * real])
        ).T / self.weights.sum(axis=1)
        spread = np.sqrt(((xx - x**2) * (yy - y**2)).clip(0))
        return np.divide(xy - x * y, spread, out=np.zeros(len(spread)), where=spread > 1e-9).clip(-1, 1)

    def lifts(self, column: str) -> np.ndarray:
        """The demand of the tenth that stands highest among like stations, against those stations' average."""
        actual = self.hidden["actual"].clip(upper=ceiling_of(self.hidden["actual"].to_numpy()))
        order = np.lexsort([self.hidden[column], self._standing(column, True)])[::-1]
        demand, weights = (
            (actual / actual.groupby(self.hidden["like"]).transform("mean")).to_numpy()[order],
            self.weights[:, order],
        )
        tenth = np.ceil(weights.sum(axis=1, keepdims=True) / 10)
        top = np.diff(np.minimum(weights.cumsum(axis=1), tenth), axis=1, prepend=0)
        return (top @ demand / tenth[:, 0]) / (weights @ demand / weights.sum(axis=1))


def widened(correlations: np.ndarray) -> np.ndarray:
    """Resampling treats the hidden stations as independent, but each helped to estimate the others.

    Where there is no skill, a chance likeness of two stations counts once for each, which doubles the
    variance. Without this a small city is told too often that it has skill.
    """
    fisher = np.arctanh(correlations.clip(-0.999999, 0.999999))
    return np.tanh(fisher[0] + np.sqrt(2) * (fisher - fisher[0]))
