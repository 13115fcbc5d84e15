"""A table at a glance. Dagster keeps this outside the lake, so it holds no personal row and no private station."""

import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

from petro_pipeline.evaluation.cross_validation import features_of
from petro_pipeline.features.demand import demand_unit
from petro_pipeline.labels.classes import Classes
from petro_pipeline.lake.database import connect
from petro_pipeline.lake.schema import SPAN, Table
from petro_pipeline.lake.version import Version
from petro_pipeline.report import figures
from petro_pipeline.report.drawing import Gallery

MOST_COLUMNS, LONGEST_TEXT = 40, 800
_ESTIMATE = "demand, demand_low, demand_high"
_SCORES = "protocol, accuracy, accuracy_low, accuracy_high, f1 FROM shown ORDER BY protocol, accuracy DESC LIMIT 30"
_BEST = f"{_ESTIMATE}, class, reasons FROM shown WHERE evidence = 'ok' AND NOT excluded ORDER BY rank LIMIT 10"
_CASE = "action, design, site, demand_added, cost, npv, npv_low, npv_high, payback_years"
_OF_NO_PRIVATE = "station_id IS NULL OR station_id IN (FROM public)"
_ACCURACY = "protocol, avg((class = predicted)::INT) AS accuracy FROM everyone GROUP BY ALL ORDER BY 2, 3 DESC"
_ALL = "* FROM shown LIMIT 40"
ANSWERS = {
    **dict.fromkeys(("ledger", "findings", "cluster_diagnostics", "demand_parts", "ramp", "report", "effects"), _ALL),
    **dict.fromkeys(("assumptions", "plan_totals", "sensitivity", "alternatives", "coverage", "coverage_gaps"), _ALL),
    "portfolio": f'"order", {_CASE} FROM shown LIMIT 40',
    "business_cases": f"{_CASE} FROM shown WHERE evidence = 'ok' AND NOT excluded "
    "ORDER BY npv DESC, demand_added DESC, site LIMIT 10",
    "cash_flows": "year, sum(demand) AS demand, sum(revenue) AS revenue, sum(costs) AS costs, sum(cash) AS cash "
    "FROM shown GROUP BY 1 ORDER BY 1",
    "network": "advice, count(*) AS stations, median(actual) AS median_demand FROM shown GROUP BY 1 ORDER BY 1",
    "station_clusters": "class, description, stations, energy_kwh, charging_hours FROM shown",
    "set_aside": "source, reason, count(*) AS rows FROM everyone GROUP BY ALL ORDER BY ALL",
    "station_labels": "class, count(*) AS records FROM everyone GROUP BY 1 ORDER BY 1",
    "station_moves": "move, count(*) AS stations FROM shown GROUP BY 1 ORDER BY 2 DESC, 1",
    "class_drift": "sentence, drifted, relabelled_share FROM shown",
    "predictions": f"model, {_ACCURACY}",
    "model_scores": f"model, {_SCORES}",
    "ablation": f"features, {_SCORES}",
    "variants": f"variant, {_SCORES}",
    "station_sites": "station_id, demand, ports, power_kw FROM shown ORDER BY demand DESC, 1 LIMIT 10",
    "holdout": f"station_id, actual, {_ESTIMATE} FROM shown WHERE scheme = 'cells' ORDER BY demand DESC, 1 LIMIT 10",
    "verdict": "skill, sentence, rank_correlation, coverage, stations FROM shown",
    "site_scores": f"rank, place_name, lat, lon, {_BEST}",
    "candidate_scores": f"rank, candidate_id, name, {_BEST}",
    "design_scores": f"design, site, {_ESTIMATE}, first_year FROM shown WHERE evidence = 'ok' AND NOT excluded "
    "QUALIFY row_number() OVER (PARTITION BY design ORDER BY demand DESC, site) <= 3 ORDER BY design, demand DESC",
    "calibration": "kind, stations, coverage, round(estimated_total / real_total, 2) AS of_real FROM shown "
    "WHERE stations >= 5",
    "backtest": f"station_id, actual, {_ESTIMATE}, in_range FROM shown LIMIT 20",
}
"""`shown` is what may be published. Only counts and shares are taken of `everyone`."""
STORED_FIGURES = ("sensitivity", "budget_curve", "hidden_stations", "models", "figure_9_confusion")


