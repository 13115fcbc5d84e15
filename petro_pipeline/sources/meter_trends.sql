-- How often each meter's readings rise and fall. An interval's energy does both alike.
WITH readings AS (
    -- Unnamed meters of one station are told apart by their order at each time.
    SELECT *, rank() OVER (PARTITION BY station_id, port_id, time ORDER BY energy_kwh) AS place
    FROM verdicts
    WHERE verdict = 'kept' AND energy_kwh IS NOT NULL
),
changes AS (
    SELECT station_id, port_id, place, file, time, step, energy_kwh, energy_kwh - lag(energy_kwh) OVER meter AS change
    FROM readings
    WINDOW meter AS (PARTITION BY station_id, port_id, place ORDER BY time)
)
SELECT
    station_id, min(file) AS file, min(energy_kwh) AS lowest, max(energy_kwh) AS highest,
    count(*) FILTER (change > 0) AS rises,
    -- A count of the day's energy so far falls just after each midnight.
    count(*) FILTER (CASE WHEN change < 0 THEN step > 3600 OR epoch(time::TIMESTAMP::TIME) > step END) AS falls,
    place > 1 AS several,
    coalesce(min(change) >= 0 AND rises >= 2 AND lowest > if(count(*) >= 12, 1, 10) * max(change), false) AS stays_high,
    -- Among stations whose readings go up and down, a small figure that creeps upward is more likely interpolated.
    rises >= greatest(30, 5 * falls) AND highest - lowest > 100 OR stays_high AND lowest > 2000 AS climbs_alone
FROM changes
GROUP BY station_id, port_id, place
ORDER BY station_id, port_id, place;
