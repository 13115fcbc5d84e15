"""report.html, for a planner, and the files that go into a GIS or a spreadsheet."""

from pathlib import Path

import pandas as pd
import shapely

from petro_pipeline.evaluation.metrics import model_scores
from petro_pipeline.features.demand import mean_demand
from petro_pipeline.geo.grid import Grid
from petro_pipeline.labels.standardizing import left_out, records_of
from petro_pipeline.lake.side_files import LANDMARKS
from petro_pipeline.lake.tables import TABLES
from petro_pipeline.lake.version import Version
from petro_pipeline.report import figures, sentences
from petro_pipeline.report.drawing import CLASS_COLOURS, Gallery
from petro_pipeline.report.exports import write_csv, write_geojson
from petro_pipeline.report.map_data import map_data
from petro_pipeline.report.pages import files_in, leaflet, render, settings_used
from petro_pipeline.report.plan import present_plan
from petro_pipeline.siting.backtest import summarize
from petro_pipeline.siting.designs import HARDWARE, OWN, in_words
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.study_file import Study

SHORTLIST = 25
MOST_LISTED = 500
KINDS = {"integer": "Int64", "boolean": "boolean"}
"""As pandas would otherwise write an empty whole number's neighbours as 1.0."""


def _export(tables: dict[str, pd.DataFrame], grid: Grid, simulated: bool, folder: Path) -> None:
    """Each row carries the verdict, as these files travel without the page."""
    for name, first in (("site_scores", "rank"), ("candidate_scores", "rank"), ("portfolio", "order")):
        table = tables[name].sort_values(first).assign(verdict=tables["verdict"]["skill"].item(), simulated=simulated)
        table = table.astype({each.name: KINDS[each.type] for each in TABLES[name].own_columns if each.type in KINDS})
        points = shapely.points(table[["lon", "lat"]].to_numpy())
        shapes = grid.squares(*grid.locate(table["lon"], table["lat"])) if name == "site_scores" else points
        write_csv(table, folder / f"{name}.csv")
        write_geojson(table, shapes, folder / f"{name}.geojson")


def _by_design(scores: pd.DataFrame) -> pd.DataFrame:
    """Each design at its best place, beside its middling one. One that is `unlike` everywhere has neither."""
    offered = scores[scores["design"] != OWN]
    sound = offered[(offered["evidence"] == "ok") & ~offered["excluded"]]
    best = sound.sort_values("rank").drop_duplicates("design").drop(columns=HARDWARE)
    designs = offered.groupby("design")[HARDWARE].first()
    designs = designs.assign(middling=sound.groupby("design")["demand"].median()).reset_index()
    return designs.assign(hardware=[in_words(row) for _, row in designs.iterrows()]).merge(best, "left", "design")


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
    tables = {name: version.frame() for name, version in inputs.items()}
    grid, verdict, sites = Grid(study.grid.cell_m), tables["verdict"].iloc[0], tables["site_scores"]
    _export(tables, grid, study.simulated, folder)
    gallery = Gallery(folder, study.simulated)
    public = tables["stations"].query("publish")["station_id"]
    moves = tables["station_moves"][tables["station_moves"]["station_id"].isin(public)]
    tested = _public_openings(earlier, inputs["backtest"], tables["stations"])
    figures.hidden_stations(gallery, tables["holdout"], public, verdict["unit"])
    predictions = pd.concat(table for name, table in tables.items() if name.startswith("model_"))
    scores = model_scores(predictions, "trees", study.seed) if len(predictions) else None
    stations = tables["open_stations"].query("publish")
    stations = stations.assign(demand=stations["station_id"].map(mean_demand(tables["station_days"])))
    plan = present_plan(study, quarter, tables, inputs["portfolio"].lacks, gallery, folder)
    render(
        "report.html",
        folder / "report.html",
        **{**tables, **plan, "verdict": verdict, "backtest": tested},
        study=study,
        quarter=quarter,
        recommends=verdict["skill"] != "none",
        shortlist=sites[(sites["evidence"] == "ok") & ~sites["excluded"]].nsmallest(SHORTLIST, "rank"),
        listed=tables["candidate_scores"]
        .sort_values("rank" if verdict["skill"] != "none" else "candidate_id")
        .iloc[:MOST_LISTED],
        evidence=sites["evidence"].value_counts().to_dict(),
        scores=scores,
        why_new_sites=inputs["model_trees"].lacks or sentences.why_new_sites(scores),
        openings=summarize(tested),
        untested=inputs["backtest"].lacks,
        typical=in_words(sites[HARDWARE].median()),
        designs=_by_design(tables["design_scores"]),
        most_listed=MOST_LISTED,
        left_out=left_out(records_of(tables["station_days"]), study.labels),
        moved=moves[moves["move"].isin(["changed", "boundary_moved", "closed"])].sort_values(["move", "station_id"]),
        figures=gallery.images,
        settings=settings_used(study, ("labels", "evaluation", "petroberta", "finance", "portfolio")),
        versions={name: inputs[name].id for name in ("verdict", "site_scores", "candidate_scores", "portfolio")},
        encoder=inputs["site_scores"].recipe["encoder"],
        map={
            **map_data(tables, stations, grid, inputs["pois"].folder / LANDMARKS),
            "classColours": CLASS_COLOURS,
        },
        leaflet={name: leaflet(name) for name in ("js", "css")},
    )
    return files_in(folder)
