-- Gives each reading in `timed` its verdict.
CREATE TEMP TABLE verdicts AS
WITH coded AS (
    SELECT *, CASE WHEN energy_kwh >= 9999 THEN regexp_full_match(format('{:.12g}', energy_kwh), $code) ELSE false END AS like_a_code
    FROM timed
),
largest AS (
    SELECT station_id, max(energy_kwh) AS real_kwh FROM coded WHERE NOT like_a_code AND isfinite(energy_kwh) GROUP BY ALL
),
tested AS (
    SELECT
        coded.* EXCLUDE (station_id, malformed, operator, scoped, like_a_code),
        coalesce(spellings.station_id, coded.station_id) AS station_id,
        (energy_kwh IS NOT NULL, charging_hours IS NOT NULL, charging_fee IS NOT NULL, service_fee IS NOT NULL) AS measures,
        CASE
            WHEN malformed THEN 'malformed_row'
            WHEN coalesce(energy_kwh, charging_hours, charging_fee, service_fee) IS NULL THEN 'empty'
            WHEN time IS NULL THEN 'bad_time'
            WHEN spellings.station_id IS NULL THEN 'unknown_station'
            WHEN NOT isfinite(energy_kwh) THEN 'energy_not_a_number'
            WHEN energy_kwh < 0 THEN 'negative_energy'
            WHEN like_a_code AND energy_kwh > 3 * coalesce(real_kwh, 0)
                OR isnan(charging_hours) OR isnan(charging_fee) OR isnan(service_fee)
                OR NOT (coalesce(charging_hours, 0) BETWEEN 0 AND 9998)
                -- A price can be a little below zero.
                OR NOT (coalesce(charging_fee, 0) BETWEEN -98 AND 1e9 AND coalesce(service_fee, 0) BETWEEN -98 AND 1e9)
                THEN 'bad_value'
        END AS reason
    FROM coded
    LEFT JOIN largest USING (station_id)
    LEFT JOIN spellings ON spellings.written = coded.station_id AND spellings.operator IS NOT DISTINCT FROM coded.operator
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
    1 AS pieces,
    step AS piece_seconds
FROM ranked;
