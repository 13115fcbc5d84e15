-- Leaves the views judged, meters and activity.
UPDATE verdicts SET verdict = 'impossible_energy' WHERE verdict = 'kept' AND energy_kwh > 1e6;
UPDATE verdicts SET verdict = 'impossible_energy' FROM hardware
WHERE hardware.station_id = verdicts.station_id AND verdict = 'kept'
    AND energy_kwh > $over_rating * ports * power_kw * greatest(pieces * piece_seconds / 3600, 1);

CREATE TEMP TABLE quarter AS SELECT $since::TIMESTAMPTZ AS since, $until::TIMESTAMPTZ AS until;

CREATE TEMP VIEW judged AS
SELECT
    file, line, station_id, energy_kwh,
    hash(station_id) % 1000000007 AS item,
    CASE WHEN time < since OR time >= until THEN 'other_quarter' ELSE verdict END AS outcome
FROM verdicts JOIN origins USING (file) CROSS JOIN quarter
WHERE NOT of_another_quarter OR time >= since AND time < until;

CREATE TEMP VIEW readings AS
SELECT * REPLACE (
    coalesce(site, station_id) AS station_id,
    make_timestamptz(epoch_us(time) + (piece * piece_seconds * 1e6)::BIGINT) AS time,
    energy_kwh / pieces AS energy_kwh,
    if(piece = 0, charging_hours, NULL) AS charging_hours
)
FROM (SELECT *, unnest(range(pieces)) AS piece FROM verdicts LEFT JOIN hardware USING (station_id) WHERE verdict = 'kept')
WHERE coalesce(energy_kwh, charging_hours, charging_fee, service_fee) IS NOT NULL;

-- Different readings for one station and time in one file are its several meters, and add up.
CREATE TEMP VIEW meters AS
SELECT
    station_id, time, time::DATE AS day,
    sum(energy_kwh::DECIMAL(18, 9))::DOUBLE AS energy_kwh,
    sum(charging_hours::DECIMAL(18, 9))::DOUBLE AS charging_hours,
    avg(charging_fee::DECIMAL(18, 9))::DOUBLE AS charging_fee,
    avg(service_fee::DECIMAL(18, 9))::DOUBLE AS service_fee
FROM readings CROSS JOIN quarter
WHERE coalesce(time >= since AND time < until, true)
GROUP BY station_id, time;

CREATE TEMP VIEW activity AS
SELECT
    station_id, time::DATE AS day, count(DISTINCT time) AS "rows",
    bool_or(coalesce(energy_kwh, 0) + coalesce(charging_hours, 0) > 0) AS active
FROM readings
WHERE coalesce(energy_kwh, charging_hours) IS NOT NULL
GROUP BY ALL;
