"""Figures as a reader wants them."""

from typing import Any

import pandas as pd


def number(value: Any) -> str:
    if pd.isna(value):
        return "–"
    if abs(value) >= 100 or float(value).is_integer():
        return f"{value:,.0f}"
    return f"{value:.3g}" if abs(value) >= 1 else f"{value:.2f}"


def roughly(value: float) -> str:
    """To three figures, as an estimate has no more."""
    return number(float(f"{value:.3g}") + 0)


def percent(value: Any, digits: int = 0) -> str:
    return "–" if pd.isna(value) else f"{value:.{digits}%}"


def chance(value: float) -> str:
    """Scenarios cannot show that anything is certain."""
    return "under 1%" if value < 0.01 else "over 99%" if value > 0.99 else percent(value)


def points(value: float) -> str:
    """A difference between two shares, in percentage points."""
    return f"{round(100 * value, 1) + 0:+.1f}"
