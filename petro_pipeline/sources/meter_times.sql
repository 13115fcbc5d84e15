-- Leaves `timed`, in which each reading is dated by the start of its interval. Ends with the files that gave the end.
CREATE TEMP TABLE timed AS
WITH unfolded AS (
    -- When the clocks go back a file lists an hour twice, and the second is the later one.
    SELECT * EXCLUDE (later_time) REPLACE (
        if(row_number() OVER (PARTITION BY file, station_id, operator, port_id, time ORDER BY line) = 2, later_time, time) AS time
    )
    FROM spool WHERE later_time <> time
    UNION ALL BY NAME
    SELECT * EXCLUDE (later_time) FROM spool WHERE later_time IS NOT DISTINCT FROM time
),
steps AS (
    SELECT file, station_id, quantile_disc(seconds, 0.1) AS step
    FROM (
        SELECT file, station_id, epoch(time) - lag(epoch(time)) OVER (PARTITION BY file, station_id, port_id ORDER BY time) AS seconds
        FROM unfolded
        WHERE coalesce(energy_kwh, charging_hours, charging_fee, service_fee) IS NOT NULL
    )
    WHERE seconds > 0
    GROUP BY ALL
)
SELECT unfolded.*, least(coalesce(step, (SELECT median(step) FROM steps), 3600), 86400) AS step
FROM unfolded LEFT JOIN steps USING (file, station_id);

CREATE TEMP TABLE ending AS
SELECT file FROM timed
GROUP BY file
HAVING coalesce(
    $marks::VARCHAR = 'end',
    list_contains($at_24::INTEGER[], file) OR min(step) < 82800 AND (
        list_contains($named_so::INTEGER[], file)
        -- Whole local days, with no gap, that begin one step after midnight and finish on it.
        OR list_contains($local::INTEGER[], file)
            AND max(time)::TIMESTAMP::TIME = TIME '00:00' AND epoch(min(time)::TIMESTAMP::TIME) = min(step)
            AND count(DISTINCT time) * min(step) > 0.95 * (epoch(max(time)) - epoch(min(time)))
    )
);

UPDATE timed SET time = if(step >= 82800, time - INTERVAL 1 DAY, to_timestamp(epoch(time) - step))
WHERE file IN (FROM ending);

FROM ending ORDER BY file;
