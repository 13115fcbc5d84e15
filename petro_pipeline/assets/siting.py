"""Where to build, and how far to trust it."""

import dagster as dg
import pandas as pd

from petro_pipeline.assets.models import PETROBERTA
from petro_pipeline.evaluation.cross_validation import setup_of
from petro_pipeline.features.demand import demand_column, demand_unit, mean_demand
from petro_pipeline.geo.place_names import find_named_places
from petro_pipeline.labels.moves import commonest
from petro_pipeline.lake.frames import is_among
from petro_pipeline.lake.version import Version
from petro_pipeline.lake.writing import Rows
from petro_pipeline.orchestration.checks import declared
from petro_pipeline.orchestration.ingredients import settings_of
from petro_pipeline.orchestration.reuse import Work, unless_stored
from petro_pipeline.orchestration.session import EARLY, PLANNING
from petro_pipeline.runtime.errors import Lacking
from petro_pipeline.siting.backtest import compare_openings, estimate_at, opened_since
from petro_pipeline.siting.calibration import calibrate
from petro_pipeline.siting.designs import HARDWARE, TRADE, on_offer, word_columns
from petro_pipeline.siting.estimator import fit_estimate
from petro_pipeline.siting.holdout import Evidence, hold_out
from petro_pipeline.siting.ramp import aged, learn_ramp, young_stations
from petro_pipeline.siting.rating import LEARNED, OF_THE_SITE, Rater
from petro_pipeline.siting.region import REGION, Region, choose_days
from petro_pipeline.siting.schemes import hidden_by_cell
from petro_pipeline.siting.sites import describe_sites, never_placed, not_learned_from
from petro_pipeline.siting.station_reader import fit_on_all
from petro_pipeline.siting.surroundings import surroundings
from petro_pipeline.siting.verdict import judge, weigh_parts
from petro_pipeline.sources.reading.station_ids import listed_ids
from petro_pipeline.study.quarters import Quarter

JUDGED = ("holdout", "station_sites", "station_days", "open_stations", "candidate_sites")
DESIGNS = tuple(f"designs.{key}" for key in ("name", *HARDWARE, *TRADE))
MAP_SETTINGS = ("grid.cell_m", "layers")


def _rater(work: Work, inputs: dict[str, Version], *, sites: bool) -> Rater:
    return Rater.read(inputs, work.encoder, work.workers, sites=sites)


def _rated_alike(rated: Version, then: dict[str, Version], work: Work) -> bool:
    """Whether an earlier quarter's tables belong together, and have this one's grid, layers and encoder."""
    together = all(then[name].is_as_taken(rated.recipe["inputs"].get(then[name].slot)) for name in LEARNED)
    settled = then["rated_days"].recipe["settings"] == settings_of(work.study, MAP_SETTINGS)
    return together and settled and rated.recipe["encoder"] == (work.encoder and work.encoder.revision)


@dg.asset(**declared("rated_days", EARLY))
@unless_stored(*MAP_SETTINGS)
def rated_days(work: Work, cells: Version, cell_days: Version) -> Rows:
    """Each cell's base features on the days that it is rated for, without traffic that is too thin to be anonymous."""
    return choose_days(work.study, cells.path, cell_days.path, work.folder, work.scratch)


@dg.asset(**declared("station_sites", EARLY))
@unless_stored("evaluation.folds", "seed", inputs=REGION)
def station_sites(work: Work, station_days: Version, districts: Version, boundary: Version, **region: Version) -> Rows:
    """The stations that the demand estimate learns from, with their real demand, design and surroundings."""
    polygons, study = (districts if districts.rows else boundary).frame(), work.study
    return describe_sites(Region.read(region), station_days.frame(), polygons, study.evaluation.folds, study.seed)


@dg.asset(**declared("cell_surroundings", PLANNING, waits=True))
@unless_stored(inputs=REGION)
def cell_surroundings(work: Work, **tables: Version) -> Rows:
    """What lies around each cell that is rated, in the same features as around the stations."""
    region = Region.read(tables)
    return region.area.join(surroundings(region, region.area, sites=False))


