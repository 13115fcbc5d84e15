"""The user's files, read and accounted for."""

import dagster as dg

from petro_pipeline.lake.side_files import LEDGER, SET_ASIDE
from petro_pipeline.lake.version import Version, data_files
from petro_pipeline.lake.writing import Rows
from petro_pipeline.orchestration.checks import declared
from petro_pipeline.orchestration.reuse import Work, unless_stored
from petro_pipeline.orchestration.session import EARLY, PLANNING
from petro_pipeline.sources.boundary import read_boundary
from petro_pipeline.sources.candidates import read_candidates
from petro_pipeline.sources.districts import read_districts
from petro_pipeline.sources.exclusions import read_exclusions
from petro_pipeline.sources.layers import read_layers
from petro_pipeline.sources.meters import read_meters
from petro_pipeline.sources.pois import read_pois
from petro_pipeline.sources.polls import read_polls
from petro_pipeline.sources.quality.findings import inspect
from petro_pipeline.sources.quality.same_place import refuse_if_apart
from petro_pipeline.sources.reading.intake import Intake, gathered
from petro_pipeline.sources.reading.station_ids import listed_ids
from petro_pipeline.sources.sessions import read_sessions
from petro_pipeline.sources.stations import read_stations
from petro_pipeline.sources.supply import read_supply
from petro_pipeline.sources.totals import read_totals
from petro_pipeline.sources.traces import read_traces
from petro_pipeline.study.study_file import SOURCES

READING = ("timezone", "limits")
ACCOUNTED = tuple(name for name in SOURCES if name not in ("exclusions", "boundary"))


def _intake(work: Work) -> Intake:
    return Intake(work.study, work.quarter, work.folder, work.scratch, work.workers)


@dg.asset(**declared("stations", EARLY))
@unless_stored("stations", "polls", "grid.cell_m", *READING)
def stations(work: Work) -> Rows:
    """The charging stations, each once and as it stood in the quarter, with their position and design."""
    return read_stations(_intake(work))


@dg.asset(**declared("sessions", EARLY))
@unless_stored("sessions", *READING)
def sessions(work: Work, stations: Version) -> Rows:
    """The quarter's charging sessions, cleaned, with vehicles under pseudonyms."""
    return read_sessions(_intake(work), listed_ids(stations.path))


@dg.asset(**declared("meters", EARLY))
@unless_stored("meters", *READING)
def meters(work: Work, stations: Version) -> Rows:
    """Each station's use in each interval, for networks that export meter readings."""
    return read_meters(_intake(work), listed_ids(stations.path))


@dg.asset(**declared("polls", EARLY))
@unless_stored("polls", *READING)
def polls(work: Work, stations: Version) -> Rows:
    """How many of each station's ports were in use at each poll, for networks that publish a status feed."""
    return read_polls(_intake(work), listed_ids(stations.path))


@dg.asset(**declared("totals", EARLY))
@unless_stored("totals", *READING)
def totals(work: Work, stations: Version) -> Rows:
    """Each station's sums over each period, for networks that publish nothing finer."""
    return read_totals(_intake(work), listed_ids(stations.path))


@dg.asset(**declared("traces", EARLY))
@unless_stored("traces", *READING)
def traces(work: Work) -> Rows:
    """Vehicles' GPS fixes, cleaned and under pseudonyms, from which traffic is counted."""
    return read_traces(_intake(work))


@dg.asset(**declared("pois", EARLY))
@unless_stored("pois", *READING)
def pois(work: Work) -> Rows:
    """Points of interest, which describe a place. Chargers are left out."""
    return read_pois(_intake(work))


@dg.asset(**declared("layers", EARLY))
@unless_stored("layers", *READING)
def layers(work: Work) -> Rows:
    """The user's own facts about places, such as population."""
    return read_layers(_intake(work))


@dg.asset(**declared("candidates", EARLY))
@unless_stored("candidates", "stations", "grid.cell_m", *READING)
def candidates(work: Work) -> Rows:
    """The sites that the user has in mind, to be rated one by one."""
    return read_candidates(_intake(work))


@dg.asset(**declared("districts", EARLY))
@unless_stored("districts", *READING)
def districts(work: Work) -> Rows:
    """The study's districts, which are hidden whole in the harder test of the estimate."""
    return read_districts(_intake(work))


@dg.asset(**declared("supply", EARLY))
@unless_stored("supply", *READING)
def supply(work: Work) -> Rows:
    """The grid's spare power, which the sites of a plan must share."""
    return read_supply(_intake(work))


@dg.asset(**declared("boundary", EARLY))
@unless_stored("grid")
def boundary(work: Work) -> Rows:
    """The area to rate, where the study gives one."""
    return read_boundary(_intake(work))


@dg.asset(**declared("exclusions", EARLY))
@unless_stored("exclusions")
def exclusions(work: Work) -> Rows:
    """The zones in which nothing may be built."""
    return read_exclusions(_intake(work))


@dg.asset(**declared("ledger", EARLY))
@unless_stored(inputs=SOURCES, accounts=True)
def ledger(work: Work, **sources: Version) -> Rows:
    """What became of every row and kWh in the files, so that none is lost in silence."""
    refuse_if_apart(data_files(sources))
    return gathered([version.folder for version in sources.values()], LEDGER)


@dg.asset(**declared("set_aside", EARLY))
@unless_stored(inputs=ACCOUNTED, accounts=True)
def set_aside(work: Work, **sources: Version) -> Rows:
    """The rows that were not used, each with its file, line and reason, so that they can be corrected."""
    return gathered([version.folder for version in sources.values()], SET_ASIDE)


@dg.asset(**declared("findings", PLANNING), deps=["ledger"])
@unless_stored("timezone", inputs=(*ACCOUNTED, "boundary"), accounts=True)
def findings(work: Work, **sources: Version) -> Rows:
    """What the data covers, and what looks wrong in it, in words."""
    return inspect(data_files(sources), work.study.timezone, work.scratch)
