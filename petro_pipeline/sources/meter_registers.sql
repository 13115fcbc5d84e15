-- Turns each reading of a running register into the energy from its time to the next reading's.
-- Ends with the number of intervals whose energy is not known.
CREATE TEMP MACRO leaps(rise, seconds, usual) AS rise > greatest(1000 * seconds / 3600, 50 * coalesce(usual, 0));

CREATE TEMP VIEW registers AS
SELECT rowid AS position, station_id, coalesce(port_id, '') AS port, time, step, energy_kwh AS total
FROM verdicts
WHERE verdict = 'kept' AND energy_kwh IS NOT NULL;

CREATE TEMP VIEW usual AS
SELECT station_id, port, quantile_disc(rise, 0.5) AS usual_rise, quantile_disc(rise, 0.9) AS large_rise
FROM (SELECT *, total - lag(total) OVER (PARTITION BY station_id, port ORDER BY time) AS rise FROM registers)
WHERE rise > 0
GROUP BY ALL;

-- A dropout or a spike: the register carries on afterwards from where it was.
UPDATE verdicts SET verdict = 'stray_reading'
WHERE rowid IN (
    WITH neighbours AS (
        SELECT
            *,
            lag(nullif(total, 0) IGNORE NULLS) OVER meter AS earlier,
            lead(nullif(total, 0) IGNORE NULLS) OVER meter AS later,
            min(total) OVER (meter ROWS BETWEEN 5 PRECEDING AND 1 PRECEDING) AS lowest_earlier,
            min(total) OVER (meter ROWS BETWEEN 1 FOLLOWING AND 5 FOLLOWING) AS lowest_later
        FROM registers
        WINDOW meter AS (PARTITION BY station_id, port ORDER BY time)
    )
    SELECT position FROM neighbours LEFT JOIN usual USING (station_id, port)
    WHERE earlier <= later AND greatest(earlier - total, total - later) > 3 * least(coalesce(usual_rise, 0), later - earlier)
            AND NOT leaps(later - earlier, 86400, usual_rise)
        OR 0 < lowest_earlier AND lowest_earlier <= lowest_later AND leaps(total - lowest_later, step, usual_rise)
);

CREATE TEMP TABLE used AS
WITH pairs AS (
    SELECT *, lead(total) OVER meter AS next_total, lead(epoch(time)) OVER meter - epoch(time) AS seconds
    FROM registers
    WINDOW meter AS (PARTITION BY station_id, port ORDER BY time)
)
SELECT
    position, seconds,
    CASE
        WHEN leaps(next_total - total, seconds, usual_rise) THEN NULL
        WHEN next_total >= total THEN round(next_total - total, 9)
        -- After a reset it counts from zero. A new meter starts anywhere, and that interval's energy is not known.
        WHEN next_total <= least(total / 2, 2 * coalesce(large_rise, 0)) THEN next_total
        WHEN next_total > total - 1 THEN 0
    END AS energy,
    -- What was used over a long silence is spread evenly across it.
    if(seconds > 26 * 3600, ceil(seconds / greatest(step, 3600)), 1)::INTEGER AS parts
FROM pairs LEFT JOIN usual USING (station_id, port);

UPDATE verdicts SET energy_kwh = NULL WHERE verdict <> 'kept';
UPDATE verdicts SET energy_kwh = coalesce(energy, 0 * seconds), pieces = parts, piece_seconds = coalesce(seconds / parts, step)
FROM used WHERE verdicts.rowid = position;

SELECT count(*) FROM used WHERE energy IS NULL AND seconds IS NOT NULL;