@dg.asset(**declared("candidate_sites", PLANNING))
@unless_stored(inputs=REGION)
def candidate_sites(work: Work, candidates: Version, **region: Version) -> Rows:
    """The candidates with their surroundings and without their costs, so that a new quote rates nothing again."""
    places = candidates.frame()
    return places.join(surroundings(Region.read(region), places, sites=True)) if len(places) else None


@dg.asset(**declared("named_places", PLANNING))
@unless_stored()
def named_places(work: Work, cells: Version, open_stations: Version) -> Rows:
    """The towns and public stations after which sites are named."""
    return find_named_places(cells.frame().query("publish"), open_stations.frame().query("publish"))


@dg.asset(**declared("rating_model", PLANNING))
@unless_stored("petroberta", "seed", **PETROBERTA)
def rating_model(work: Work, station_records: Version, stations: Version) -> Rows:
    """PETRoberta fitted on all records and told of each station, which gives each rated place its class."""
    setup = setup_of("petroberta", work.study, rows := station_records.frame(), work.encoder)
    return fit_on_all(setup, rows, stations.frame(), work.folder, work.checkpoints, work.workers)


@dg.asset(**declared("holdout", PLANNING))
@unless_stored("petroberta", "labels", "seed", **PETROBERTA)
def holdout(work: Work, station_sites: Version, station_records: Version, station_days: Version) -> Rows:
    """Each station's demand as estimated while it was hidden: the evidence for the verdict and the ranges."""
    setup = setup_of("petroberta", work.study, records := station_records.frame(), work.encoder)
    evidence = Evidence.of(station_sites.frame(), records, station_days.frame())
    return hold_out(evidence, setup, work.study.labels, work.folder, work.checkpoints, work.workers)


@dg.asset(**declared("demand_model", PLANNING))
@unless_stored("seed")
def demand_model(work: Work, station_sites: Version, holdout: Version) -> Rows:
    """The estimate's other parts and its ranges, stored so that any place can be rated without fitting again."""
    return fit_estimate(station_sites.frame(), holdout.frame(), work.study.seed, work.folder, work.workers)


@dg.asset(**declared("demand_parts", PLANNING))
@unless_stored("seed")
def demand_parts(work: Work, holdout: Version) -> Rows:
    """What each part of the demand estimate adds at hidden stations."""
    return weigh_parts(holdout.frame(), holdout.folder, work.study.seed)


@dg.asset(**declared("calibration", PLANNING))
@unless_stored()
def calibration(work: Work, holdout: Version, station_sites: Version) -> Rows:
    """Whether the ranges and the means hold for each kind of hidden station."""
    return calibrate(hidden_by_cell(holdout.frame()).merge(station_sites.frame()[["station_id", *HARDWARE]]))


@dg.asset(**declared("verdict", PLANNING))
@unless_stored("seed", "simulated", inputs=JUDGED)
def verdict(work: Work, set_aside: Version, stations: Version, **inputs: Version) -> Rows:
    """How far to trust the choice of place: useful, weak or none, and why."""
    hidden, sites, days, standing, candidates = (inputs[name].frame() for name in JUDGED)
    unused = not_learned_from(standing, days, sites["station_id"])
    told = candidates.reindex(columns=word_columns(sites)[1:]).notna().any(axis=None)
    lost = never_placed(
        pd.read_parquet(set_aside.path, filters=[("source", "=", "stations")]), listed_ids(stations.path)
    )
    seed, simulated = work.study.seed, work.study.simulated
    return judge(hidden, sites, demand_unit(days), seed, simulated, unused, with_words=told, unplaced=lost)


@dg.asset(**declared("openings", PLANNING))
@unless_stored()
def openings(work: Work, station_days: Version, open_stations: Version, holdout: Version) -> Rows:
    """What stations in their first year sold, beside an established station of the same design and place."""
    return young_stations(aged(station_days.frame(), open_stations.frame()), holdout.frame())


@dg.asset(**declared("ramp", PLANNING))
@unless_stored(previous=("openings",), reach="all")
def ramp(work: Work, openings: Version, holdout: Version) -> Rows:
    """How a new station grows into its demand, from this and every earlier quarter's openings."""
    return learn_ramp(
        pd.concat((each.frame() for each in (*work.earlier, openings)), ignore_index=True), holdout.frame()
    )


