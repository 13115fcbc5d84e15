"""Features as well-behaved numbers, whatever their range and whichever are missing."""

import numpy as np
import pandas as pd

FARTHEST = 5.0


def _compressed(values: pd.DataFrame) -> np.ndarray:
    numbers = values.to_numpy(float, na_value=np.nan)
    return np.sign(numbers) * np.log1p(np.abs(numbers))


def fit_scaling(values: pd.DataFrame) -> np.ndarray:
    """[2, features]: the mean and spread of the logarithms. A constant feature gets an infinite spread."""
    logs = pd.DataFrame(_compressed(values))
    spread = logs.std(ddof=0)
    return np.array([logs.mean().fillna(0), spread.where(spread > 1e-9, np.inf)])


def scaled(values: pd.DataFrame, scaling: np.ndarray) -> np.ndarray:
    """A missing value becomes the training mean."""
    return np.nan_to_num((_compressed(values) - scaling[0]) / scaling[1]).clip(-FARTHEST, FARTHEST)
