"""What to build, what it earns, and whom it reaches."""

from itertools import chain

import dagster as dg
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from petro_pipeline.assets.siting import DESIGNS
from petro_pipeline.features.demand import demand_column
from petro_pipeline.geo.grid import Grid
from petro_pipeline.geo.place_names import place_names
from petro_pipeline.lake.version import Version
from petro_pipeline.lake.writing import Rows
from petro_pipeline.orchestration.checks import declared
from petro_pipeline.orchestration.reuse import Work, unless_stored
from petro_pipeline.orchestration.session import PLANNING
from petro_pipeline.planning import cases, money
from petro_pipeline.planning.actions import builds, expansions, with_terms
from petro_pipeline.planning.assumptions import Assumed, assume
from petro_pipeline.planning.coverage import Unreached, by_district, largest_gaps, with_plan
from petro_pipeline.planning.effects import measure_effects, monthly
from petro_pipeline.planning.grounds import grounds
from petro_pipeline.planning.network import advise, own_figures
from petro_pipeline.planning.portfolio import Planner, eligible
from petro_pipeline.planning.residents import find_residents
from petro_pipeline.planning.sensitivity import sensitivities
from petro_pipeline.planning.spread import ESTIMATES
from petro_pipeline.runtime import disk
from petro_pipeline.siting.rating import LEARNED, Rater
from petro_pipeline.study.study_file import DEMAND_SOURCES

PANEL = ("station_days", "open_stations")
MONEY = ("finance", *(f"portfolio.{key}" for key in ("margin", "site_cost", "reach_m", "diversion")))
PLAN_SETTINGS = ("portfolio", "coverage", "supply.within_m", "seed")
PLANNED_FROM = ("business_cases", "assumptions", "districts", "supply", "residents", "open_stations")
SOLUTION = "solution.json"


def _is_trusted(verdict: Version) -> bool:
    return verdict.frame()["skill"].item() != "none"


def _public(open_stations: Version) -> pd.DataFrame:
    return open_stations.frame().query("publish")


def _planner(work: Work, inputs: dict[str, Version]) -> Planner:
    options = eligible(inputs["business_cases"].frame(), work.study.portfolio.objective)
    given, districts, supply, people = (inputs[name].frame() for name in PLANNED_FROM[1:-1])
    study, public = work.study, _public(inputs["open_stations"])
    unreached = Unreached.of(people, public, study.coverage.within_m) if study.coverage else None
    within_m = study.supply.within_m if study.supply else None
    return Planner(options, study.portfolio, Assumed.read(given), districts, supply, within_m, unreached)


@dg.asset(**declared("network", PLANNING))
@unless_stored(inputs=("open_stations", "station_days", *DEMAND_SOURCES))
def network(work: Work, station_scores: Version, verdict: Version, **inputs: Version) -> Rows:
    """Every station that stands, with what it sells, what its place and design promised, and advice."""
    listing = (pq.read_table(inputs[name].path, columns=["station_id"]) for name in ("totals", "meters", "polls"))
    reported = pa.concat_tables(listing)["station_id"].unique().to_pandas()
    standing, days, totals = (inputs[name].frame() for name in ("open_stations", "station_days", "totals"))
    stations = own_figures(standing, days, totals, reported, sessions=bool(inputs["sessions"].rows))
    return advise(stations.merge(station_scores.frame()), _is_trusted(verdict))


@dg.asset(**declared("effects", PLANNING))
@unless_stored("portfolio.reach_m", inputs=PANEL, previous=PANEL, reach="all")
def effects(work: Work, **inputs: Version) -> Rows:
    """What openings took from their neighbours and what added ports brought, in this and every earlier quarter."""
    held = {(each.table, each.quarter): each for each in (*work.earlier, *inputs.values())}
    quarters = sorted({quarter for _, quarter in held if all((name, quarter) in held for name in PANEL)})
    months = monthly([(held[PANEL[0], each].frame(), held[PANEL[1], each].frame()) for each in quarters])
    return measure_effects(months, work.study.portfolio.reach_m)


@dg.asset(**declared("assumptions", PLANNING))
@unless_stored(*MONEY, inputs=("network", "effects", "ramp", "holdout"))
def assumptions(work: Work, station_days: Version, **inputs: Version) -> Rows:
    """Every figure that the business cases take as given, and whether it is yours, measured or assumed."""
    hours = demand_column(station_days.frame()) == "charging_hours"
    tables = {name: version.frame() for name, version in inputs.items()}
    return assume(work.study.finance, work.study.portfolio, hours=hours, **tables)


