"""What the hidden stations mean for a planner."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from petro_pipeline.evaluation.metrics import interval
from petro_pipeline.runtime import disk
from petro_pipeline.siting.holdout import BLENDS
from petro_pipeline.siting.map_models import PARTS
from petro_pipeline.siting.schemes import hidden_by_cell
from petro_pipeline.siting.skill import Skill, widened

USEFUL = 0.2
EVIDENCE = {
    "score_place": "the place",
    "score_hardware": "the hardware",
    "score_operator": "operator and price",
    "score": "the site's name and attributes",
}


def skill_of(*lows: float) -> str:
    """Of a test and the easier ones before it, so that a harder test never earns a better word."""
    return "useful" if min(lows) >= USEFUL else "weak" if min(lows) > 0 else "none"


def _against_average(lift: float) -> str:
    return f"{abs(lift - 1):.0%} {'better' if lift >= 1 else 'worse'} than the average"


def _sentence(row: dict[str, Any], among_like: bool, with_words: bool) -> str:
    opening = {
        "useful": "The ranking is useful for choosing sites.",
        "weak": "The ranking beats chance, but weakly: use it to shorten a list, not to choose a site.",
        "none": "The ranking cannot be told from chance on this data, so no estimate is a recommendation.",
    }[row["skill"]]
    places, districts = (
        f"{row[name]:.2f} (95% interval {row[f'{name}_low']:.2f} to {row[f'{name}_high']:.2f})"
        for name in ("rank_correlation", "district_rank_correlation")
    )
    test = f", by place {'and attributes' if with_words else 'alone'} among stations of like hardware," * among_like
    return (
        f"{opening} With {row['stations']:,} stations hidden a group at a time, the rank correlation between "
        f"estimate and real demand{test} was {places}, and "
        f"the tenth rated highest did {_against_average(row['top_tenth_lift'])}. With whole districts hidden it was "
        f"{districts}, and the top tenth did {_against_average(row['district_top_tenth_lift'])}."
    )


def _what_each_adds(skill: Skill, sites: pd.DataFrame) -> str:
    given = sites.drop(columns=["station_id", "cell_id", "lon", "lat", "demand"]).nunique() > 1
    known = [
        True,
        *(
            given.filter(regex=names).any()
            for names in ("^(dc_)?ports$|^power_kw$", "^(operator|price)$", "^name$|^attribute_")
        ),
    ]
    found = {said: skill.correlations(name, among_like=False)[0] for name, said in EVIDENCE.items()}
    (first, alone), *rest = steps = [each for each, is_known in zip(found.items(), known, strict=True) if is_known]
    first += " and the station's age" if given["youth"] else " alone"
    if not rest:
        return "The place is all the evidence there is: the stations do not differ in any design that they give."
    adds = ", ".join(f"{said} {now - before:+z.2f}" for (said, now), (_, before) in zip(rest, steps, strict=False))
    return (
        f"Over all stations, with their whole design known, the rank correlation was {steps[-1][1]:.2f}: "
        f"{first} gave {alone:.2f}, and then {adds}."
    )


def judge(
    holdout: pd.DataFrame,
    sites: pd.DataFrame,
    unit: str,
    seed: int,
    simulated: bool,
    left_out: dict[str, int],
    *,
    with_words: bool,
    unplaced: int = 0,
) -> pd.DataFrame:
    """The choice of place is judged by what the places give: `with_words` where candidates have attributes."""
    cells, districts = (Skill(holdout[holdout["scheme"] == scheme], seed) for scheme in ("cells", "districts"))
    place, hidden = "score_like_with_words" if with_words else "score_like", cells.hidden
    row: dict[str, Any] = {
        **interval("rank_correlation", widened(cells.correlations(place, among_like=True))),
        **interval("overall_rank_correlation", widened(cells.correlations("score", among_like=False))),
        "like_rank_correlation": cells.correlations("score", among_like=True)[0],
        **interval("top_tenth_lift", cells.lifts(place)),
        **interval("district_rank_correlation", widened(districts.correlations(place, among_like=True))),
        "district_top_tenth_lift": districts.lifts(place)[0],
        "coverage": hidden["actual"].between(hidden["demand_low"], hidden["demand_high"]).mean(),
        "stations": len(hidden),
        "stations_left_out": sum(left_out.values()),
        "unit": unit,
        "evidence": _what_each_adds(cells, sites),
    }
    lows = [row[f"{test}rank_correlation_low"] for test in ("overall_", "", "district_")]
    row |= {"skill": skill_of(*lows[:2]), "district_skill": skill_of(*lows)}
    said = ["Simulated data."] * simulated + [_sentence(row, hidden["like"].nunique() > 1, with_words), row["evidence"]]
    if left_out:
        said.append(f"Stations left out: {', '.join(f'{count:,} {reason}' for reason, count in left_out.items())}.")
    if unplaced:
        said.append(f"The list of stations also has {unplaced:,} ids with no usable position, which are not used.")
    return pd.DataFrame([row | {"sentence": " ".join(said)}])


def weigh_parts(holdout: pd.DataFrame, folder: Path, seed: int) -> pd.DataFrame:
    weights, skill = disk.read_json(folder / BLENDS)["all"], Skill(hidden_by_cell(holdout), seed)
    together = skill.correlations("score", among_like=True)
    return pd.DataFrame(
        {
            "part": part,
            "weight": weight / np.sum(weights),
            "alone": skill.correlations(f"part_{part}", among_like=True)[0],
            **interval("adds", together - skill.correlations(f"without_{part}", among_like=True)),
        }
        for part, weight in zip(PARTS, weights, strict=True)
    )
