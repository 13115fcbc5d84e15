-- Leaves the views judged, sessions, carried and activity.
CREATE TEMP TABLE quarter AS SELECT $since::TIMESTAMPTZ AS since, $until::TIMESTAMPTZ AS until;

CREATE TEMP VIEW placed AS
SELECT
    * REPLACE (
        coalesce(site, station_id) AS station_id,
        if(site IS NULL, port_id, concat_ws('/', station_id, port_id)) AS port_id
    ),
    coalesce(start < since OR start >= until, false) AS elsewhen,
    coalesce(start < since AND "end" > since, false) AS reaches_in
FROM verdicts JOIN origins USING (file) LEFT JOIN hardware USING (station_id) CROSS JOIN quarter;

-- Another quarter's file is searched only for rows that touch this quarter.
CREATE TEMP VIEW judged AS
SELECT file, line, station_id, energy_kwh, CASE WHEN elsewhen THEN 'other_quarter' ELSE verdict END AS outcome
FROM placed
WHERE NOT of_another_quarter OR reaches_in OR (start IS NOT NULL AND NOT elsewhen);

CREATE TEMP VIEW sessions AS
SELECT
    row_number() OVER (ORDER BY station_id, start, "end", energy_kwh, port_id, session_id, vehicle_id) AS session,
    station_id, start, "end", start::DATE AS day, energy_kwh, session_id, port_id,
    lower(lpad(hex(vehicle_id), 16, '0')) AS vehicle_id,
    charging_fee, service_fee, wait_min, distance_km
FROM placed
WHERE verdict = 'kept' AND NOT elsewhen;

CREATE TEMP VIEW carried AS
SELECT station_id, start, "end", energy_kwh, charging_fee, service_fee
FROM placed
WHERE verdict = 'kept' AND reaches_in;

CREATE TEMP VIEW activity AS
WITH touched AS (
    SELECT
        station_id,
        start::DATE AS first_day,
        make_timestamptz(greatest(epoch_us(start), epoch_us("end") - 1))::DATE AS last_day,
        count(*) AS sessions
    FROM placed
    WHERE verdict = 'kept'
    GROUP BY ALL
)
SELECT station_id, first_day + later::INTEGER AS day, sum(if(later = 0, sessions, 0))::BIGINT AS "rows", true AS active
FROM touched, unnest(range(last_day - first_day + 1)) AS days(later)
GROUP BY ALL;