# A cell's rating is never without its verdict, or the prompts of its features.
@dg.asset(**declared("site_scores", PLANNING, waits=True), deps=["verdict", "prompts"])
@unless_stored(inputs=LEARNED, **PETROBERTA)
def site_scores(
    work: Work, cell_surroundings: Version, exclusions: Version, named_places: Version, **learned: Version
) -> Rows:
    """What the typical station would sell in each cell, with its range and reasons."""
    return _rater(work, learned, sites=False).rate(cell_surroundings.frame(), exclusions.frame(), named_places.frame())


@dg.asset(**declared("candidate_scores", PLANNING), deps=["verdict"])
@unless_stored(inputs=LEARNED, **PETROBERTA)
def candidate_scores(
    work: Work, candidate_sites: Version, exclusions: Version, named_places: Version, **learned: Version
) -> Rows:
    """What a station would sell at each of the user's candidates, with its range and reasons."""
    if not candidate_sites.rows:
        return None
    return _rater(work, learned, sites=True).rate(candidate_sites.frame(), exclusions.frame(), named_places.frame())


@dg.asset(**declared("design_scores", PLANNING))
@unless_stored(*DESIGNS, inputs=(*LEARNED, "cell_surroundings", "site_scores", "candidate_scores"), **PETROBERTA)
def design_scores(work: Work, candidate_sites: Version, **inputs: Version) -> Rows:
    """What each design would sell at each candidate, or in each cell where there are no candidates."""
    rater = _rater(work, inputs, sites=bool(candidate_sites.rows))
    places = (candidate_sites if rater.sites else inputs["cell_surroundings"]).frame()
    rated = inputs["candidate_scores"].frame() if rater.sites else inputs["site_scores"].frame(columns=OF_THE_SITE)
    return rater.rate_designs(places, rated, on_offer(work.study.designs, rater.estimator.sites))


@dg.asset(**declared("station_scores", PLANNING))
@unless_stored(inputs=LEARNED, **PETROBERTA)
def station_scores(work: Work, **learned: Version) -> Rows:
    """What each open station's place and design promise, by models that never saw what it sells."""
    hidden, stations = hidden_by_cell(learned["holdout"].frame()), learned["open_stations"].frame()
    if (others := stations[~is_among(stations["station_id"], hidden["station_id"])]).empty:
        return hidden
    rater = _rater(work, learned, sites=True)
    return pd.concat([hidden, others[["station_id"]].join(estimate_at(others, rater.region, rater.estimator))])


@dg.asset(**declared("backtest", PLANNING), deps=[*sorted({*LEARNED} - {"open_stations"}), "site_scores"])
@unless_stored(*MAP_SETTINGS, previous=(*LEARNED, "site_scores", "station_days"), reach="latest", **PETROBERTA)
def backtest(work: Work, open_stations: Version, station_days: Version, station_labels: Version) -> Rows:
    """How the last ratings before them fared at the stations that have opened since, each at its design and age."""
    if not (then := work.previous):
        return None
    if not _rated_alike(rated := then["site_scores"], then, work):
        raise Lacking(
            f"The ratings of {rated.quarter} are out of date, so they are not tested. Run that quarter again."
        )
    opened = opened_since(
        open_stations.frame(), then["open_stations"].frame(), Quarter.parse(rated.quarter), work.quarter
    )
    actual = mean_demand(days := station_days.frame(), demand_column(then["station_days"].frame()))
    opened = opened.assign(actual=opened["station_id"].map(actual)).query("actual > 0")
    if opened.empty:
        return None
    rater, labelled = _rater(work, then, sites=True), station_labels.frame()
    tested = compare_openings(opened, aged(days, opened), rater.region, rater.estimator, rater.ramp)
    tested = tested.merge(rated.frame()[["cell_id", "rank"]], how="left").assign(rated_version=rated.id)
    return tested.assign(**{"class": tested["station_id"].map(commonest(labelled, labelled["class"]))})
