-- Leaves the views judged, polls and activity.
CREATE TEMP TABLE verdicts AS
WITH tested AS (
    SELECT
        file, line, time, ports_in_use, spool.ports, port_id,
        coalesce(spellings.station_id, spool.station_id) AS polled,
        coalesce(site, polled) AS station_id,
        coalesce(time < $since::TIMESTAMPTZ OR time >= $until::TIMESTAMPTZ, false) AS elsewhen,
        CASE
            WHEN malformed THEN 'malformed_row'
            WHEN ports_in_use IS NULL THEN 'empty'
            WHEN time IS NULL THEN 'bad_time'
            WHEN spellings.station_id IS NULL THEN 'unknown_station'
            WHEN isnan(ports_in_use) OR ports_in_use NOT BETWEEN 0 AND 998 THEN 'bad_value'
            WHEN ports_in_use > $over_rating * greatest(spool.ports, hardware.ports) THEN 'impossible_use'
        END AS reason
    FROM spool
    LEFT JOIN spellings ON spellings.written = spool.station_id AND spellings.operator IS NOT DISTINCT FROM spool.operator
    LEFT JOIN hardware ON hardware.station_id = spellings.station_id
)
SELECT
    *,
    coalesce(reason, if(row_number() OVER repeats > 1, 'duplicate', 'kept')) AS verdict
FROM tested
WINDOW repeats AS (PARTITION BY reason, polled, port_id, time ORDER BY file DESC, ports_in_use DESC, ports DESC, line);

CREATE TEMP VIEW judged AS
SELECT file, line, station_id, if(elsewhen, 'other_quarter', verdict) AS outcome
FROM verdicts JOIN origins USING (file)
WHERE NOT of_another_quarter OR (time IS NOT NULL AND NOT elsewhen);

CREATE TEMP VIEW polls AS
SELECT station_id, concat_ws('/', polled, port_id) AS polled, time, time::DATE AS day, ports_in_use, ports
FROM verdicts
WHERE verdict = 'kept' AND NOT elsewhen;

CREATE TEMP VIEW activity AS
SELECT station_id, time::DATE AS day, count(*) AS "rows", true AS active FROM verdicts WHERE verdict = 'kept' GROUP BY ALL;
