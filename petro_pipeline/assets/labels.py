"""Station classes, their moves between quarters, and the prompts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from petro_pipeline.assets.step import Stage, Task
from petro_pipeline.lake.version import Version

if TYPE_CHECKING:
    from petro_pipeline.lake.writing import Rows

STEPS = Stage("labels")


@STEPS.step("labels", "seed", early=True)
def cluster_diagnostics(task: Task, station_days: Version) -> Rows:
    from petro_pipeline.labels.classes import diagnose
    from petro_pipeline.labels.standardizing import records_of

    return diagnose(records_of(station_days.frame()), task.study.labels, task.study.seed)


@STEPS.step("labels", "seed", early=True)
def station_clusters(task: Task, station_days: Version, cluster_diagnostics: Version, stations: Version) -> Rows:
    from petro_pipeline.labels.classes import fit_classes, summarize
    from petro_pipeline.labels.standardizing import records_of

    records, settings = records_of(station_days.frame()), task.study.labels
    k = int(cluster_diagnostics.frame().query("best")["k"].item()) if settings.k == "auto" else settings.k
    classes = fit_classes(records, settings, k, task.study.seed)
    classes.save(task.folder)
    return summarize(classes, records, stations.frame().query("not publish")["station_id"])


@STEPS.step(early=True)
def station_labels(task: Task, station_days: Version, station_clusters: Version) -> Rows:
    from petro_pipeline.labels.classes import Classes
    from petro_pipeline.labels.standardizing import records_of

    records = records_of(station_days.frame())
    return records.assign(**{"class": Classes.load(station_clusters.folder).assign(records)})


@STEPS.step(previous=("station_days", "station_clusters"))
def station_moves(task: Task, station_days: Version, station_clusters: Version) -> Rows:
    from petro_pipeline.labels.classes import Classes
    from petro_pipeline.labels.moves import station_moves
    from petro_pipeline.labels.standardizing import records_of

    if not task.previous:
        return None
    before = (
        records_of(task.previous["station_days"].frame()),
        Classes.load(task.previous["station_clusters"].folder),
    )
    return station_moves(records_of(station_days.frame()), Classes.load(station_clusters.folder), *before)


@STEPS.step(previous=("station_clusters",))
def class_drift(task: Task, station_days: Version, station_clusters: Version) -> Rows:
    from petro_pipeline.labels.classes import Classes
    from petro_pipeline.labels.moves import class_drift
    from petro_pipeline.labels.standardizing import records_of

    if not (before := task.previous.get("station_clusters")):
        return None
    classes = Classes.load(station_clusters.folder), Classes.load(before.folder)
    return class_drift(records_of(station_days.frame()), *classes, before.quarter)


@STEPS.step()
def prompts(task: Task, cell_days: Version) -> Rows:
    from petro_pipeline.features.base_features import base_features
    from petro_pipeline.prompts.table import prompt_rows

    return prompt_rows(cell_days.path, base_features(cell_days.path, task.scratch))
