"""The grid, and the daily features of stations and cells."""

import dagster as dg

from petro_pipeline.features.cell_days import cell_features
from petro_pipeline.features.open_stations import find_open_stations
from petro_pipeline.features.station_days import DAILY, find_working_days, station_features
from petro_pipeline.features.visits import find_visits
from petro_pipeline.geo.area import cells_of
from petro_pipeline.geo.grid import Grid
from petro_pipeline.lake.version import Version, data_files
from petro_pipeline.lake.writing import Rows
from petro_pipeline.orchestration.checks import declared
from petro_pipeline.orchestration.reuse import Work, unless_stored
from petro_pipeline.orchestration.session import EARLY
from petro_pipeline.study.study_file import DEMAND_SOURCES

# Nothing is made of sources that do not add up, or that lie apart.
AFTER_THE_LEDGER = ["ledger", "set_aside"]


@dg.asset(**declared("open_stations", EARLY), deps=AFTER_THE_LEDGER)
@unless_stored(inputs=DEMAND_SOURCES, accounts=True)
def open_stations(work: Work, stations: Version, **use: Version) -> Rows:
    """The stations that stand in this quarter. No other counts as a competitor."""
    return find_open_stations(work.quarter, stations.frame(), [version.path for version in use.values()])


@dg.asset(**declared("working_days", EARLY), deps=AFTER_THE_LEDGER)
@unless_stored(inputs=("stations", *DAILY), accounts=True)
def working_days(work: Work, **inputs: Version) -> Rows:
    """The days on which silence at a station means no demand, as its use before and after shows."""
    return find_working_days(work.quarter, data_files(inputs), work.scratch)


@dg.asset(**declared("cells", EARLY), deps=AFTER_THE_LEDGER)
@unless_stored("grid")
def cells(work: Work, boundary: Version, stations: Version, candidates: Version, open_stations: Version) -> Rows:
    """The grid of squares that are rated."""
    grid, places = work.study.grid, (boundary.frame(), stations.frame(), candidates.frame())
    cells = cells_of(Grid(grid.cell_m), grid.margin_m, *places)
    return cells.assign(stations=cells["cell_id"].map(open_stations.frame()["cell_id"].value_counts()).fillna(0))


@dg.asset(**declared("visits", EARLY), deps=AFTER_THE_LEDGER)
@unless_stored()
def visits(work: Work, traces: Version, sessions: Version, open_stations: Version) -> Rows:
    """Vehicles' visits to chargers, which give waits and trip lengths, and are kept out of the traffic."""
    return find_visits(traces.path, sessions.path, open_stations.frame(), work.scratch, work.workers)


@dg.asset(**declared("station_days", EARLY), deps=AFTER_THE_LEDGER)
@unless_stored("timezone", inputs=("stations", *DEMAND_SOURCES, "visits", "working_days"))
def station_days(work: Work, **inputs: Version) -> Rows:
    """How each station ran on each day: the paper's station features, and the measure of demand."""
    tables = data_files(inputs)
    return station_features(work.quarter, work.study.timezone, tables, work.scratch)


@dg.asset(**declared("cell_days", EARLY), deps=AFTER_THE_LEDGER)
@unless_stored("timezone", "grid.cell_m", "layers", inputs=("traces", "visits", "pois", "station_days"))
def cell_days(work: Work, cells: Version, layers: Version, **inputs: Version) -> Rows:
    """What surrounds each cell on each day: the paper's regional features, all known before building."""
    tables = data_files(inputs)
    return cell_features(work.study, work.quarter, cells.frame(), layers.frame(), tables, work.scratch, work.workers)
