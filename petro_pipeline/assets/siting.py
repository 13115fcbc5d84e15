"""Where to build, and how far to trust it."""

import dagster as dg

from petro_pipeline.assets.models import PETROBERTA
from petro_pipeline.evaluation.cross_validation import setup_of
from petro_pipeline.features.demand import demand_column, demand_unit, mean_demand
from petro_pipeline.lake.version import Version
from petro_pipeline.lake.writing import Rows
from petro_pipeline.orchestration.checks import declared
from petro_pipeline.orchestration.reuse import Work, unless_stored
from petro_pipeline.orchestration.session import EARLY, PLANNING
from petro_pipeline.planning.portfolio import plan
from petro_pipeline.siting.backtest import compare_openings
from petro_pipeline.siting.holdout import Evidence, hold_out
from petro_pipeline.siting.rating import Learned, fit_on_all, rate
from petro_pipeline.siting.sites import describe_sites, not_learned_from
from petro_pipeline.siting.surroundings import Region
from petro_pipeline.siting.verdict import judge, weigh_parts

REGION = ("cells", "cell_days", "pois", "layers", "stations", "open_stations")
RATING = (*REGION, "exclusions", "station_sites", "records", "holdout", "rating_model")
MAP_SETTINGS = ("grid.cell_m", "layers", "seed")


def _region(work: Work, inputs: dict[str, Version]) -> Region:
    return Region.read(work.study, {name: inputs[name].path for name in REGION}, work.scratch)


def _rate(work: Work, places: Version, inputs: dict[str, Version]) -> Rows:
    built, records, hidden = (inputs[name].frame() for name in ("station_sites", "records", "holdout"))
    learned = Learned(built, records, hidden, inputs["holdout"].folder, inputs["rating_model"].folder, work.encoder)
    sites, zones = places.table == "candidates", inputs["exclusions"].frame()
    rated = places.frame() if sites else places.frame().query("publish")
    return rate(_region(work, inputs), learned, rated, zones, work.workers, sites=sites)


@dg.asset(**declared("station_sites", EARLY))
@unless_stored(*MAP_SETTINGS, "evaluation.folds", inputs=REGION)
def station_sites(work: Work, station_days: Version, records: Version, boundary: Version, **region: Version) -> Rows:
    """The stations that the demand estimate learns from, with their real demand and surroundings."""
    return describe_sites(_region(work, region), station_days.frame(), records.frame(), boundary.frame())


@dg.asset(**declared("rating_model", PLANNING))
@unless_stored("petroberta", "seed", **PETROBERTA)
def rating_model(work: Work, records: Version) -> Rows:
    """PETRoberta fitted on all records, which gives each rated place its class."""
    setup = setup_of("petroberta", work.study, rows := records.frame(), work.encoder)
    return fit_on_all(setup, rows, work.folder, work.checkpoints, work.workers)


@dg.asset(**declared("holdout", PLANNING))
@unless_stored("petroberta", "labels", "seed", **PETROBERTA)
def holdout(work: Work, station_sites: Version, records: Version, station_days: Version) -> Rows:
    """Each station's demand as estimated while it was hidden: the evidence for the verdict and the ranges."""
    evidence = Evidence.of(station_sites.frame(), records.frame(), station_days.frame())
    setup = setup_of("petroberta", work.study, records.frame(), work.encoder)
    return hold_out(evidence, setup, work.study.labels, work.folder, work.checkpoints, work.workers)


@dg.asset(**declared("demand_parts", PLANNING))
@unless_stored("seed")
def demand_parts(work: Work, holdout: Version) -> Rows:
    """What each part of the demand estimate adds at hidden stations."""
    return weigh_parts(holdout.frame(), holdout.folder, work.study.seed)


@dg.asset(**declared("verdict", PLANNING))
@unless_stored("seed", "simulated")
def verdict(work: Work, holdout: Version, station_days: Version, open_stations: Version) -> Rows:
    """How far to trust the ratings: useful, weak or none, and why."""
    hidden, days = holdout.frame(), station_days.frame()
    unused = not_learned_from(open_stations.frame(), days, hidden["station_id"])
    return judge(hidden, demand_unit(days), work.study.seed, work.study.simulated, unused)


# A rating is never without its verdict, or the prompts that it was made from.
@dg.asset(**declared("site_scores", PLANNING), deps=["verdict", "prompts"])
@unless_stored(*MAP_SETTINGS, inputs=RATING, **PETROBERTA)
def site_scores(work: Work, **inputs: Version) -> Rows:
    """What a station would sell in each cell, with its range and reasons."""
    return _rate(work, inputs["cells"], inputs)


@dg.asset(**declared("candidate_scores", PLANNING), deps=["verdict"])
@unless_stored(*MAP_SETTINGS, inputs=RATING, **PETROBERTA)
def candidate_scores(work: Work, candidates: Version, **inputs: Version) -> Rows:
    """What a station would sell at each of the user's candidates, with its range and reasons."""
    return _rate(work, candidates, inputs) if candidates.rows else None


@dg.asset(**declared("portfolio", PLANNING))
@unless_stored("portfolio", inputs=("site_scores", "candidate_scores", "candidates", "open_stations"))
def portfolio(work: Work, verdict: Version, **inputs: Version) -> Rows:
    """The sites to build, in order, under the budget and the spacing."""
    tables = {name: version.frame() for name, version in inputs.items()}
    return plan(verdict.frame()["skill"].item(), work.study.portfolio, **tables)


@dg.asset(**declared("backtest", PLANNING), deps=["site_scores"])
@unless_stored(previous=("site_scores", "station_days"), as_reported="site_scores")
def backtest(work: Work, station_moves: Version, stations: Version, station_days: Version) -> Rows:
    """How last quarter's ratings fared at the stations that have opened since."""
    if not (rated := work.previous.get("site_scores")):
        return None
    actual = mean_demand(station_days.frame(), demand_column(work.previous["station_days"].frame()))
    return compare_openings(station_moves.frame(), stations.frame(), actual, rated.frame(), rated.id, work.quarter)
