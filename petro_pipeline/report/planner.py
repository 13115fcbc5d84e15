"""report.html, for a planner, and the files that go into a GIS or a spreadsheet."""

from pathlib import Path

import pandas as pd
import shapely

from petro_pipeline.evaluation.metrics import model_scores
from petro_pipeline.features.demand import mean_demand
from petro_pipeline.geo.grid import Grid
from petro_pipeline.labels.standardizing import left_out, records_of
from petro_pipeline.lake.side_files import LANDMARKS
from petro_pipeline.lake.version import Version
from petro_pipeline.report import figures, sentences
from petro_pipeline.report.drawing import CLASS_COLOURS, Gallery
from petro_pipeline.report.exports import write_csv, write_geojson
from petro_pipeline.report.map_data import map_data
from petro_pipeline.report.pages import files_in, leaflet, render, settings_used
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.study_file import Study

SHORTLIST = 25
MOST_CANDIDATES = 500


def _export(tables: dict[str, pd.DataFrame], grid: Grid, simulated: bool, folder: Path) -> None:
    """Each row carries the verdict, as these files travel without the page."""
    for name, first in (("site_scores", "rank"), ("candidate_scores", "rank"), ("portfolio", "order")):
        table = tables[name].sort_values(first).assign(verdict=tables["verdict"]["skill"].item(), simulated=simulated)
        table = table.astype(dict.fromkeys(table.columns.intersection(["rank", "class"]), "Int64"))
        points = shapely.points(table[["lon", "lat"]].to_numpy())
        shapes = grid.squares(*grid.locate(table["lon"], table["lat"])) if name == "site_scores" else points
        write_csv(table, folder / f"{name}.csv")
        write_geojson(table, shapes, folder / f"{name}.geojson")


def write_report(study: Study, quarter: Quarter, inputs: dict[str, Version], folder: Path) -> pd.DataFrame:
    tables = {name: version.frame() for name, version in inputs.items()}
    grid, verdict, sites = Grid(study.grid.cell_m), tables["verdict"].iloc[0], tables["site_scores"]
    _export(tables, grid, study.simulated, folder)
    gallery = Gallery(folder, study.simulated)
    public = tables["stations"].query("publish")["station_id"]
    moves, backtest = (tables[name][tables[name]["station_id"].isin(public)] for name in ("station_moves", "backtest"))
    figures.hidden_stations(gallery, tables["holdout"], public, verdict["unit"])
    scores = model_scores(
        pd.concat(table for name, table in tables.items() if name.startswith("model_")), "trees", study.seed
    )
    stations = tables["open_stations"].query("publish")
    stations = stations.assign(demand=stations["station_id"].map(mean_demand(tables["station_days"])))
    render(
        "report.html",
        folder / "report.html",
        **{**tables, "verdict": verdict, "backtest": backtest},
        study=study,
        quarter=quarter,
        recommends=verdict["skill"] != "none",
        shortlist=sites[(sites["evidence"] == "ok") & ~sites["excluded"]].nsmallest(SHORTLIST, "rank"),
        listed=tables["candidate_scores"]
        .sort_values("rank" if verdict["skill"] != "none" else "candidate_id")
        .iloc[:MOST_CANDIDATES],
        evidence=sites["evidence"].value_counts().to_dict(),
        scores=scores,
        why_new_sites=sentences.why_new_sites(scores),
        left_out=left_out(records_of(tables["station_days"]), study.labels),
        moved=moves[moves["move"].isin(["changed", "boundary_moved", "closed"])].sort_values(["move", "station_id"]),
        figures=gallery.images,
        settings=settings_used(study, ("labels", "evaluation", "petroberta", "portfolio")),
        versions={name: inputs[name].id for name in ("verdict", "site_scores", "candidate_scores", "portfolio")},
        encoder=inputs["site_scores"].recipe["encoder"],
        map={
            **map_data(tables, stations, grid, inputs["pois"].folder / LANDMARKS),
            "classColours": CLASS_COLOURS,
        },
        leaflet={name: leaflet(name) for name in ("js", "css")},
    )
    return files_in(folder)
