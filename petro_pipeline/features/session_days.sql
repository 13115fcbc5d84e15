INSERT INTO measured BY NAME
WITH spans AS (
    SELECT station_id, epoch_us(start) AS since, epoch_us("end") AS until, energy_kwh, charging_fee, service_fee
    FROM (FROM sessions UNION ALL BY NAME FROM carried)
),
-- Clock hours are laid out in real time, so the day the clocks change has 23 or 25 of them.
hours AS (
    SELECT min(slot) * 900000000 AS since, (max(slot) + 1) * 900000000 AS until, day
    FROM clock GROUP BY hour_slot, day
),
hour_index AS (
    SELECT *, unnest(range(since // 3600000000, (until - 1) // 3600000000 + 1)) AS utc_hour, since // 3600000000 AS own_utc_hour
    FROM hours
),
shares AS (
    SELECT
        station_id, day, hour.since AS hour, energy_kwh, charging_fee, service_fee,
        least(span.until, hour.until) - greatest(span.since, hour.since) AS micros,
        if(span.until = span.since, 1, micros / (span.until - span.since)) AS share
    FROM (
        SELECT *, unnest(range(since // 3600000000, greatest(until - 1, since) // 3600000000 + 1)) AS utc_hour FROM spans
    ) AS span
    JOIN hour_index AS hour USING (utc_hour)
    WHERE span.since < hour.until AND greatest(span.until - 1, span.since) >= hour.since
        -- Where a zone is offset by half an hour, a clock hour meets a session in two UTC hours.
        AND utc_hour = greatest(span.since // 3600000000, own_utc_hour)
),
hourly AS (
    SELECT
        station_id, day,
        exact_sum(energy_kwh * share) AS energy,
        sum(micros) AS micros,
        exact_sum(charging_fee * share) AS charging_paid,
        exact_sum(if(charging_fee IS NULL, NULL, energy_kwh * share)) AS charging_energy,
        exact_sum(service_fee * share) AS service_paid,
        exact_sum(if(service_fee IS NULL, NULL, energy_kwh * share)) AS service_energy
    FROM shares
    GROUP BY station_id, day, hour
),
spread AS (
    SELECT
        station_id, day,
        exact_sum(energy) AS energy_kwh,
        sum(micros) / 3.6e9 AS charging_hours,
        max(energy) AS peak_load_kw,
        exact_sum(charging_paid) / nullif(exact_sum(charging_energy), 0) AS charging_fee,
        exact_sum(service_paid) / nullif(exact_sum(service_energy), 0) AS service_fee
    FROM hourly
    GROUP BY ALL
),
started AS (
    SELECT
        sessions.station_id, day,
        count(*) AS sessions,
        exact_mean((epoch_us("end") - epoch_us(start)) / 60e6) AS avg_charging_min,
        exact_mean(coalesce(sessions.wait_min, visits.wait_min)) AS avg_wait_min,
        exact_mean(coalesce(sessions.distance_km, visits.distance_km)) AS avg_distance_km
    FROM sessions
    LEFT JOIN visits USING (session)
    GROUP BY ALL
)
SELECT
    'sessions' AS source, station_id, day,
    working IS NULL AS partial,
    coalesce(started.sessions, 0) AS sessions,
    CASE WHEN (SELECT count(energy_kwh) > 0 FROM spans) THEN coalesce(energy_kwh, 0) END AS energy_kwh,
    coalesce(charging_hours, 0) AS charging_hours,
    CASE WHEN (SELECT count(energy_kwh) > 0 FROM spans) THEN coalesce(peak_load_kw, 0) END AS peak_load_kw,
    avg_charging_min, charging_fee, service_fee, avg_wait_min, avg_distance_km
FROM (SELECT station_id, day, true AS working FROM working_days WHERE source = 'sessions')
FULL JOIN spread USING (station_id, day)
LEFT JOIN started USING (station_id, day);
