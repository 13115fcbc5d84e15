"""Weights for the parts, learned from estimates at hidden stations."""

import numpy as np
import pandas as pd
from scipy.optimize import nnls

PRIOR = {"petroberta": 0.1, "nearby": 0.1, "trees": 0.4, "gaussian_process": 0.4}
PRIOR_STATIONS = 20
"""The pull towards those weights, which keeps a small city's from following its noise."""


def blend_weights(parts: pd.DataFrame, scores: pd.Series) -> np.ndarray:
    """Each column is a part's estimates, made without that station's cell."""
    prior, pull = np.array([PRIOR[name] for name in parts]), np.sqrt(PRIOR_STATIONS)
    weights = nnls(np.vstack([parts, pull * np.eye(len(prior))]), np.append(scores, pull * prior / prior.sum()))[0]
    # With no skill anywhere the weights vanish; the faintest blend still gives an order to test.
    return weights + 0.01 * prior
