"""The plan, what it rests on, and the pages."""

from dataclasses import replace

from petro_pipeline.lake.schema import (
    CANDIDATE_IF_LISTED,
    CELL_ID,
    LAT,
    LON,
    STATION_ID,
    Column,
    amount,
    integer,
    number,
    table,
    text,
)
from petro_pipeline.lake.tables.inputs import DESIGN, NAME
from petro_pipeline.lake.tables.siting import (
    AT_ITS_AGE,
    ESTIMATE,
    EXCLUDED,
    HARDWARE,
    MEAN,
    PLACE_NAME,
    PUBLISH,
    SIMILAR,
)

ORDER = integer("order", "Its place in the list", 1)
DISTRICT = text("district", "The district")
COST = amount("cost", "Cost to build")
PEOPLE_REACHED = amount("people_reached", "People newly within reach, whom no earlier action of the plan reaches")
PAGE = (text("file", "The file, in the quarter's folder under reports/"), integer("bytes", "Its size"))


def _with_range(column: Column, stem: str = "") -> tuple[Column, ...]:
    ends = {"low": "Lower end of its 80% range", "high": "Upper end of its 80% range"}
    return column, *(replace(column, name=f"{stem or column.name}_{end}", meaning=said) for end, said in ends.items())


RETURNS = (
    *_with_range(amount("demand_added", "Mean daily demand added to the network, once established and before growth")),
    *_with_range(number("npv", "Expected net present value").optional),
    number("chance_of_loss", "The chance that the NPV is below 0", 0, 1).optional,
    number("irr", "Internal rate of return of the expected cash flows").optional,
    *_with_range(amount("payback_years", "Years until they add up to 0, without interest; empty for never"), "payback"),
)
ACTION = (
    text("action", "A new station, or more ports at one that stands", "build", "expand"),
    text("design", "The design's name; `its own` for a candidate that gives its ports; or `typical`"),
    text("site", "The id of the candidate, the cell or the station"),
    CANDIDATE_IF_LISTED,
    text("station_id", "The station, for an expansion").optional,
    *(CELL_ID, LON, LAT, *HARDWARE),
    text("evidence", "unlike: no station has such a place or design, so its money is untested", "ok", "unlike"),
    replace(ESTIMATE[0], meaning="Median daily demand of the established station, or of what an expansion adds to it"),
    *(*ESTIMATE[1:], MEAN),
    amount("capacity", "The most that its ports could sell in a day"),
    number("chance_of_use", "1, less the chance that it never sees use", 0, 1),
    number("crowding", "The sum of its overlaps with the public stations in use", 0),
    number("shared", "The share of its custom that others could have had; in a plan, its other sites too", 0, 1),
    COST,
    number("running_cost", "A year", 0),
    number("rent", "A year", 0),
    amount("unit_price", "Taken for each unit of demand; or the margin, where that is all that is known"),
    amount("unit_cost", "Paid for the energy in each unit of demand; 0 beside a margin"),
    *RETURNS,
    amount("break_even", "The established daily demand that it must sell for an NPV of 0; empty if its ports cannot"),
)
TOTALS = (
    integer("builds", "New stations").optional,
    integer("expansions", "Stations that get more ports").optional,
    amount("demand_sold", "Mean daily demand at the new ports once established, with what they take from others"),
    *(COST, *RETURNS, replace(PEOPLE_REACHED, meaning="People newly within reach")),
)

