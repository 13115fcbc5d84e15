"""A grid of square cells that depends on nothing but their size, so a place always keeps its cell.

Rows are counted from the equator and columns from the prime meridian. A degree of longitude shrinks
towards the poles, so the columns' width is set afresh for each band of about 50 km of latitude:
cells are square to within about 1%, and line up except at a band's edge. A cell holds its south
and west edges, and not the other two.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from petro_pipeline.geo import METRES_PER_DEGREE

BAND_M = 50_000


@dataclass(frozen=True)
class Grid:
    cell_m: int

    @property
    def height(self) -> float:
        """A cell's height in degrees."""
        return self.cell_m / METRES_PER_DEGREE

    @property
    def band_rows(self) -> int:
        return max(1, BAND_M // self.cell_m)

    def width(self, row: ArrayLike) -> np.ndarray:
        """A cell's width in degrees. Rounded, so that no machine's cosine moves an edge."""
        middle = (np.floor_divide(row, self.band_rows) + 0.5) * self.band_rows * self.height
        return np.round(self.height / np.maximum(np.cos(np.radians(middle)), 0.01), 11)

    def locate(self, lon: ArrayLike, lat: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Rows and columns."""
        row = np.floor(np.asarray(lat, float) / self.height).astype(np.int64)
        return row, np.floor(np.asarray(lon, float) / self.width(row)).astype(np.int64)

    def ids(self, row: np.ndarray, col: np.ndarray) -> np.ndarray:
        return np.array([f"{self.cell_m}_{r}_{c}" for r, c in zip(row, col, strict=True)], dtype=object)

    def cell_ids(self, lon: ArrayLike, lat: ArrayLike) -> np.ndarray:
        return self.ids(*self.locate(lon, lat))

    def centres(self, row: np.ndarray, col: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (col + 0.5) * self.width(row), (row + 0.5) * self.height

    def squares(self, row: np.ndarray, col: np.ndarray) -> np.ndarray:
        width = self.width(row)
        return shapely.box(col * width, row * self.height, (col + 1) * width, (row + 1) * self.height)

    def covering(self, area: Any) -> pd.DataFrame:
        """The row and column of every cell that touches a shape."""
        found = [pd.DataFrame({"row": [], "col": []}, dtype=np.int64)]
        for part in shapely.get_parts(area):
            west, south, east, north = part.bounds
            shapely.prepare(part)
            for row in range(int(np.floor(south / self.height)), int(np.floor(north / self.height)) + 1):
                first, last = np.floor(np.array([west, east]) / self.width(row)).astype(np.int64)
                cols = np.arange(first, last + 1)
                touching = shapely.intersects(part, self.squares(np.full(len(cols), row), cols))
                found.append(pd.DataFrame({"row": row, "col": cols[touching]}))
        return pd.concat(found).drop_duplicates(ignore_index=True)
