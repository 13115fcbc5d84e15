"""What last quarter's stored ratings said about the stations that have opened since."""

import pandas as pd

from petro_pipeline.study.quarters import Quarter

RATING = ["cell_id", "rank", "class", "demand", "demand_low", "demand_high"]


def compare_openings(
    moves: pd.DataFrame,
    stations: pd.DataFrame,
    actual: pd.Series,
    ratings: pd.DataFrame,
    version: str,
    quarter: Quarter,
) -> pd.DataFrame:
    """`actual` is in the ratings' unit. A station that was merely silent, and says that it is older, is not new."""
    opened = moves.loc[moves["move"] == "opened", ["station_id", "class"]]
    opened["actual"] = opened["station_id"].map(actual).astype(float)
    older = pd.to_datetime(stations["opened"]) < pd.Timestamp(quarter.shifted(-1).first_day)
    opened = opened.dropna(subset="actual").merge(stations.loc[~older, ["station_id", "cell_id"]], on="station_id")
    tested = opened.merge(ratings[RATING].rename(columns={"class": "rated_class"}), on="cell_id", how="left")
    in_range = tested["actual"].between(tested["demand_low"], tested["demand_high"]).astype("boolean")
    return tested.assign(rated_version=version, in_range=in_range.mask(tested["demand"].isna()))
