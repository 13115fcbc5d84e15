"""Rated sites, and how far to trust them."""

from dataclasses import replace

from petro_pipeline.lake.schema import (
    CANDIDATE_ID,
    CANDIDATE_IF_LISTED,
    CELL_ID,
    CLASS,
    DAY,
    LAT,
    LON,
    STATION_ID,
    Column,
    amount,
    integer,
    number,
    table,
    text,
    with_interval,
)
from petro_pipeline.lake.tables.features import LAYER_FEATURES, REGIONAL_FEATURES
from petro_pipeline.lake.tables.inputs import DESIGN, NAME
from petro_pipeline.lake.tables.models import FOLD, MODEL, TRAINING

ESTIMATE = (
    amount("demand", "Median estimate for one established station: kWh a day, or hours where the study has no energy"),
    amount("demand_low", "Lower end of its 80% range"),
    amount("demand_high", "Upper end of its 80% range"),
)
ACTUAL = number("actual", "The station's real mean daily demand", 0)
AT_ITS_AGE = (amount("demand", "Median estimate for this station at its age"), *ESTIMATE[1:])
ESTABLISHED = amount("established", "The median estimate for it once it is established")
MEAN = amount("demand_mean", "The mean estimate, which is the one that adds up")
HARDWARE = DESIGN[:3]
LIKE = text("like", "Its group of stations with like hardware")
PUBLISH = Column("publish", "boolean", "Whether the station may be shown")
EXCLUDED = Column("excluded", "boolean", "Whether it lies in an exclusion zone")
MONTHS_OPEN = integer("months_open", "Whole months since the opening")
SCORED = (
    LON,
    LAT,
    integer("rank", "1 for the highest demand", 1).optional,
    integer("class", "PETRoberta's rating; 1 is the busiest", 1).optional,
    *ESTIMATE,
    MEAN,
    amount("first_year", "Median daily demand over a new station's first twelve months"),
    amount("first_year_low", "Lower end of its 80% range"),
    amount("first_year_high", "Upper end of its 80% range"),
    text("evidence", "unlike: no station has such a place or design. no_data: not rated", "ok", "unlike", "no_data"),
    Column("new_operator", "boolean", "Whether it names an operator that no station has").optional,
    EXCLUDED,
)
PLACE_NAME = text("place_name", "Where it is, from the nearest town and any public station within 300 m")
SIMILAR = tuple(
    column
    for n in (1, 2, 3)
    for column in (
        text(f"similar_{n}", f"Number {n} among the stations with the most similar surroundings and hardware").optional,
        amount(f"similar_{n}_demand", "That station's real demand"),
    )
)
RATING = (
    *SCORED,
    *(replace(column, meaning=f"{column.meaning}, as given or assumed") for column in HARDWARE),
    text("reasons", "What most raises or lowers the estimate, and by how much; of cells, for the best 20,000").optional,
    *SIMILAR,
    PLACE_NAME,
)
PROBABILITIES = "p_class_1, p_class_2 and so on: PETRoberta's probability of each class"


def _correlation(name: str, meaning: str) -> Column:
    return number(name, meaning, -1, 1).optional


