"""The two ways in which the hold-out hides stations."""

import pandas as pd

SCHEMES = {"cells": "new_sites", "districts": "district"}
"""Each with the column of `station_sites` that holds its folds."""


def hidden_by_cell(holdout: pd.DataFrame) -> pd.DataFrame:
    """A row for each station. Hiding whole districts only shows how far the estimate carries."""
    return holdout[holdout["scheme"] == "cells"]
