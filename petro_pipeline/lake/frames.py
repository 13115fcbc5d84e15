"""What pandas and NumPy lack, or are slow at."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def is_among(ids: pd.Series, others: Any) -> pd.Series:
    """`Series.isin` takes texts to Arrow one at a time, which costs seconds for a country's."""
    return pd.Series(pd.Index(others).unique().get_indexer(ids) >= 0, ids.index)


def in_blocks[Sliced: (pd.DataFrame, pd.Index, np.ndarray, list[Any])](rows: Sliced, size: int) -> list[Sliced]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def to_figures(values: ArrayLike, figures: int, fewest_decimals: float = -np.inf) -> np.ndarray:
    """Rounded to so many significant figures."""
    values = np.asarray(values, float)
    size = np.floor(np.log10(np.abs(values), out=np.zeros_like(values), where=values != 0))
    decimals = np.clip(figures - 1 - size, fewest_decimals, 300)
    up, down = 10 ** decimals.clip(0), 10 ** (-decimals).clip(0)
    return np.round(values * up / down) * down / up + 0.0
