"""Whether the ranges and the means hold for each kind of station."""

import pandas as pd

from petro_pipeline.siting.designs import PORT_BANDS, POWER_BANDS, band, speed
from petro_pipeline.siting.scale import ceiling_of


def calibrate(estimates: pd.DataFrame) -> pd.DataFrame:
    """From hidden stations' hardware, `actual` demand and estimates."""
    kinds = [
        pd.Series("all", estimates.index),
        speed(estimates),
        band(estimates["power_kw"], POWER_BANDS),
        band(estimates["ports"], PORT_BANDS),
        pd.Series("top tenth", estimates["demand"].nlargest(-(-len(estimates) // 10)).index),
    ]
    counted = pd.DataFrame(
        {
            "stations": 1,
            "coverage": estimates["actual"].between(estimates["demand_low"], estimates["demand_high"]),
            "estimated_total": estimates["demand_mean"],
            "real_total": estimates["actual"].clip(upper=ceiling_of(estimates["actual"].to_numpy())),
        }
    )
    sums = pd.concat(sums for kind in kinds if len(sums := counted.groupby(kind, observed=True).sum()))
    sums = sums.set_axis(sums.index.astype("str")).reset_index(names="kind")
    return sums.assign(coverage=sums["coverage"] / sums["stations"], order=range(1, len(sums) + 1))
