"""Who lives where in the simulated city, and its districts."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import shapely

from petro_pipeline.simulation.city import HOMES, City, to_degrees

PEOPLE_A_VEHICLE = 100
BLOCK_KM = 0.25
NAMES = ("South-west", "South", "South-east", "West", "Centre", "East", "North-west", "North", "North-east")


def population(city: City) -> pd.DataFrame:
    """A census by blocks, whose people are spread as the drivers' homes are."""
    random, half = np.random.default_rng([city.settings.seed, 6]), city.settings.size_km / 2
    homes = city.scatter(random, PEOPLE_A_VEHICLE * city.settings.vehicles, *HOMES)
    edges = np.linspace(-half, half, round(2 * half / BLOCK_KM) + 1)
    counts, middles = np.histogram2d(homes[:, 0], homes[:, 1], [edges, edges])[0], (edges[1:] + edges[:-1]) / 2
    lon, lat = to_degrees(middles[np.argwhere(counts)])
    return pd.DataFrame({"lon": lon.round(6), "lat": lat.round(6), "population": counts[counts > 0].astype(int)})


def districts(city: City) -> dict[str, Any]:
    """Nine squares, as GeoJSON."""
    lon, lat = to_degrees(np.linspace(-0.5, 0.5, 4)[:, None] * [city.settings.size_km, city.settings.size_km])
    squares = (shapely.box(lon[col], lat[row], lon[col + 1], lat[row + 1]) for row, col in product(range(3), repeat=2))
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": square.__geo_interface__}
        for name, square in zip(NAMES, squares, strict=True)
    ]
    return {"type": "FeatureCollection", "features": features}
