"""report.html, for a planner, and the files that go into a GIS or a spreadsheet."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from petro_pipeline.evaluation.metrics import model_scores
from petro_pipeline.geo.grid import Grid
from petro_pipeline.geo.place_names import CREDIT, place_names
from petro_pipeline.labels.classes import class_names
from petro_pipeline.labels.standardizing import left_out, records_of
from petro_pipeline.lake.frames import in_blocks
from petro_pipeline.lake.side_files import ROADS
from petro_pipeline.lake.version import Version
from petro_pipeline.report import figures, sentences, summary
from petro_pipeline.report.drawing import Gallery
from petro_pipeline.report.exports import with_types, write_csv, write_geojson
from petro_pipeline.report.listings import candidates_in_order, designs_compared
from petro_pipeline.report.map_data import ESTIMATE, map_data
from petro_pipeline.report.pages import files_in, leaflet, render, settings_used
from petro_pipeline.report.plan import present_plan
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.siting.backtest import summarize
from petro_pipeline.siting.designs import HARDWARE
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.study_file import Study

EXPORTS = {"site_scores": "rank", "candidate_scores": "rank", "portfolio": "order"}
"""With the column that each is sorted by."""
ROWS_AT_ONCE = 20_000
NEEDED = {"design_scores": ("design", "site", *HARDWARE, *ESTIMATE, "evidence", "excluded", "new_operator")}
"""Of a table that may have millions of rows."""


def _points(rows: pd.DataFrame) -> np.ndarray:
    return shapely.points(rows[["lon", "lat"]].to_numpy())


def _squares(grid: Grid, rows: pd.DataFrame) -> np.ndarray:
    return grid.squares(*grid.locate(rows["lon"], rows["lat"]))


def _export(tables: dict[str, pd.DataFrame], grid: Grid, simulated: bool, folder: Path) -> None:
    """Each row carries the verdict, as these files travel without the page."""
    for name, first in EXPORTS.items():
        table = tables[name].merge(tables["portfolio_reasons"]) if name == "portfolio" else tables[name]
        table = with_types(table, name).assign(verdict=tables["verdict"]["skill"].item(), simulated=simulated)
        order = table[first].reset_index(drop=True).sort_values(kind="stable").index
        blocks = in_blocks(order, ROWS_AT_ONCE) or [order]
        shape = partial(_squares, grid) if name == "site_scores" else _points
        pieces = [
            partial(write_csv, map(table.take, blocks), folder / f"{name}.csv"),
            partial(write_geojson, map(table.take, blocks), shape, folder / f"{name}.geojson"),
        ]
        Workers().map("writing the exports", pieces)


def _public_openings(earlier: list[Version], backtest: Version, stations: pd.DataFrame) -> pd.DataFrame:
    """One that has since left the list counts unless it left private, or the record would be of the survivors."""
    tested = pd.concat(
        each.frame().assign(quarter=each.quarter) for each in (*earlier, backtest) if each.table == "backtest"
    )
    lists = pd.concat([*(each.frame() for each in earlier if each.table == "stations"), stations])
    public = lists.groupby("station_id")["publish"].last()
    return tested[tested["station_id"].isin(public.index[public.eq(True)])].reindex(
        columns=[*backtest.frame(), "quarter"]
    )


def write_report(
    study: Study, quarter: Quarter, inputs: dict[str, Version], earlier: list[Version], folder: Path
) -> pd.DataFrame:
    """`earlier` are the backtests and stations of the earlier quarters, oldest first."""
    tables = {name: version.frame(columns=NEEDED.get(name, ())) for name, version in inputs.items()}
    grid, verdict, sites = Grid(study.grid.cell_m), tables["verdict"].iloc[0], tables["site_scores"]
    _export(tables, grid, study.simulated, folder)
    gallery = Gallery(folder, study.simulated)
    public = tables["stations"].query("publish")["station_id"]
    moves = tables["station_moves"][tables["station_moves"]["station_id"].isin(public)]
    tested = _public_openings(earlier, inputs["backtest"], tables["stations"])
    figures.hidden_stations(gallery, tables["holdout"], public, verdict["unit"])
    predictions = pd.concat(table for name, table in tables.items() if name.startswith("model_"))
    scores = model_scores(predictions, "trees", study.seed) if len(predictions) else None
    plan = present_plan(study, quarter, tables, inputs["portfolio"].lacks, gallery, folder)
    gaps, recommends, openings = tables["coverage_gaps"], verdict["skill"] != "none", summarize(tested)
    shown = {
        "verdict": verdict,
        "backtest": tested,
        "candidates": candidates_in_order(tables["candidate_scores"], plan["portfolio"], recommends),
        "coverage_gaps": gaps.assign(place_name=place_names(gaps, tables["named_places"])),
    }
    render(
        "report.html",
        folder / "report.html",
        **tables | plan | shown,
        study=study,
        quarter=quarter,
        recommends=recommends,
        trust=(summary.TRUST[verdict["skill"]], summary.how_far_to_trust(verdict, tables["holdout"], openings)),
        evidence=sites["evidence"].value_counts().to_dict(),
        scores=scores,
        why_new_sites=inputs["model_trees"].lacks or sentences.why_new_sites(scores, predictions),
        openings=openings,
        untested=inputs["backtest"].lacks,
        has_hardware=sites[HARDWARE].notna().any(axis=None),
        designs=designs_compared(tables["design_scores"], plan["portfolio"]),
        class_names=class_names(len(tables["station_clusters"])),
        station_names=tables["stations"].query("publish").set_index("station_id")["name"].dropna().to_dict(),
        left_out=left_out(records_of(tables["station_days"]), study.labels),
        moved=moves[moves["move"].isin(["changed", "boundary_moved", "closed"])].sort_values(["move", "station_id"]),
        figures=gallery.images,
        settings=settings_used(study, ("labels", "evaluation", "petroberta", "finance", "portfolio")),
        versions={name: inputs[name].id for name in ("verdict", *EXPORTS)},
        encoder=inputs["site_scores"].recipe["encoder"],
        map=map_data(study, tables, plan["portfolio"], inputs["pois"].folder / ROADS),
        credits=[CREDIT, *["Roads © OpenStreetMap contributors"] * (inputs["pois"].folder / ROADS).exists()],
        tiles_from="/".join(study.report.tiles.split("/")[:3]),
        leaflet={name: leaflet(name) for name in ("js", "css")},
    )
    return files_in(folder)
