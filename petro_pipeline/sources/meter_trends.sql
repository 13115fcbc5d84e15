-- How often each meter's readings rise and fall. An interval's energy does both alike.
WITH changes AS (
    SELECT
        *,
        energy_kwh - lag(energy_kwh) OVER meter AS change
    FROM (
        SELECT station_id, port_id, time, file, energy_kwh, rank() OVER (PARTITION BY station_id, port_id, time ORDER BY energy_kwh) AS place
        FROM verdicts
        WHERE verdict = 'kept' AND energy_kwh IS NOT NULL
    )
    -- Unnamed meters of one station are told apart by their order at each time.
    WINDOW meter AS (PARTITION BY station_id, port_id, place ORDER BY time)
)
SELECT
    station_id, min(file) AS file, min(energy_kwh) AS lowest, max(energy_kwh) AS highest,
    count(*) FILTER (change > 0) AS rises,
    count(*) FILTER (change < 0) AS falls,
    place > 1 AS several,
    -- Among stations whose readings go up and down, a small figure that creeps upward is more likely interpolated.
    rises >= greatest(30, 5 * falls) AND highest - lowest > 100 AS climbs_alone,
    coalesce(rises >= 2 AND lowest > 10 * max(change), false) AS starts_high
FROM changes
GROUP BY station_id, port_id, place
ORDER BY station_id, port_id, place;
