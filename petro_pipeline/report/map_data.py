"""What the report's map draws, and says of whatever is opened on it."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from petro_pipeline.geo.grid import Grid
from petro_pipeline.planning.coverage import Unreached
from petro_pipeline.report.bearings import lines_of, names_of
from petro_pipeline.report.drawing import shades
from petro_pipeline.report.packing import pack, to_three_figures
from petro_pipeline.siting.designs import HARDWARE, OWN, TYPICAL, each_in_words, in_words
from petro_pipeline.study.study_file import Study

ESTIMATE = ["demand", "demand_low", "demand_high"]
GROUNDS = ["place_name", "excluded", "class", "reasons", "similar_1", "similar_2", "similar_3"]
FEWEST_PEOPLE = 5
"""A cell with fewer is shown as having none, as the population may be given by household."""


def _estimates(scores: pd.DataFrame, design: int) -> pd.DataFrame:
    return scores[ESTIMATE].apply(to_three_figures).join(scores["evidence"]).add_suffix(f":{design}")


def _with_designs(rated: pd.DataFrame, key: str, scores: pd.DataFrame, designs: list[str]) -> pd.DataFrame:
    """Design 0 is the place as `rated`. A candidate that gives its own ports is that under every design."""
    columns = [rated[GROUNDS], _estimates(rated, 0)]
    for number, name in enumerate(designs, 1):
        own = scores[scores["design"].isin([name, OWN])].set_index("site").reindex(rated[key])
        columns.append(_estimates(own.set_axis(rated.index), number))
    return pd.concat(columns, axis=1)


def _out_of_reach(residents: pd.DataFrame, stations: pd.DataFrame, within_m: float, grid: Grid) -> pd.Series:
    """By cell, before the plan."""
    unreached = Unreached.of(residents, stations, within_m).residents
    people = unreached["people"].groupby(grid.cell_ids(unreached["lon"], unreached["lat"])).sum().round()
    return to_three_figures(people[people >= FEWEST_PEOPLE])


def map_data(study: Study, tables: dict[str, pd.DataFrame], plan: pd.DataFrame, roads: Path) -> str:
    grid, verdict, scores = Grid(study.grid.cell_m), tables["verdict"].iloc[0], tables["design_scores"]
    sites = tables["site_scores"].merge(tables["cells"][["cell_id", "grid_row", "grid_col"]])
    sites, listed = sites.sort_values(["grid_row", "grid_col"]), tables["candidate_scores"]
    offered = scores[~scores["design"].isin([OWN, TYPICAL])].groupby("design")[HARDWARE].first()
    of_cells, of_candidates = ([], [*offered.index]) if len(listed) else ([*offered.index], [])
    cells = sites[["grid_row", "grid_col"]].join(_with_designs(sites, "cell_id", scores, of_cells))
    stations, position = tables["network"].query("publish"), ["lon", "lat"]
    if study.coverage:
        cells["people"] = sites["cell_id"].map(
            _out_of_reach(tables["residents"], stations, study.coverage.within_m, grid)
        )
    candidates = listed[["candidate_id", "name", *position]].round(6).assign(hardware=each_in_words(listed))
    candidates["own"] = listed["candidate_id"].isin(scores.loc[scores["design"] == OWN, "site"])
    figures = stations[["actual", *ESTIMATE]].apply(to_three_figures)
    rows, classes = np.unique(sites["grid_row"]), tables["station_clusters"]["description"]
    designs: list[dict[str, Any]] = [{"name": "typical station", "hardware": in_words(sites[HARDWARE].median())}]
    return pack(
        {
            "cells": cells,
            "candidates": candidates.join(_with_designs(listed, "candidate_id", scores, of_candidates)),
            "stations": stations[["station_id", "name", "operator", "advice", "why", *position]]
            .round(6)
            .assign(hardware=each_in_words(stations), **figures),
            "plan": plan[["order", "where", "site", "action", "design", "district", *position]].round(6),
            "names": names_of(tables),
        },
        unit=verdict["unit"],
        recommends=verdict["skill"] != "none",
        firstYear=tables["ramp"]["share"].mean(),
        reach=study.coverage and study.coverage.within_m,
        grid={
            "size": grid.cell_m,
            "height": grid.height,
            "widths": dict(zip(map(str, rows), grid.width(rows).tolist(), strict=True)),
        },
        designs=designs + [{"name": name, "hardware": in_words(row)} for name, row in offered.iterrows()],
        classes=[
            {"description": said, "colour": colour}
            for said, colour in zip(classes, shades(len(classes))[::-1], strict=True)
        ],
        shades=shades(6),
        lines=lines_of(tables, roads),
    )
