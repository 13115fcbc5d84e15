-- Gives each reading in `spool` its outcome, and leaves the views judged, meters and activity.
CREATE TEMP TABLE verdicts AS
WITH measured AS (
    SELECT
        *,
        (energy_kwh IS NOT NULL, charging_hours IS NOT NULL, charging_fee IS NOT NULL, service_fee IS NOT NULL) AS measures
    FROM spool
),
timed AS (
    -- When the clocks go back a file lists an hour twice, and the second is the later one.
    SELECT * EXCLUDE (later_time) REPLACE (
        if(row_number() OVER (PARTITION BY file, station_id, time ORDER BY line) = 2, later_time, time) AS time
    )
    FROM measured WHERE later_time <> time
    UNION ALL BY NAME
    SELECT * EXCLUDE (later_time) FROM measured WHERE later_time IS NOT DISTINCT FROM time
),
tested AS (
    SELECT
        timed.* EXCLUDE (station_id, malformed),
        coalesce(spellings.station_id, timed.station_id) AS station_id,
        CASE
            WHEN malformed THEN 'malformed_row'
            WHEN coalesce(energy_kwh, charging_hours, charging_fee, service_fee) IS NULL THEN 'empty'
            WHEN time IS NULL THEN 'bad_time'
            WHEN spellings.station_id IS NULL THEN 'unknown_station'
            WHEN NOT isfinite(energy_kwh) THEN 'energy_not_a_number'
            WHEN energy_kwh < 0 THEN 'negative_energy'
            WHEN energy_kwh > 1e6 THEN 'impossible_energy'
            WHEN NOT (coalesce(charging_hours, 0) BETWEEN 0 AND 1e6)
                OR NOT abs(coalesce(charging_fee, 0)) + abs(coalesce(service_fee, 0)) < 1e9 THEN 'bad_value'
        END AS reason
    FROM timed
    LEFT JOIN spellings ON spellings.written = timed.station_id
),
ranked AS (
    SELECT
        * EXCLUDE (measures),
        dense_rank() OVER (reading ORDER BY file DESC) > 1 AS superseded,
        row_number() OVER (
            PARTITION BY reason, station_id, time, file, energy_kwh, charging_hours, charging_fee, service_fee, port_id
            ORDER BY line
        ) > 1 AS repeated
    FROM tested
    WINDOW reading AS (PARTITION BY reason, station_id, time, port_id, measures)
)
SELECT
    * EXCLUDE (reason, superseded, repeated),
    coalesce(reason, if(superseded OR repeated, 'duplicate', 'kept')) AS verdict,
    coalesce(time < $since::TIMESTAMPTZ OR time >= $until::TIMESTAMPTZ, false) AS elsewhen
FROM ranked;

CREATE TEMP VIEW judged AS
SELECT
    file, line, station_id, energy_kwh,
    hash(station_id) % 1000000007 AS item,
    CASE WHEN elsewhen THEN 'other_quarter' ELSE verdict END AS outcome
FROM verdicts;

-- Different readings for one station and time in one file are its several meters, and add up.
CREATE TEMP VIEW meters AS
SELECT
    station_id, time, time::DATE AS day,
    sum(energy_kwh::DECIMAL(18, 9))::DOUBLE AS energy_kwh,
    sum(charging_hours::DECIMAL(18, 9))::DOUBLE AS charging_hours,
    avg(charging_fee::DECIMAL(18, 9))::DOUBLE AS charging_fee,
    avg(service_fee::DECIMAL(18, 9))::DOUBLE AS service_fee
FROM verdicts
WHERE verdict = 'kept' AND NOT elsewhen
GROUP BY station_id, time;

CREATE TEMP VIEW activity AS
SELECT
    station_id, time::DATE AS day, count(DISTINCT time) AS "rows",
    bool_or(coalesce(energy_kwh, 0) + coalesce(charging_hours, 0) > 0) AS active
FROM verdicts
WHERE verdict = 'kept' AND coalesce(energy_kwh, charging_hours) IS NOT NULL
GROUP BY ALL;