@dg.asset(**declared("business_cases", PLANNING))
@unless_stored(
    "designs", "seed", inputs=("design_scores", "site_scores", "candidate_scores", "candidates", "exclusions")
)
def business_cases(work: Work, assumptions: Version, network: Version, verdict: Version, **inputs: Version) -> Rows:
    """What each design would earn at each place, and each expansion at each busy station, if it alone were built."""
    assumed, stations, designs = Assumed.read(assumptions.frame()), network.frame(), work.study.designs
    candidates, trusted = inputs["candidates"].frame(), _is_trusted(verdict)
    typical = inputs["candidate_scores" if len(candidates) else "site_scores"]
    new = builds(designs, inputs["design_scores"].path, typical.path, candidates, assumed)
    grown = [expansions(designs, stations, inputs["exclusions"].frame(), assumed)] if trusted else []
    unrated = {} if trusted else dict.fromkeys(ESTIMATES, float("nan"))
    termed = (with_terms(each.assign(**unrated), stations, assumed) for each in chain(new, grown) if len(each))
    return (cases.business_cases(each, assumed, work.study.seed, work.workers) for each in termed)


@dg.asset(**declared("residents", PLANNING))
@unless_stored("coverage.population", "grid.cell_m")
def residents(work: Work, layers: Version, cells: Version, districts: Version, boundary: Version) -> Rows:
    """The study's people, in groups of at most a cell's width, each with its district."""
    if not (settings := work.study.coverage):
        return None
    counts = pd.read_parquet(layers.path, filters=[("feature", "=", settings.population)])
    grid = Grid(work.study.grid.cell_m)
    return find_residents(counts, cells.frame(), districts.frame(), grid, bounded=bool(boundary.rows))


@dg.asset(**declared("portfolio", PLANNING))
@unless_stored(*PLAN_SETTINGS, inputs=PLANNED_FROM)
def portfolio(work: Work, **inputs: Version) -> Rows:
    """What to build or expand, in order, with what each should earn beside the others."""
    plan, quality = (planner := _planner(work, inputs)).plan()
    disk.write_json(work.folder / SOLUTION, quality)
    return cases.with_details(plan, planner.assumed, work.study.seed)


@dg.asset(**declared("portfolio_reasons", PLANNING))
@unless_stored(*DESIGNS, inputs=("candidates", "network", *LEARNED))
def portfolio_reasons(work: Work, portfolio: Version, named_places: Version, **inputs: Version) -> Rows:
    """Where each action of the plan is, why its design should do well there, and the stations most like it."""
    if (plan := portfolio.frame()).empty:
        return None
    rater = Rater.read(inputs, None, work.workers, sites=True)
    found = grounds(plan, rater, inputs["candidates"].frame(), inputs["network"].frame(), work.study.designs)
    return found.assign(place_name=place_names(plan, named_places.frame()))


@dg.asset(**declared("cash_flows", PLANNING))
@unless_stored()
def cash_flows(work: Work, portfolio: Version, assumptions: Version) -> Rows:
    """What each action of the plan is expected to add to the network's demand and money, year by year."""
    return money.cash_flows(portfolio.frame(), Assumed.read(assumptions.frame())) if portfolio.rows else None


@dg.asset(**declared("plan_totals", PLANNING))
@unless_stored("seed")
def plan_totals(work: Work, portfolio: Version, assumptions: Version) -> Rows:
    """The whole plan: its cost, its return with a range and the chance of a loss, and how near the optimum it is."""
    if not portfolio.rows:
        return None
    sums = cases.totals(portfolio.frame(), Assumed.read(assumptions.frame()), work.study.seed)
    return pd.DataFrame([sums | disk.read_json(portfolio.folder / SOLUTION)])


@dg.asset(**declared("sensitivity", PLANNING))
@unless_stored("seed")
def sensitivity(work: Work, portfolio: Version, assumptions: Version) -> Rows:
    """What the plan's result hangs on, with the most telling figure first."""
    plan = portfolio.frame().dropna(subset="demand_mean")
    return sensitivities(plan, Assumed.read(assumptions.frame()), work.study.seed) if len(plan) else None


@dg.asset(**declared("alternatives", PLANNING))
@unless_stored(*PLAN_SETTINGS, inputs=PLANNED_FROM)
def alternatives(work: Work, portfolio: Version, **inputs: Version) -> Rows:
    """The best plans for other budgets, and with or without a fairness rule."""
    return _planner(work, inputs).alternatives(portfolio.frame(), work.study.seed) if portfolio.rows else None


@dg.asset(**declared("coverage", PLANNING))
@unless_stored("coverage.within_m")
def coverage(work: Work, residents: Version, open_stations: Version, portfolio: Version, districts: Version) -> Rows:
    """The people within reach of a public station in each district, before the plan and after it."""
    if not (settings := work.study.coverage):
        return None
    return by_district(
        residents.frame(), _public(open_stations), portfolio.frame(), districts.frame(), settings.within_m
    )


@dg.asset(**declared("coverage_gaps", PLANNING))
@unless_stored("coverage.within_m")
def coverage_gaps(work: Work, residents: Version, open_stations: Version, portfolio: Version) -> Rows:
    """The largest groups of people whom the plan leaves out of reach."""
    if not (settings := work.study.coverage):
        return None
    return largest_gaps(residents.frame(), with_plan(_public(open_stations), portfolio.frame()), settings.within_m)
