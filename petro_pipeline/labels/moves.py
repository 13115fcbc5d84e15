"""Tells stations that changed between two quarters from class boundaries that moved."""

import numpy as np
import pandas as pd

from petro_pipeline.features.demand import demand_column, mean_demand
from petro_pipeline.labels.classes import Classes

DRIFT_SHARE = 0.2


def commonest(records: pd.DataFrame, classes: np.ndarray | pd.Series) -> pd.Series:
    """Each station's most frequent class; the busier one in a tie."""
    return pd.crosstab(records["station_id"], np.asarray(classes)).idxmax(axis=1)


def _measurable(records: pd.DataFrame, previous: Classes) -> bool:
    return bool(records[previous.space.features].notna().any().all())


def station_moves(records: pd.DataFrame, classes: Classes, before: pd.DataFrame, previous: Classes) -> pd.DataFrame:
    moves = pd.DataFrame(
        {
            "previous_class": commonest(before, previous.assign(before)),
            "class": commonest(records, classes.assign(records)),
            "class_on_previous": commonest(records, previous.assign(records))
            if _measurable(records, previous)
            else np.nan,
            "previous_demand": mean_demand(before, demand_column(records)),
            "demand": mean_demand(records),
        }
    )
    tests = {
        "opened": moves["previous_class"].isna(),
        "closed": moves["class"].isna(),
        "not_comparable": moves["class_on_previous"].isna(),
        "changed": moves["class_on_previous"] != moves["previous_class"],
        "boundary_moved": moves["class"] != moves["previous_class"],
    }
    return moves.assign(move=np.select(list(tests.values()), list(tests), "same")).reset_index(names="station_id")


def class_drift(records: pd.DataFrame, classes: Classes, previous: Classes, previous_quarter: str) -> pd.DataFrame:
    if classes.space.features == previous.space.features and len(classes.centroids) == len(previous.centroids):
        share = float(np.mean(classes.assign(records) != previous.assign(records)))
        drifted = share > DRIFT_SHARE
        sentence = f"{share:.0%} of this quarter's records would have another class on {previous_quarter}'s boundaries"
        sentence += (
            ", so a class does not mean what it meant then." if drifted else ", so the classes have kept their meaning."
        )
    else:
        share, drifted = np.nan, True
        sentence = (
            f"The features or the number of classes differ from {previous_quarter}'s, so classes cannot be compared."
        )
    row = {
        "previous_quarter": previous_quarter,
        "relabelled_share": share,
        "drifted": drifted,
        "sentence": sentence,
    }
    return pd.DataFrame([row])
