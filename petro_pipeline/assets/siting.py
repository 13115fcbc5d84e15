"""Where to build, and how far to trust it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from petro_pipeline.assets.models import PETROBERTA, setup_of
from petro_pipeline.assets.step import Stage, Task
from petro_pipeline.lake.version import Version

if TYPE_CHECKING:
    from petro_pipeline.lake.writing import Rows
    from petro_pipeline.siting.surroundings import Region

STEPS = Stage("siting")
REGION = ("cells", "cell_days", "pois", "layers", "stations", "open_stations")
RATING = (*REGION, "exclusions", "station_sites", "records", "holdout", "rating_model")
MAP_SETTINGS = ("grid.cell_m", "layers", "seed")


def _region(task: Task, inputs: dict[str, Version]) -> Region:
    from petro_pipeline.siting.surroundings import Region

    return Region.read(task.study, {name: inputs[name].path for name in REGION}, task.scratch)


def _rate(task: Task, places: Version, inputs: dict[str, Version]) -> Rows:
    from petro_pipeline.siting.rating import Learned, rate

    built, records, hidden = (inputs[name].frame() for name in ("station_sites", "records", "holdout"))
    learned = Learned(built, records, hidden, inputs["holdout"].folder, inputs["rating_model"].folder, task.encoder)
    sites, zones = places.table == "candidates", inputs["exclusions"].frame()
    rated = places.frame() if sites else places.frame().query("publish")
    return rate(_region(task, inputs), learned, rated, zones, task.workers, sites=sites)


@STEPS.step(*MAP_SETTINGS, "evaluation.folds", gathers=REGION, early=True)
def station_sites(task: Task, station_days: Version, records: Version, boundary: Version, **region: Version) -> Rows:
    from petro_pipeline.siting.sites import station_sites

    return station_sites(_region(task, region), station_days.frame(), records.frame(), boundary.frame())


@STEPS.step("petroberta", "seed", **PETROBERTA)
def rating_model(task: Task, records: Version) -> Rows:
    from petro_pipeline.siting.rating import fit_on_all

    return fit_on_all(
        setup_of("petroberta", task, records), records.frame(), task.folder, task.checkpoints, task.workers
    )


@STEPS.step("petroberta", "labels", "seed", **PETROBERTA)
def holdout(task: Task, station_sites: Version, records: Version, station_days: Version) -> Rows:
    from petro_pipeline.siting.holdout import Evidence, hold_out

    evidence = Evidence.of(station_sites.frame(), records.frame(), station_days.frame())
    setup = setup_of("petroberta", task, records)
    return hold_out(evidence, setup, task.study.labels, task.folder, task.checkpoints, task.workers)


@STEPS.step("seed")
def demand_parts(task: Task, holdout: Version) -> Rows:
    from petro_pipeline.siting.verdict import weigh_parts

    return weigh_parts(holdout.frame(), holdout.folder, task.study.seed)


@STEPS.step("seed", "simulated")
def verdict(task: Task, holdout: Version, station_days: Version, open_stations: Version) -> Rows:
    from petro_pipeline.features.demand import demand_unit
    from petro_pipeline.siting.sites import not_learned_from
    from petro_pipeline.siting.verdict import judge

    hidden, days = holdout.frame(), station_days.frame()
    unused = not_learned_from(open_stations.frame(), days, hidden["station_id"])
    return judge(hidden, demand_unit(days), task.study.seed, task.study.simulated, unused)


# A rating is never without its verdict, or the prompts that it was made from.
@STEPS.step(*MAP_SETTINGS, gathers=RATING, after=("verdict", "prompts"), **PETROBERTA)
def site_scores(task: Task, **inputs: Version) -> Rows:
    return _rate(task, inputs["cells"], inputs)


@STEPS.step(*MAP_SETTINGS, gathers=RATING, after=("verdict",), **PETROBERTA)
def candidate_scores(task: Task, candidates: Version, **inputs: Version) -> Rows:
    return _rate(task, candidates, inputs) if candidates.rows else None


@STEPS.step("portfolio", gathers=("site_scores", "candidate_scores", "candidates", "open_stations"))
def portfolio(task: Task, verdict: Version, **inputs: Version) -> Rows:
    from petro_pipeline.planning.portfolio import plan

    tables = {name: version.frame() for name, version in inputs.items()}
    return plan(verdict.frame()["skill"].item(), task.study.portfolio, **tables)


@STEPS.step(previous=("site_scores", "station_days"), as_reported="site_scores")
def backtest(task: Task, station_moves: Version, stations: Version, station_days: Version) -> Rows:
    from petro_pipeline.features.demand import demand_column, mean_demand
    from petro_pipeline.siting.backtest import backtest

    if not (rated := task.previous.get("site_scores")):
        return None
    actual = mean_demand(station_days.frame(), demand_column(task.previous["station_days"].frame()))
    return backtest(station_moves.frame(), stations.frame(), actual, rated.frame(), rated.id, task.quarter)