def _cell(value: object) -> str:
    """As inline code, in which users' text cannot become a link, an image or markup."""
    text = f"{value:.6g}" if isinstance(value, float) else str(value)[:LONGEST_TEXT]
    return "" if value is None else "`" + re.sub(r"[`|\\\r\n]", " ", text) + " `"


def markdown(header: list[str], body: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body])


def _table(header: list[str], body: list[Any]) -> str:
    return markdown([*map(_cell, header)], [[*map(_cell, row)] for row in body]) if body else "There are no rows."


def _filled(path: Path) -> str:
    file = pq.read_metadata(path)
    counted = "runs of equal days" if SPAN in file.schema.names else "rows"
    groups = [group for n in range(file.num_row_groups) if (group := file.row_group(n)).num_rows]
    counts = [
        [name, sum(group.num_rows - group.column(n).statistics.null_count for group in groups)]
        for n, name in enumerate(file.schema.names)
        if name != SPAN
    ]
    return "The rows are personal data, and are not shown.\n\n" + _table(["column", f"{counted} with a value"], counts)


def _public(tables: dict[str, Version]) -> pd.Series:
    return tables["stations"].frame().query("publish")["station_id"] if "stations" in tables else pd.Series(dtype="str")


def rows(table: Table, version: Version, tables: dict[str, Version]) -> str:
    """As Markdown. `tables` has the stations, where rows are theirs."""
    names = pq.read_schema(version.path).names
    answer = ANSWERS.get(table.name) or (f"model, {_ACCURACY}" if "predicted" in names else None)
    if table.personal and not answer:
        return _filled(version.path)
    if not version.rows:
        return _table([], [])
    hidden = ("geometry", "quarter", "stations" if table.name == "cells" else "")
    columns = ", ".join(f'"{name}"' for name in [name for name in names if name not in hidden][:MOST_COLUMNS])
    where = "publish" if "publish" in names else _OF_NO_PRIVATE if "station_id" in names else "true"
    with connect(
        version.folder, {"everyone": version.path, "public": _public(tables).to_frame()}, threads=1
    ) as database:
        shown = f"WITH shown AS (SELECT {columns} FROM everyone WHERE {where})"
        result = database.sql(f"{shown} SELECT {answer or '* FROM shown LIMIT 5'}")
        return _table(result.columns, [list(row.values()) for row in result.to_arrow_table().to_pylist()])


def _clusters(gallery: Gallery, version: Version, tables: dict[str, Version]) -> None:
    figures.clusters(gallery, Classes.load(version.folder), tables["station_days"].frame(), _public(tables))
    figures.class_sizes(gallery, version.frame())


DRAWN: dict[str, Callable[[Gallery, Version, dict[str, Version]], object]] = {
    "cluster_diagnostics": lambda gallery, version, _: figures.curves(gallery, version.frame(), None),
    "station_clusters": _clusters,
    "model_scores": lambda gallery, version, _: figures.models(gallery, version.frame()),
    "variants": lambda gallery, version, _: figures.variants(gallery, version.frame()),
    "ablation": lambda gallery, version, tables: figures.ablations(
        gallery, version.frame(), features_of(tables["records"].frame())
    ),
    "holdout": lambda gallery, version, tables: figures.hidden_stations(
        gallery, version.frame(), _public(tables), demand_unit(tables["station_days"].frame())
    ),
}


def has_pictures(version: Version) -> bool:
    return not version.lacks and (version.table in DRAWN or (version.folder / "figures").is_dir())


def pictures(version: Version, tables: dict[str, Version], simulated: bool) -> dict[str, bytes]:
    """The table's figures as PNG, by name. `tables` has its inputs and the stations."""
    with TemporaryDirectory(prefix="petro-") as folder:
        gallery = Gallery(Path(folder), simulated, for_a_page=False)
        if draw := DRAWN.get(version.table):
            draw(gallery, version, tables)
        stored = [version.folder / "figures" / f"{name}.png" for name in STORED_FIGURES]
        return {path.stem: path.read_bytes() for path in [*sorted(gallery.folder.iterdir()), *stored] if path.exists()}
