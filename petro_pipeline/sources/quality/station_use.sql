-- Each station's heaviest day. Sessions that start on one day can fill that day and the next.
WITH daily AS (
    SELECT
        station_id,
        sum(energy_kwh / greatest(1, epoch("end" - start) / 86400)) AS kwh,
        sum(least(24, epoch("end" - start) / 3600)) / 2 AS hours
    FROM sessions GROUP BY station_id, day
    UNION ALL
    SELECT station_id, sum(energy_kwh), sum(charging_hours) FROM meters GROUP BY station_id, day
    UNION ALL
    SELECT station_id, energy_kwh / (last_day - first_day + 1), charging_hours / (last_day - first_day + 1) FROM totals
    UNION ALL
    SELECT station_id, NULL, 24 * avg(ports_in_use) FROM polls GROUP BY station_id, polled
),
heaviest AS (
    SELECT station_id, count(*) AS days, round(max(kwh), 6) AS kwh_a_day, round(max(hours), 6) AS hours_a_day
    FROM daily GROUP BY station_id
)
SELECT station_id, ports, power_kw, days, kwh_a_day, hours_a_day
FROM stations
FULL JOIN heaviest USING (station_id)
ORDER BY station_id;
