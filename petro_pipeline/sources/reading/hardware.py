"""What follows from a station's ports and power."""

import numpy as np
import pandas as pd

FAST_KW = 43
OVER_RATING = 2
"""A reading is impossible only at this many times what the hardware could give, as some ratings are too low."""


def with_dc_ports(places: pd.DataFrame) -> pd.DataFrame:
    """Where they are not given, a port of 43 kW or more counts as one."""
    power = places["power_kw"].to_numpy(float)
    implied = np.select([power >= FAST_KW, power < FAST_KW], [places["ports"].to_numpy(float), 0], np.nan)
    given = places["dc_ports"].to_numpy(float)
    return places.assign(dc_ports=np.where(np.isnan(given), implied, given))
