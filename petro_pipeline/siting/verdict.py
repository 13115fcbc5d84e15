"""How well hidden stations were ranked, and what that means for a planner."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from petro_pipeline.evaluation.metrics import interval, resampling_weights
from petro_pipeline.runtime import disk
from petro_pipeline.siting.holdout import BLENDS
from petro_pipeline.siting.map_models import PARTS

USEFUL = 0.2
INCREDIBLE = 0.99
"""Demand is capped at this quantile in the top tenth's lift, so that one station does not decide it."""


def _weights(hidden: pd.DataFrame, seed: int) -> np.ndarray:
    cell = pd.factorize(hidden["cell_id"], sort=True)[0]
    return resampling_weights(cell.max() + 1, seed)[:, cell]


def _ranks(values: pd.Series, weights: np.ndarray) -> np.ndarray:
    """[resamples, stations]: each station's midrank among those drawn, less the mean rank."""
    level = np.unique(values, return_inverse=True)[1]
    order = np.argsort(level, kind="stable")
    tied = np.add.reduceat(weights[:, order], np.flatnonzero(np.diff(level[order], prepend=-1)), axis=1)
    return (tied.cumsum(axis=1) - tied / 2)[:, level] - weights.sum(axis=1, keepdims=True) / 2


def _place_demand(hidden: pd.DataFrame) -> pd.Series:
    return hidden["actual"] / hidden["size_factor"]


def rank_correlations(hidden: pd.DataFrame, column: str, seed: int) -> np.ndarray:
    """Spearman's with real demand, allowing for size: on the data, and then on each resample of cells."""
    weights = _weights(hidden, seed)
    ours, real = _ranks(hidden[column], weights), _ranks(_place_demand(hidden), weights)
    spread = np.sqrt((weights * ours**2).sum(axis=1) * (weights * real**2).sum(axis=1))
    return np.divide((weights * ours * real).sum(axis=1), spread, out=np.zeros(len(spread)), where=spread > 0)


def _widened(correlations: np.ndarray) -> np.ndarray:
    """Resampling treats the hidden stations as independent, but each helped to estimate the others.

    Where there is no skill, a chance likeness of two stations counts once for each, which doubles the
    variance. Without this a small city is told too often that it has skill.
    """
    fisher = np.arctanh(correlations.clip(-0.999999, 0.999999))
    return np.tanh(fisher[0] + np.sqrt(2) * (fisher - fisher[0]))


def _lifts(hidden: pd.DataFrame, seed: int) -> np.ndarray:
    hidden = hidden.sort_values(["score", "station_id"], ascending=False)
    weights, demand = _weights(hidden, seed), _place_demand(hidden)
    demand = demand.clip(upper=demand.quantile(INCREDIBLE, interpolation="lower")).to_numpy()
    tenth = np.ceil(weights.sum(axis=1, keepdims=True) / 10)
    top = np.diff(np.minimum(weights.cumsum(axis=1), tenth), axis=1, prepend=0)
    with np.errstate(invalid="ignore"):
        return (top @ demand / tenth[:, 0]) / (weights @ demand / weights.sum(axis=1))


def skill_of(low: float) -> str:
    return "useful" if low >= USEFUL else "weak" if low > 0 else "none"


def _against_average(lift: float) -> str:
    return f"{abs(lift - 1):.0%} {'better' if lift >= 1 else 'worse'} than the average"


def _sentence(row: dict[str, Any], sized: bool) -> str:
    opening = {
        "useful": "The ranking is useful for choosing sites.",
        "weak": "The ranking beats chance, but weakly: use it to shorten a list, not to choose a site.",
        "none": "The ranking cannot be told from chance on this data, so nothing here is a recommendation.",
    }[row["skill"]]
    overall, districts = (
        f"{row[name]:.2f} (95% interval {row[f'{name}_low']:.2f} to {row[f'{name}_high']:.2f})"
        for name in ("rank_correlation", "district_rank_correlation")
    )
    return (
        f"{opening} With {row['stations']:,} stations hidden a group at a time, the rank correlation between "
        f"estimate and real demand{', allowing for size,' * sized} was {overall}, and the tenth "
        f"rated highest did {_against_average(row['top_tenth_lift'])}. With whole districts hidden it was "
        f"{districts}, and the top tenth did {_against_average(row['district_top_tenth_lift'])}."
    )


def judge(holdout: pd.DataFrame, unit: str, seed: int, simulated: bool, left_out: dict[str, int]) -> pd.DataFrame:
    cells, districts = (holdout[holdout["scheme"] == scheme] for scheme in ("cells", "districts"))
    row: dict[str, Any] = {
        **interval("rank_correlation", _widened(rank_correlations(cells, "score", seed))),
        **interval("top_tenth_lift", _lifts(cells, seed)),
        **interval("district_rank_correlation", _widened(rank_correlations(districts, "score", seed))),
        "district_top_tenth_lift": _lifts(districts, seed)[0],
        "coverage": cells["actual"].between(cells["demand_low"], cells["demand_high"]).mean(),
        "stations": len(cells),
        "stations_left_out": sum(left_out.values()),
        "unit": unit,
    }
    row |= {
        "skill": skill_of(row["rank_correlation_low"]),
        "district_skill": skill_of(row["district_rank_correlation_low"]),
    }
    sentence = "Simulated data. " * simulated + _sentence(row, bool((cells["size_factor"] != 1).any()))
    if left_out:
        sentence += f" Stations left out: {', '.join(f'{count:,} {reason}' for reason, count in left_out.items())}."
    return pd.DataFrame([row | {"sentence": sentence}])


def weigh_parts(holdout: pd.DataFrame, folder: Path, seed: int) -> pd.DataFrame:
    weights = disk.read_json(folder / BLENDS)["all"]
    cells = holdout[holdout["scheme"] == "cells"]
    together = rank_correlations(cells, "score", seed)
    return pd.DataFrame(
        {
            "part": part,
            "weight": weight / sum(weights),
            "alone": rank_correlations(cells, f"part_{part}", seed)[0],
            **interval("adds", together - rank_correlations(cells, f"without_{part}", seed)),
        }
        for part, weight in zip(PARTS, weights, strict=True)
    )