TABLES = (
    table(
        "network",
        "open station",
        "station_id",
        *(STATION_ID, NAME, CELL_ID, LON, LAT, PUBLISH, *DESIGN),
        amount("actual", "Its real mean daily demand; 0 if it saw no use, and empty if the data cannot say"),
        *(*AT_ITS_AGE, MEAN),
        amount("use_per_port", "Its real demand for each port"),
        amount("utilization", "Its connected hours or its energy, whichever is more, as a share of its ports' most"),
        number("uptime", "Share of the time in which it worked, where the totals give that", 0, 1).optional,
        text("advice", "What to do", "expand", "repair", "review", "keep"),
        text("why", "The reason"),
    ),
    table(
        "effects",
        "effect",
        "effect",
        text(
            "effect",
            "The part of shared custom that moves; the power of its ports by which a station's demand grows; or, for "
            "comparison only, the fall in the logarithm of demand within 1 km of an opening",
            *("diversion", "expansion", "nearby_loss"),
        ),
        number("measured", "What this network shows, if five stations or more were touched").optional,
        amount("measured_error", "Its standard error"),
        integer("stations", "Established stations that were touched"),
        amount("assumed", "What is taken where there is no evidence"),
        number("weight", "The evidence's share of the value", 0, 1).optional,
        number("value", "The two together", 0, 1).optional,
        amount("error", "Its standard deviation"),
    ),
    table(
        "assumptions",
        "figure that the business cases take as given",
        "order",
        ORDER,
        text("name", "Its name"),
        number("value", "Its value"),
        text("source", "Where it comes from", "the study", "the default", "assumed", "partly measured", "measured"),
        text("meaning", "What it is"),
    ),
    table(
        "business_cases",
        "possible action, taken alone",
        "action design site",
        *ACTION,
        EXCLUDED,
        number("npv_if_all_new", "Its NPV if it took nothing from any other station").optional,
    ),
    table(
        "residents",
        "point of the population layer, or piece of one of its polygons in a cell",
        "group",
        *(integer("group", "Its number", 1), LON, LAT, DISTRICT, number("people", "Who live there", 0)),
        personal=True,
    ),
    table(
        "portfolio",
        "chosen action",
        "order",
        integer("order", "The order in which to build", 1),
        *ACTION,
        DISTRICT.optional,
        text("substation", "What it draws on in [supply]; empty where that says nothing of it").optional,
        PEOPLE_REACHED,
    ),
    table(
        "portfolio_reasons",
        "chosen action",
        "order",
        integer("order", "The action in portfolio", 1),
        PLACE_NAME,
        text("reasons", "What most raises or lowers the estimate for its design; or why its station is busy").optional,
        *SIMILAR,
    ),
    table(
        "cash_flows",
        "chosen action and year",
        "order year",
        integer("order", "The action in portfolio", 1),
        integer("year", "From 0, in which it is built"),
        amount("demand", "Expected demand added to the network over the whole year"),
        number("turned_away", "The share of mean demand that full ports lose in the better scenarios", 0, 1),
        amount("revenue", "What that brings in"),
        amount("costs", "Building in year 0; then energy, running costs and rent"),
        number("cash", "Revenue less costs").optional,
    ),
    table(
        "plan_totals",
        "plan",
        "objective",
        text("objective", "What it maximizes", "demand", "npv", "coverage"),
        *TOTALS,
        text(
            "limited_by",
            "Why no more is done; worth where nothing else would add to it",
            "budget",
            "sites",
            "supply",
            "worth",
        ),
        integer("options", "Actions that could have been chosen"),
        integer("shortlisted", "Those that the solver weighed together"),
        number("shortlist_gap", "No plan from the shortlist is better by more than this share", 0),
        number("gap", "No plan at all is better by more than this share. Where there is a shortlist it is loose", 0),
    ),
    table(
        "sensitivity",
        "figure that moves the plan's result",
        "order",
        ORDER,
        text("factor", "The figure"),
        text("low", "Its low value"),
        text("high", "Its high value"),
        text("measure", "The result: the NPV, or without money the demand added over all the years", "npv", "demand"),
        number("at_low", "The result at the low value"),
        number("at_high", "The result at the high value"),
    ),
    table(
        "alternatives",
        "budget or rule that is tried",
        "order",
        ORDER,
        text(
            "kind",
            "How it differs from the plan",
            *("smaller", "the plan", "larger", "with a fairness rule", "without the fairness rule"),
        ),
        amount("budget", "The most to spend"),
        amount("sites", "The most actions"),
        integer("min_per_district", "The fewest new stations in each district"),
        *TOTALS,
        text("why_not", "Why there is no such plan").optional,
    ),
    table(
        "coverage",
        "district where people live",
        "district",
        DISTRICT,
        number("population", "Its people", 0),
        number("within_reach", "Those within reach of a public station", 0),
        number("within_reach_after", "The same once the plan is built", 0),
        integer("stations", "Its public stations"),
        integer("new_stations", "The plan's new stations in it"),
    ),
    table(
        "coverage_gaps",
        "one of the ten largest groups that are out of reach after the plan",
        "order",
        *(ORDER, LON, LAT, DISTRICT),
        number("people", "Those whom one more station here would reach", 0),
        amount("nearest_m", "From here to the nearest public or planned station"),
    ),
    table("report", "file of the planner's report", "file", *PAGE),
    table("study_report", "file of the researcher's report", "file", *PAGE),
)
