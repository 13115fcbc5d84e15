"""What a station's ports can draw and deliver."""

import numpy as np
import pandas as pd

BESIDE_FAST_KW = 22
"""The most that a slow port is taken to have at a station whose power is that of its fast ones."""


def rated_kw(hardware: pd.DataFrame) -> pd.Series:
    """All its ports at once."""
    fast, power = hardware["dc_ports"].fillna(0), hardware["power_kw"]
    return fast * power + (hardware["ports"] - fast) * power.mask(fast > 0, np.minimum(power, BESIDE_FAST_KW))


def capacity(hardware: pd.DataFrame, *, hours: bool) -> pd.Series:
    """The most that it could sell in a day."""
    return 24 * (hardware["ports"] if hours else rated_kw(hardware))
