-- A port holds one car. Ends with how many sessions were cut short, the hours lost, and how many ids are no one port.
CREATE TEMP TABLE of_one_port AS SELECT unnest($single::VARCHAR[]) AS station_id;

CREATE TEMP VIEW at_ports AS
SELECT
    rowid AS position, station_id, coalesce(port_id, '') AS port, start, "end", energy_kwh, file, line,
    -- Within a minute, a session written to the minute may be a failed try before the real one.
    epoch_us("end") - epoch_us(start) > 60000000 AS lasts
FROM verdicts
WHERE verdict = 'kept' AND (port_id IS NOT NULL OR station_id IN (FROM of_one_port));

-- A connector's number repeats at each of a station's chargers. Then sessions overlap often, and rightly.
CREATE TEMP TABLE ports AS
WITH distinct_starts AS (
    SELECT station_id, port, start, max("end") AS "end" FROM at_ports GROUP BY ALL
),
followed AS (
    SELECT station_id, port, epoch("end") - epoch(lead(start) OVER (PARTITION BY station_id, port ORDER BY start)) > 60 AS runs_on
    FROM distinct_starts
),
counts AS (
    SELECT station_id, port, count(*) AS sessions, count(*) FILTER (runs_on) AS overlapping FROM followed GROUP BY ALL
)
SELECT
    station_id, port, overlapping,
    overlapping <= greatest(3, sessions / 4) AND sum(overlapping) OVER () <= greatest(20, sum(sessions) OVER () / 20) AS is_one
FROM counts;

CREATE TEMP VIEW in_turn AS
FROM at_ports SEMI JOIN (FROM ports WHERE is_one) USING (station_id, port);

-- A charger that gets no answer sends its start again, and the session gets a second id.
UPDATE verdicts SET verdict = 'duplicate'
WHERE rowid IN (
    SELECT position FROM in_turn WHERE lasts
    QUALIFY row_number() OVER (PARTITION BY station_id, port, start ORDER BY energy_kwh DESC, file DESC, "end", line) > 1
);
UPDATE verdicts SET verdict = 'duplicate'
WHERE rowid IN (
    SELECT position FROM in_turn WHERE lasts AND energy_kwh > 0
    QUALIFY row_number() OVER (PARTITION BY station_id, port, "end", energy_kwh ORDER BY start) > 1
);

-- A session whose stop was lost ended by the time that the next one began.
CREATE TEMP TABLE cuts AS
SELECT position, start, "end", lead(start) OVER (PARTITION BY station_id, port ORDER BY start) AS next_start
FROM in_turn
WHERE lasts
QUALIFY epoch("end") - epoch(next_start) > 60;

UPDATE verdicts SET "end" = next_start FROM cuts WHERE verdicts.rowid = position;
UPDATE verdicts SET verdict = 'over_a_week' WHERE verdict = 'kept' AND epoch("end") - epoch(start) > 7 * 86400;

SELECT
    count(*), coalesce(sum(epoch_us("end") - epoch_us(next_start)) / 3.6e9, 0),
    (SELECT count(*) FROM ports WHERE overlapping > 0 AND NOT is_one)
FROM cuts
WHERE NOT coalesce(start < $since::TIMESTAMPTZ OR start >= $until::TIMESTAMPTZ, false);
