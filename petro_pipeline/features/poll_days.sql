-- Each hour of the day that was polled weighs the same, however often it was polled.
INSERT INTO measured BY NAME
WITH hourly AS (
    SELECT station_id, polled, day, hour(time) AS hour, exact_mean(ports_in_use) AS in_use FROM polls GROUP BY ALL
),
usual AS (
    SELECT station_id, polled, hour, exact_mean(in_use) AS usual FROM hourly GROUP BY ALL
),
levels AS (
    SELECT
        station_id, 24 * exact_sum(level) AS hours,
        max(hours_seen) < (SELECT count(DISTINCT hour) FROM usual) / 2 AS partial
    FROM (SELECT station_id, exact_mean(usual) AS level, count(*) AS hours_seen FROM usual GROUP BY station_id, polled)
    GROUP BY station_id
),
-- A day that was polled only in the evening is compared with the station's other evenings.
days AS (
    SELECT station_id, day, coalesce(exact_sum(in_use) / nullif(exact_sum(usual), 0), 1) AS against_usual
    FROM hourly JOIN usual USING (station_id, polled, hour)
    GROUP BY ALL
),
means AS (
    SELECT station_id, exact_mean(against_usual) AS mean FROM days GROUP BY ALL
)
SELECT 'polls' AS source, station_id, day, partial, hours * against_usual / mean AS charging_hours
FROM days JOIN levels USING (station_id) JOIN means USING (station_id)
WHERE hours > 0;
