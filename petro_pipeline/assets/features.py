"""The grid, and the daily features of stations and cells."""

from __future__ import annotations

from typing import TYPE_CHECKING

from petro_pipeline.assets.step import Stage, Task
from petro_pipeline.lake.version import Version

if TYPE_CHECKING:
    from petro_pipeline.lake.writing import Rows

STEPS = Stage("features", early=True, after=("ledger", "set_aside"))


@STEPS.step()
def open_stations(task: Task, stations: Version, sessions: Version, meters: Version, totals: Version) -> Rows:
    from petro_pipeline.features.open_stations import open_stations

    return open_stations(task.quarter, stations.frame(), [sessions.path, meters.path], totals.frame())


@STEPS.step("grid")
def cells(task: Task, boundary: Version, stations: Version, candidates: Version, open_stations: Version) -> Rows:
    from petro_pipeline.geo.area import cells_of
    from petro_pipeline.geo.grid import Grid

    grid, places = task.study.grid, (boundary.frame(), stations.frame(), candidates.frame())
    cells = cells_of(Grid(grid.cell_m), grid.margin_m, *places)
    return cells.assign(stations=cells["cell_id"].map(open_stations.frame()["cell_id"].value_counts()).fillna(0))


@STEPS.step()
def visits(task: Task, traces: Version, sessions: Version, open_stations: Version) -> Rows:
    from petro_pipeline.features.visits import find_visits

    return find_visits(traces.path, sessions.path, open_stations.frame(), task.scratch, task.workers)


@STEPS.step("timezone", gathers=("stations", "sessions", "meters", "totals", "visits"))
def station_days(task: Task, **inputs: Version) -> Rows:
    from petro_pipeline.features.station_days import station_days

    tables = {name: version.path for name, version in inputs.items()}
    return station_days(task.quarter, task.study.timezone, tables, task.scratch)


@STEPS.step("timezone", "grid.cell_m", "layers", gathers=("traces", "visits", "pois", "station_days"))
def cell_days(task: Task, cells: Version, layers: Version, **inputs: Version) -> Rows:
    from petro_pipeline.features.cell_days import cell_days

    tables = {name: version.path for name, version in inputs.items()}
    return cell_days(task.study, task.quarter, cells.frame(), layers.frame(), tables, task.scratch, task.workers)
