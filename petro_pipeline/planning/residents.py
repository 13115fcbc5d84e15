"""Where people live, finely enough to say who is near a station."""

import pandas as pd
import shapely

from petro_pipeline.geo.area import covering
from petro_pipeline.geo.grid import Grid
from petro_pipeline.geo.polygons import district_of, overlaps, shapes_of
from petro_pipeline.runtime.errors import PetroError

WHOLE, OUTSIDE = "The whole area", "Outside the districts"


def named_district(places: pd.DataFrame, districts: pd.DataFrame) -> pd.Series:
    return district_of(places, districts).fillna(OUTSIDE if len(districts) else WHOLE)


def _spread(polygons: pd.DataFrame, squares: pd.DataFrame, grid: Grid) -> pd.DataFrame:
    """Evenly over each polygon. A piece's point lies within it, so that people stay in their own district."""
    pieces = overlaps(shapes_of(polygons), grid.squares(squares["row"].to_numpy(), squares["col"].to_numpy()))
    lon, lat = shapely.get_coordinates(shapely.point_on_surface(pieces["piece"].to_numpy())).T
    people = polygons["value"].to_numpy()[pieces["shape"]] * pieces["area"] / pieces["of"]
    return pd.DataFrame({"lon": lon, "lat": lat, "people": people})


def find_residents(
    counts: pd.DataFrame, cells: pd.DataFrame, districts: pd.DataFrame, grid: Grid, *, bounded: bool
) -> pd.DataFrame:
    """Those in the published cells; and, unless the study is `bounded`, everywhere else in its districts."""
    if (counts["value"] < 0).any():
        raise PetroError(
            f"[coverage] population must count people, and '{counts['feature'].iloc[0]}' has values as low as "
            f"{counts['value'].min():g}. If they stand for no data, list them as no_data under [[layers]]."
        )
    rated = cells.loc[cells["publish"], ["grid_row", "grid_col"]].set_axis(["row", "col"], axis=1)
    counts, squares = counts[counts["value"] > 0], rated
    if len(districts) and not bounded:
        squares = pd.concat([rated, covering(grid, shapely.union_all(shapes_of(districts)))]).drop_duplicates()
    points = counts.loc[counts["geometry"].isna(), ["lon", "lat", "value"]].rename(columns={"value": "people"})
    people = pd.concat([points, _spread(counts.dropna(subset="geometry"), squares, grid)], ignore_index=True)
    people["district"] = named_district(people, districts)
    in_area = pd.MultiIndex.from_arrays(grid.locate(people["lon"], people["lat"])).isin(pd.MultiIndex.from_frame(rated))
    people = people[in_area | (people["district"].isin(districts["district"]) & (not bounded))]
    return people.assign(group=range(1, len(people) + 1))
