"""Station classes, their moves between quarters, and the prompts."""

import dagster as dg
import pandas as pd

from petro_pipeline.features.base_features import base_features
from petro_pipeline.labels import moves
from petro_pipeline.labels.classes import Classes, diagnose, fit_classes, summarize
from petro_pipeline.labels.standardizing import records_of
from petro_pipeline.lake.version import Version
from petro_pipeline.lake.writing import Rows
from petro_pipeline.orchestration.checks import declared
from petro_pipeline.orchestration.reuse import Work, unless_stored
from petro_pipeline.orchestration.session import EARLY, PLANNING
from petro_pipeline.prompts.table import prompt_rows


@dg.asset(**declared("cluster_diagnostics", EARLY))
@unless_stored("labels", "seed")
def cluster_diagnostics(work: Work, station_days: Version) -> Rows:
    """How well each number of classes fits the records, for choosing K."""
    return diagnose(records_of(station_days.frame()), work.study.labels, work.study.seed, work.workers)


@dg.asset(**declared("station_clusters", EARLY))
@unless_stored("labels", "seed")
def station_clusters(work: Work, station_days: Version, cluster_diagnostics: Version, stations: Version) -> Rows:
    """The classes of station, found by k-means and described in words. Class 1 is the busiest."""
    records, settings = records_of(station_days.frame()), work.study.labels
    k = int(cluster_diagnostics.frame().query("best")["k"].item()) if settings.k == "auto" else settings.k
    classes = fit_classes(records, settings, k, work.study.seed)
    classes.save(work.folder)
    return summarize(classes, records, stations.frame().query("not publish")["station_id"])


@dg.asset(**declared("station_labels", EARLY))
@unless_stored()
def station_labels(work: Work, station_days: Version, station_clusters: Version) -> Rows:
    """Each record's class, which is what the models learn to foresee."""
    records = records_of(station_days.frame())
    return records.assign(**{"class": Classes.load(station_clusters.folder).assign(records)})


@dg.asset(**declared("station_moves", PLANNING))
@unless_stored(previous=("station_days", "station_clusters"))
def station_moves(work: Work, station_days: Version, station_clusters: Version) -> Rows:
    """Which stations changed class since last quarter, told apart from boundaries that moved."""
    if not work.previous:
        return None
    before = (
        records_of(work.previous["station_days"].frame()),
        Classes.load(work.previous["station_clusters"].folder),
    )
    return moves.station_moves(records_of(station_days.frame()), Classes.load(station_clusters.folder), *before)


@dg.asset(**declared("class_drift", PLANNING))
@unless_stored(previous=("station_clusters",))
def class_drift(work: Work, station_days: Version, station_clusters: Version) -> Rows:
    """Whether the classes still mean what they meant last quarter."""
    if not (before := work.previous.get("station_clusters")):
        return None
    classes = Classes.load(station_clusters.folder), Classes.load(before.folder)
    return moves.class_drift(records_of(station_days.frame()), *classes, before.quarter)


@dg.asset_check(asset=class_drift)
def classes_keep_their_meaning(class_drift: pd.DataFrame) -> dg.AssetCheckResult:
    """The classes' boundaries have not moved far."""
    sentence = " ".join(class_drift["sentence"]) or "There is no earlier quarter to compare with."
    return dg.AssetCheckResult(
        passed=not class_drift["drifted"].any(), description=sentence, severity=dg.AssetCheckSeverity.WARN
    )


@dg.asset(**declared("prompts", PLANNING, waits=True))
@unless_stored()
def prompts(work: Work, cell_days: Version) -> Rows:
    """Each cell's features as the text that the language models read."""
    return prompt_rows(cell_days.path, base_features(cell_days.path, work.scratch))
