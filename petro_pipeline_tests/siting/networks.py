"""Made-up stations whose demand follows a known rule."""

import numpy as np
import pandas as pd

from petro_pipeline_tests.support import GRID, at


def places(count, seed, **design):
    """Demand follows shops, and not parks."""
    random = np.random.default_rng(seed)
    rows = pd.DataFrame([at(*point) for point in random.uniform(0, 15_000, (count, 2))], columns=["lon", "lat"])
    unknown = dict.fromkeys(("ports", "dc_ports", "power_kw", "price"), np.nan) | {"operator": None, "name": None}
    rows = rows.assign(
        station_id=rows.index.astype(str), cell_id=GRID.cell_ids(rows["lon"], rows["lat"]), youth=0.0, publish=True
    )
    rows["shops:300m"], rows["parks:300m"] = random.integers(1, 60, (2, count))
    return rows.assign(demand=rows["shops:300m"] * random.lognormal(2, 0.2, count), **unknown | design)
