-- Gives each row of `spool` its outcome, and leaves the views judged, sessions, carried and activity.
CREATE TEMP TABLE verdicts AS
WITH timed AS (
    SELECT
        spool.* EXCLUDE (station_id, "end", later_end, duration, charging_fee, service_fee, wait_min, distance_km),
        coalesce(spellings.station_id, spool.station_id) AS station_id,
        spellings.station_id IS NOT NULL AS known,
        coalesce(
            CASE WHEN "end" < start THEN later_end ELSE "end" END,
            CASE WHEN abs(duration) < 1e9 THEN make_timestamptz(epoch_us(start) + round(duration * 1e6)::BIGINT) END
        ) AS "end",
        CASE WHEN isfinite(charging_fee) AND charging_fee >= 0 THEN charging_fee END AS charging_fee,
        CASE WHEN isfinite(service_fee) AND service_fee >= 0 THEN service_fee END AS service_fee,
        CASE WHEN isfinite(wait_min) AND wait_min >= 0 THEN wait_min END AS wait_min,
        CASE WHEN isfinite(distance_km) AND distance_km >= 0 THEN distance_km END AS distance_km
    FROM spool
    LEFT JOIN spellings ON spellings.written = spool.station_id
),
tested AS (
    SELECT
        * EXCLUDE (malformed, known, credit_reference_id) REPLACE (
            -- In a row that has lost a value, what stands in the station's place may be a vehicle's id.
            if(known OR start <= "end", station_id, NULL) AS station_id
        ),
        (epoch_us("end") - epoch_us(start)) / 3.6e9 AS hours,
        CASE
            WHEN malformed THEN 'malformed_row'
            WHEN start IS NULL THEN 'bad_time'
            WHEN credit_reference_id IS NOT NULL THEN 'credit'
            WHEN session_id IN (SELECT credit_reference_id FROM spool) THEN 'credited'
            WHEN hours = 0 AND coalesce(energy_kwh, 0) = 0 THEN 'failed_attempt'
            WHEN NOT known THEN 'unknown_station'
            WHEN "end" IS NULL THEN 'no_end'
            WHEN hours < 0 THEN 'end_before_start'
            WHEN hours > 7 * 24 THEN 'over_a_week'
            WHEN energy_kwh IS NULL AND (SELECT count(energy_kwh) > 0 FROM spool) THEN 'missing_energy'
            WHEN NOT isfinite(energy_kwh) THEN 'energy_not_a_number'
            WHEN energy_kwh < 0 THEN 'negative_energy'
            -- Times written to the minute can hide up to a minute of charging.
            WHEN energy_kwh > least($max_kwh, $max_kw * (hours + 1 / 60)) THEN 'impossible_energy'
        END AS reason
    FROM timed
)
SELECT
    * EXCLUDE (reason, hours),
    coalesce(
        reason,
        -- With an id, a repeat may be a correction, and the file that sorts last wins. Without one,
        -- only a row that is the same in everything is a repeat.
        CASE WHEN row_number() OVER (
            PARTITION BY
                reason, station_id, start, session_id, port_id,
                CASE WHEN session_id IS NULL THEN vehicle_id END,
                CASE WHEN session_id IS NULL THEN "end" END,
                CASE WHEN session_id IS NULL THEN round(energy_kwh, 6) END
            ORDER BY file DESC, "end" DESC, energy_kwh DESC, charging_fee, service_fee, line
        ) > 1 THEN 'duplicate' END,
        'kept'
    ) AS verdict,
    coalesce(start < $since::TIMESTAMPTZ OR start >= $until::TIMESTAMPTZ, false) AS elsewhen,
    coalesce(start < $since::TIMESTAMPTZ AND "end" > $since::TIMESTAMPTZ, false) AS reaches_in,
    list_contains($adjoining::INTEGER[], file) AS adjoining
FROM tested;

-- Two exports of one session can differ in their columns, or in whether they keep the seconds. Rows of
-- different files that agree to the minute and in energy are the same, unless an id tells them apart.
UPDATE verdicts SET verdict = 'duplicate'
WHERE rowid IN (
    WITH candidates AS (
        SELECT
            rowid AS position, file, session_id, port_id, vehicle_id,
            (station_id, epoch_us(start) // 60000000, epoch_us("end") // 60000000, round(energy_kwh, 2)) AS likeness,
            count(*) OVER (PARTITION BY likeness, file) AS in_file
        FROM verdicts
        WHERE verdict = 'kept' AND (SELECT max(file) > 0 FROM verdicts)
    ),
    shared AS (
        SELECT likeness, arg_max(file, (in_file, session_id IS NOT NULL, file)) AS fullest
        FROM candidates
        GROUP BY likeness
        HAVING min(file) < max(file)
            AND greatest(count(DISTINCT session_id), count(DISTINCT port_id), count(DISTINCT vehicle_id)) <= max(in_file)
    )
    SELECT position FROM candidates JOIN shared USING (likeness) WHERE file <> fullest
);

-- An adjoining quarter's file is searched only for rows that touch this quarter.
CREATE TEMP VIEW judged AS
SELECT file, line, station_id, energy_kwh, CASE WHEN elsewhen THEN 'other_quarter' ELSE verdict END AS outcome
FROM verdicts
WHERE NOT adjoining OR reaches_in OR (start IS NOT NULL AND NOT elsewhen);

CREATE TEMP VIEW sessions AS
SELECT
    row_number() OVER (ORDER BY station_id, start, "end", energy_kwh, port_id, session_id, vehicle_id) AS session,
    station_id, start, "end", start::DATE AS day, energy_kwh, session_id, port_id,
    lower(lpad(hex(vehicle_id), 16, '0')) AS vehicle_id,
    charging_fee, service_fee, wait_min, distance_km
FROM verdicts
WHERE verdict = 'kept' AND NOT elsewhen;

CREATE TEMP VIEW carried AS
SELECT station_id, start, "end", energy_kwh, charging_fee, service_fee
FROM verdicts
WHERE verdict = 'kept' AND reaches_in;

CREATE TEMP VIEW activity AS
WITH touched AS (
    SELECT
        station_id,
        start::DATE AS first_day,
        make_timestamptz(greatest(epoch_us(start), epoch_us("end") - 1))::DATE AS last_day,
        count(*) AS sessions
    FROM verdicts
    WHERE verdict = 'kept'
    GROUP BY ALL
)
SELECT station_id, first_day + later::INTEGER AS day, sum(if(later = 0, sessions, 0))::BIGINT AS "rows", true AS active
FROM touched, unnest(range(last_day - first_day + 1)) AS days(later)
GROUP BY ALL;
