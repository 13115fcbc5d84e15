"""The user's files, read and accounted for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from petro_pipeline.assets.step import Stage, Task
from petro_pipeline.lake.version import Version
from petro_pipeline.study.study_file import SOURCES

if TYPE_CHECKING:
    from petro_pipeline.lake.writing import Rows
    from petro_pipeline.sources.reading.intake import Intake

STEPS = Stage("sources", early=True)
READING = ("timezone", "limits")
ACCOUNTED = tuple(name for name in SOURCES if name not in ("exclusions", "boundary"))


def _intake(task: Task) -> Intake:
    from petro_pipeline.sources.reading.intake import Intake

    return Intake(task.study, task.quarter, task.folder, task.scratch, task.workers)


@STEPS.step("stations", "grid.cell_m", *READING, source="stations")
def stations(task: Task) -> Rows:
    from petro_pipeline.sources.stations import read_stations

    return read_stations(_intake(task))


@STEPS.step("sessions", *READING, source="sessions")
def sessions(task: Task, stations: Version) -> Rows:
    from petro_pipeline.sources.sessions import read_sessions

    return read_sessions(_intake(task), stations.frame())


@STEPS.step("meters", *READING, source="meters")
def meters(task: Task, stations: Version) -> Rows:
    from petro_pipeline.sources.meters import read_meters

    return read_meters(_intake(task), stations.frame())


@STEPS.step("totals", *READING, source="totals")
def totals(task: Task, stations: Version) -> Rows:
    from petro_pipeline.sources.totals import read_totals

    return read_totals(_intake(task), stations.frame())


@STEPS.step("traces", *READING, source="traces")
def traces(task: Task) -> Rows:
    from petro_pipeline.sources.traces import read_traces

    return read_traces(_intake(task))


@STEPS.step("pois", *READING, source="pois")
def pois(task: Task) -> Rows:
    from petro_pipeline.sources.pois import read_pois

    return read_pois(_intake(task))


@STEPS.step("layers", *READING, source="layers")
def layers(task: Task) -> Rows:
    from petro_pipeline.sources.layers import read_layers

    return read_layers(_intake(task))


@STEPS.step("candidates", "grid.cell_m", *READING, source="candidates")
def candidates(task: Task) -> Rows:
    from petro_pipeline.sources.candidates import read_candidates

    return read_candidates(_intake(task))


@STEPS.step("grid", source="boundary")
def boundary(task: Task) -> Rows:
    from petro_pipeline.sources.boundary import read_boundary

    return read_boundary(_intake(task))


@STEPS.step("exclusions", source="exclusions")
def exclusions(task: Task) -> Rows:
    from petro_pipeline.sources.exclusions import read_exclusions

    return read_exclusions(_intake(task))


@STEPS.step(gathers=SOURCES)
def ledger(task: Task, **sources: Version) -> Rows:
    from petro_pipeline.sources.quality.same_place import refuse_if_apart
    from petro_pipeline.sources.reading.intake import LEDGER, gathered

    refuse_if_apart({name: version.path for name, version in sources.items()})
    return gathered([version.folder for version in sources.values()], LEDGER)


@STEPS.step(gathers=ACCOUNTED)
def set_aside(task: Task, **sources: Version) -> Rows:
    from petro_pipeline.sources.reading.intake import SET_ASIDE, gathered

    return gathered([version.folder for version in sources.values()], SET_ASIDE)


@STEPS.step("timezone", gathers=(*ACCOUNTED, "boundary"), after=("ledger",), early=False)
def findings(task: Task, **sources: Version) -> Rows:
    from petro_pipeline.sources.quality.findings import inspect

    return inspect({name: version.path for name, version in sources.items()}, task.study.timezone, task.scratch)
