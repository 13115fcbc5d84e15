"""Daily features, and the classes and prompts made from them."""

from dataclasses import replace

from petro_pipeline.lake.schema import (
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
)
from petro_pipeline.lake.tables.inputs import STATIONS, VEHICLE_ID

STATION_FEATURES = (
    amount("sessions", "Sessions that start that day"),
    amount("energy_kwh", "Energy; a session that crosses midnight is split by time"),
    amount("charging_hours", "Connected time, split the same way"),
    amount("peak_load_kw", "Mean power of the busiest clock hour"),
    amount("avg_charging_min", "Mean length of the sessions that start that day"),
    number("charging_fee", "Energy price per kWh, weighted by energy").optional,
    number("service_fee", "Service price per kWh, weighted by energy").optional,
    amount("avg_wait_min", "Mean time from coming to rest within 150 m to the session's start"),
    amount("avg_distance_km", "Mean length of the trip to the charger"),
)
REGIONAL_FEATURES = (
    amount("traffic_volume", "Distinct vehicles in the cell that day, charging trips aside"),
    amount("poi_count", "Points of interest in the cell"),
    amount("low_battery_vehicles", "Distinct vehicles in the cell that day at or under 20% charge"),
)
SINCE = Column("since", "date", "When it opened, by its dates or else its first use; empty if unknown").optional
LAYER_FEATURES = "One for each feature of the study's layers"

TABLES = (
    replace(
        STATIONS,
        name="open_stations",
        row="station that is open in the quarter, and so a competitor",
        own_columns=(*STATIONS.own_columns, SINCE),
    ),
    table(
        "cells",
        "grid cell",
        "cell_id",
        CELL_ID,
        integer("grid_row", "Rows from the equator", None),
        integer("grid_col", "Columns from the prime meridian", None),
        LON,
        LAT,
        integer("stations", "Open stations in it"),
        Column("publish", "boolean", "False where only a private station brings it into the area; it is not rated"),
    ),
    table(
        "visits",
        "vehicle's visit to a charger, as its trace shows it",
        "vehicle_id visit",
        VEHICLE_ID,
        integer("visit", "Its number for this vehicle", 1),
        STATION_ID,
        integer("session", "The session, where the traces share an id with the sessions", 1).optional,
        Column("set_out", "instant", "The start of the trip to the charger"),
        Column("moved_on", "instant", "The end of the trip from it"),
        amount("wait_min", "From coming to rest within 150 m to the session's start"),
        amount("distance_km", "Length of the trip to the charger"),
        personal=True,
    ),
    table(
        "station_days",
        "station and day of its working life",
        "station_id day",
        STATION_ID,
        CELL_ID,
        DAY,
        *STATION_FEATURES,
        Column("partial", "boolean", "Only part of the day is known; used for neither labels nor demand"),
        integer("days", "Days that the row is the mean of: 1, unless it comes from totals", 1),
        personal=True,
    ),
    table(
        "cell_days",
        "cell and day",
        "cell_id day",
        CELL_ID,
        DAY,
        *REGIONAL_FEATURES,
        extra=LAYER_FEATURES,
        personal=True,
    ),
    table(
        "cluster_diagnostics",
        "number of classes tried",
        "k",
        integer("k", "The number of classes", 2),
        number("wss", "Within-cluster sum of squares", 0),
        number("silhouette", "Mean silhouette, on at most 3,000 records", -1, 1).optional,
        amount("davies_bouldin", "Davies-Bouldin index"),
        Column("best", "boolean", 'Whether k = "auto" would choose it'),
    ),
    table(
        "station_clusters",
        "class, with its members' mean features",
        "class",
        CLASS,
        text("description", "The class in words"),
        integer("size", "Records in it"),
        integer("stations", "Stations with a day in it"),
        Column("publish", "boolean", "False where its means are nearly a private station's own; pages withhold them"),
        *STATION_FEATURES,
    ),
    table("station_labels", "record: a station on a whole day", "station_id day", STATION_ID, DAY, CLASS),
    table(
        "station_moves",
        "station with records in this quarter or the one before",
        "station_id",
        STATION_ID,
        integer("previous_class", "Its commonest class last quarter", 1).optional,
        integer("class", "Its commonest class now", 1).optional,
        integer("class_on_previous", "Its commonest class now, on last quarter's boundaries", 1).optional,
        text(
            "move",
            "changed: it differs on last quarter's boundaries too. boundary_moved: only on the new ones",
            *("same", "changed", "boundary_moved", "opened", "closed", "not_comparable"),
        ),
        amount("previous_demand", "Its mean daily demand last quarter"),
        amount("demand", "Its mean daily demand now"),
    ),
    table(
        "class_drift",
        "quarter that follows another",
        "previous_quarter",
        text("previous_quarter", "The quarter before"),
        number("relabelled_share", "Records whose class differs on last quarter's boundaries", 0, 1).optional,
        Column("drifted", "boolean", "Over a fifth differ, or the classes cannot be compared"),
        text("sentence", "The same in words"),
    ),
    table(
        "prompts", "cell and day with a feature", "cell_id day", CELL_ID, DAY, text("text", "The prompt"), personal=True
    ),
)
