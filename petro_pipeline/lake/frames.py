"""Work on frames that pandas is slow at."""

from typing import Any

import pandas as pd


def is_among(ids: pd.Series, others: Any) -> pd.Series:
    """`Series.isin` takes texts to Arrow one at a time, which costs seconds for a country's."""
    return pd.Series(pd.Index(others).unique().get_indexer(ids) >= 0, ids.index)