TABLES = (
    table(
        "rated_days",
        "cell and day on which it is rated: about fifteen where there are traces, and else one",
        "cell_id day",
        *(CELL_ID, DAY, *REGIONAL_FEATURES),
        extra=LAYER_FEATURES,
        personal=True,
    ),
    table(
        "station_sites",
        "station that has a demand, with its surroundings",
        "station_id",
        *(STATION_ID, CELL_ID, LON, LAT, NAME, PUBLISH, *DESIGN, LIKE),
        number("youth", "From 1 in its first month to 0 after a year", 0, 1),
        number("demand", "Its real mean daily demand", 0),
        integer("district", "The fold of its district", 1),
        integer("new_sites", "The fold of its cell", 1),
        extra="Its attributes, and the wider features of the demand estimate, each named group:detail",
        extra_names=":|^attribute_",
    ),
    table(
        "cell_surroundings",
        "published cell",
        "cell_id",
        *(CELL_ID, LON, LAT),
        extra="The wider features of the demand estimate",
        extra_names=":",
        personal=True,
    ),
    table(
        "candidate_sites",
        "candidate",
        "candidate_id",
        *(CANDIDATE_ID, NAME, CELL_ID, LON, LAT, *DESIGN),
        extra="Its attributes, and the wider features of the demand estimate",
        extra_names=":|^attribute_",
        personal=True,
    ),
    table(
        "named_places",
        "town near the area, or public station whose name reads as a place",
        "place",
        integer("place", "Its number", 1),
        text("kind", "A town or neighbourhood from GeoNames (CC BY 4.0), or one of your stations", "town", "station"),
        *(text("name", "Its name"), LON, LAT),
        integer("population", "A town's people").optional,
    ),
    table(
        "demand_model",
        "stored fit of the trees, the Gaussian process and the nearby stations",
        "stations",
        integer("stations", "Stations that it learned from", 1),
    ),
    table("rating_model", "model that rates the cells, fitted on all records", "model", MODEL, *TRAINING[:-1]),
    table(
        "holdout",
        "station and way of hiding it, estimated by a procedure that never saw its cell",
        "scheme station_id",
        text("scheme", "What was hidden together", "cells", "districts"),
        *(STATION_ID, CELL_ID, FOLD, LIKE, ACTUAL),
        number("size_factor", "What its hardware multiplies demand by, against the typical station's", 0),
        Column("new_operator", "boolean", "Whether its operator had no station among those that were seen"),
        number("score", "The estimate, on the normal scale of the training stations' ranks"),
        number("error", "The real value on that scale, less the estimate"),
        *AT_ITS_AGE,
        MEAN,
        ESTABLISHED,
        extra="Each part's own score (part_), the score without it (without_), and the score with less known (score_)",
        extra_names="^(part|without|score)_",
    ),
    table(
        "calibration",
        "kind of hidden station",
        "order",
        integer("order", "Its place in the list", 1),
        text("kind", "All, fast or slow, a band of power or of ports, or the tenth with the highest estimates"),
        integer("stations", "Stations of this kind", 1),
        number("coverage", "Share of them inside their 80% range", 0, 1),
        number("estimated_total", "The sum of their demand_mean", 0),
        number("real_total", "The sum of their real demand, each capped at the 99th percentile of all", 0),
    ),
    table(
        "openings",
        "station in its first year, and month of its age",
        "station_id months_open",
        *(STATION_ID, MONTHS_OPEN, ACTUAL),
        number("expected", "The hidden estimate for an established station, at the network's level on those days", 0),
        integer("days", "Days at this age in the quarter", 1),
    ),
    table(
        "ramp",
        "month since opening",
        "months_open",
        MONTHS_OPEN,
        number("share", "What it multiplies an established station's demand by", 0, 1),
        number("share_low", "Lower end of its 80% interval", 0, 1),
        number("share_high", "Upper end of its 80% interval", 0, 1),
        integer("stations", "Openings seen at this age, in this and earlier quarters"),
        Column("measured", "boolean", "False where there are under five, so that it is largely an assumption"),
        number("scatter", "What this age adds to the spread of the logarithm of demand", 0),
    ),
    table(
        "demand_parts",
        "part of the demand estimate",
        "part",
        text("part", "The part"),
        number("weight", "Its share of the final blend", 0, 1),
        _correlation("alone", "Its own held-out rank correlation, among like stations"),
        *with_interval(number("adds", "Held-out rank correlation with it, less that without it").optional),
    ),
    table(
        "verdict",
        "quarter",
        "skill",
        text("skill", "How well the places of hidden stations were ranked", "none", "weak", "useful"),
        *with_interval(_correlation("rank_correlation", "Spearman's among like stations, by the place alone")),
        *with_interval(_correlation("overall_rank_correlation", "Over all stations, with their whole design known")),
        _correlation("like_rank_correlation", "Among like stations, with their whole design known"),
        *with_interval(amount("top_tenth_lift", "Real demand of the tenth rated highest, over like stations' average")),
        text("district_skill", "The same with whole districts hidden", "none", "weak", "useful"),
        *with_interval(_correlation("district_rank_correlation", "With whole districts hidden")),
        amount("district_top_tenth_lift", "With whole districts hidden"),
        number("coverage", "Hidden stations inside a range that was set without their fold", 0, 1),
        integer("stations", "Stations that were hidden in turn"),
        integer("stations_left_out", "Open stations that the estimate could not learn from; the sentence says why"),
        text("unit", "The unit of demand"),
        text("evidence", "What each kind of evidence adds, in words"),
        text("sentence", "The verdict in a planner's terms"),
    ),
    table("site_scores", "published cell", "cell_id", CELL_ID, *RATING, extra=PROBABILITIES, extra_names="^p_class_"),
    table(
        "candidate_scores",
        "candidate",
        "candidate_id",
        *(CANDIDATE_ID, NAME, CELL_ID, *RATING),
        extra=PROBABILITIES,
        extra_names="^p_class_",
    ),
    table(
        "design_scores",
        "design and candidate, or cell where there are no candidates",
        "design site",
        text("design", "The design's name; `its own` for a candidate that gives its ports"),
        text("site", "The candidate's id, or else the cell's"),
        CANDIDATE_IF_LISTED,
        *(CELL_ID, *DESIGN, *SCORED),
    ),
    table("station_scores", "open station", "station_id", STATION_ID, *AT_ITS_AGE, MEAN),
    table(
        "backtest",
        "station that has opened since the last quarter that was rated, and has a demand",
        "station_id",
        *(STATION_ID, CELL_ID, PUBLISH),
        *HARDWARE,
        number("months_open", "Its mean age on the days that are compared", 0),
        text("rated_version", "The version of that quarter's site_scores"),
        integer("rank", "The cell's rank then", 1).optional,
        integer("rated_class", "Its class then", 1).optional,
        *AT_ITS_AGE,
        ESTABLISHED,
        ACTUAL,
        CLASS.optional,
        Column("in_range", "boolean", "Whether the real demand fell in the range").optional,
    ),
)
