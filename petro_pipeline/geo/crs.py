"""Any supported coordinate system to WGS-84, including China's two offset ones."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pyproj

from petro_pipeline.runtime.errors import PetroError

Pair = tuple[np.ndarray, np.ndarray]
Conversion = Callable[[np.ndarray, np.ndarray], Pair]

# GCJ-02 is defined on the Krasovsky 1940 ellipsoid.
SEMI_MAJOR_M = 6_378_245.0
ECCENTRICITY_SQUARED = 0.00669342162296594323
BAIDU_RADIANS = np.pi * 3000 / 180


def _waves(value: np.ndarray, *terms: tuple[float, float]) -> np.ndarray:
    return np.sum([size * np.sin(np.pi * value * rate) for size, rate in terms], axis=0) * 2 / 3


def wgs84_to_gcj02(lon: np.ndarray, lat: np.ndarray) -> Pair:
    x, y = lon - 105, lat - 35
    ripple = _waves(x, (20, 6), (20, 2))
    north_m = -100 + 2 * x + 3 * y + 0.2 * y * y + 0.1 * x * y + 0.2 * np.sqrt(np.abs(x)) + ripple
    north_m += _waves(y, (20, 1), (40, 1 / 3), (160, 1 / 12), (320, 1 / 30))
    east_m = 300 + x + 2 * y + 0.1 * x * x + 0.1 * x * y + 0.1 * np.sqrt(np.abs(x)) + ripple
    east_m += _waves(x, (20, 1), (40, 1 / 3), (150, 1 / 12), (300, 1 / 30))
    flattening = 1 - ECCENTRICITY_SQUARED * np.sin(np.radians(lat)) ** 2
    meridian_m = SEMI_MAJOR_M * (1 - ECCENTRICITY_SQUARED) / flattening**1.5
    parallel_m = SEMI_MAJOR_M / np.sqrt(flattening) * np.cos(np.radians(lat))
    offset = (lon > 72.004) & (lon < 137.8347) & (lat > 0.8293) & (lat < 55.8271)
    return lon + offset * np.degrees(east_m / parallel_m), lat + offset * np.degrees(north_m / meridian_m)


def gcj02_to_bd09(lon: np.ndarray, lat: np.ndarray) -> Pair:
    radius = np.hypot(lon, lat) + 2e-5 * np.sin(lat * BAIDU_RADIANS)
    angle = np.arctan2(lat, lon) + 3e-6 * np.cos(lon * BAIDU_RADIANS)
    return radius * np.cos(angle) + 0.0065, radius * np.sin(angle) + 0.006


def _undo(shift: Conversion, lon: np.ndarray, lat: np.ndarray) -> Pair:
    """The offsets have no closed inverse, but change slowly, so a few corrections reach millimetres."""
    guess_lon, guess_lat = lon, lat
    for _ in range(4):
        shifted_lon, shifted_lat = shift(guess_lon, guess_lat)
        guess_lon, guess_lat = guess_lon + lon - shifted_lon, guess_lat + lat - shifted_lat
    return guess_lon, guess_lat


@cache
def is_projected(crs: str) -> bool:
    return pyproj.CRS(crs).is_projected


@cache
def to_wgs84(crs: str | int | None) -> Conversion:
    """A function from x and y (easting first, whatever the system's own order) to lon and lat."""
    name = str(crs or "").upper().replace("-", "").replace(" ", "")
    if name in ("", "WGS84", "4326", "EPSG:4326"):
        return lambda lon, lat: (lon, lat)
    if name == "GCJ02":
        return lambda lon, lat: _undo(wgs84_to_gcj02, lon, lat)
    if name == "BD09":
        return lambda lon, lat: _undo(wgs84_to_gcj02, *_undo(gcj02_to_bd09, lon, lat))
    try:
        return pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform
    except pyproj.exceptions.ProjError:
        raise PetroError(f'Expected crs to be an EPSG code, "GCJ-02" or "BD-09", found "{crs}".') from None
