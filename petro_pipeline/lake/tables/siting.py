"""Rated sites, how far to trust them, and the pages."""

from petro_pipeline.lake.schema import (
    CELL_ID,
    CLASS,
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
from petro_pipeline.lake.tables.inputs import NAME, PORTS, POWER
from petro_pipeline.lake.tables.models import FOLD, MODEL, TRAINING

ESTIMATE = (
    amount("demand", "Median estimate for one station: kWh a day, or hours where the study has no energy"),
    amount("demand_low", "Lower end of its 80% range"),
    amount("demand_high", "Upper end of its 80% range"),
)
ACTUAL = number("actual", "The station's real mean daily demand", 0)
RATING = (
    LON,
    LAT,
    integer("rank", "1 for the highest demand", 1).optional,
    integer("class", "PETRoberta's rating; 1 is the busiest", 1).optional,
    *ESTIMATE,
    text("evidence", "unlike: no station stands in such a place. no_data: not rated", "ok", "unlike", "no_data"),
    Column("excluded", "boolean", "Whether it lies in an exclusion zone"),
    text("reasons", "What most raises or lowers the estimate").optional,
    *(
        column
        for n in (1, 2, 3)
        for column in (
            text(f"similar_{n}", f"Number {n} among the stations with the most similar surroundings").optional,
            amount(f"similar_{n}_demand", "That station's real demand"),
        )
    ),
)
PROBABILITIES = "p_class_1, p_class_2 and so on: PETRoberta's probability of each class"
PAGE = (text("file", "The file, in the quarter's folder under reports/"), integer("bytes", "Its size"))


def _correlation(name: str, meaning: str) -> Column:
    return number(name, meaning, -1, 1).optional


TABLES = (
    table(
        "station_sites",
        "station that has a demand, with its surroundings",
        "station_id",
        *(STATION_ID, CELL_ID, LON, LAT, PORTS, POWER),
        number("demand", "Its real mean daily demand", 0),
        integer("district", "The fold of its district", 1),
        integer("new_sites", "The fold of its cell", 1),
        extra="The wider features of the demand estimate, each named group:detail",
        extra_names=":",
    ),
    table("rating_model", "model that rates the cells, fitted on all records", "model", MODEL, *TRAINING[:-1]),
    table(
        "holdout",
        "station and way of hiding it, estimated by a procedure that never saw its cell",
        "scheme station_id",
        text("scheme", "What was hidden together", "cells", "districts"),
        *(STATION_ID, CELL_ID, FOLD, ACTUAL),
        number("size_factor", "What its ports and power multiply demand by", 0),
        number("score", "The estimate, on the normal scale of the training stations' ranks"),
        number("error", "The real value on that scale, less the estimate"),
        *ESTIMATE,
        extra="For each part of the estimate, its own score (part_) and the score without it (without_)",
        extra_names="^(part|without)_",
    ),
    table(
        "demand_parts",
        "part of the demand estimate",
        "part",
        text("part", "The part"),
        number("weight", "Its share of the final blend", 0, 1),
        _correlation("alone", "Its own held-out rank correlation"),
        *with_interval(number("adds", "Held-out rank correlation with it, less that without it").optional),
    ),
    table(
        "verdict",
        "quarter",
        "skill",
        text("skill", "How well hidden stations were ranked", "none", "weak", "useful"),
        *with_interval(_correlation("rank_correlation", "Spearman's, between held-out score and actual / size_factor")),
        *with_interval(amount("top_tenth_lift", "Real demand of the tenth rated highest, over the average")),
        text("district_skill", "The same with whole districts hidden", "none", "weak", "useful"),
        *with_interval(_correlation("district_rank_correlation", "With whole districts hidden")),
        amount("district_top_tenth_lift", "With whole districts hidden"),
        number("coverage", "Hidden stations inside a range that was set without their fold", 0, 1),
        integer("stations", "Stations that were hidden in turn"),
        integer("stations_left_out", "Open stations that the estimate could not learn from; the sentence says why"),
        text("unit", "The unit of demand"),
        text("sentence", "The verdict in a planner's terms"),
    ),
    table("site_scores", "published cell", "cell_id", CELL_ID, *RATING, extra=PROBABILITIES, extra_names="^p_class_"),
    table(
        "candidate_scores",
        "candidate",
        "candidate_id",
        *(text("candidate_id", "The candidate's id"), NAME, CELL_ID, *RATING),
        extra=PROBABILITIES,
        extra_names="^p_class_",
    ),
    table(
        "portfolio",
        "chosen site",
        "order",
        integer("order", "The order in which to build", 1),
        text("candidate_id", "The candidate, where the study has a list").optional,
        *(CELL_ID, LON, LAT, *ESTIMATE),
        number("demand_added", "Demand less what it takes from existing stations and earlier sites"),
        amount("cost", "Cost to build"),
        amount("payback_years", "Cost over the yearly margin on the demand added"),
    ),
    table(
        "backtest",
        "station that opened this quarter, beside last quarter's rating of its cell",
        "station_id",
        *(STATION_ID, CELL_ID),
        text("rated_version", "The version of last quarter's site_scores"),
        integer("rank", "The cell's rank then", 1).optional,
        integer("rated_class", "Its class then", 1).optional,
        *ESTIMATE,
        ACTUAL,
        CLASS.optional,
        Column("in_range", "boolean", "Whether the real demand fell in the range").optional,
    ),
    table("report", "file of the planner's report", "file", *PAGE),
    table("study_report", "file of the researcher's report", "file", *PAGE),
)
