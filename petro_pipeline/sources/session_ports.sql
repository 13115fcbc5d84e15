-- A port holds one car. Ends with how many sessions were cut short, the hours lost, and how many ids are no one port.
CREATE TEMP VIEW at_ports AS
SELECT
    verdicts.rowid AS position, station_id, coalesce(port_id, '') AS port, ports, power_kw,
    epoch(start) AS since, epoch("end") AS until, start, energy_kwh, file, line
FROM verdicts LEFT JOIN hardware USING (station_id)
WHERE verdict = 'kept' AND (port_id IS NOT NULL OR ports = 1)
    -- Within a minute, a session written to the minute may be a failed try before the real one.
    AND until - since > 60;

-- A charger that gets no answer sends its start again, and the session gets a second id.
CREATE TEMP MACRO begins_with(one, other) AS
    abs(one.since - other.since) <= 120 AND greatest(one.since, other.since) < least(one.until, other.until);

CREATE TEMP TABLE in_turn AS
WITH neighbours AS (
    SELECT *, lag(own) OVER turns AS earlier, lead(own) OVER turns AS later
    FROM (SELECT *, struct_pack(since, until, energy_kwh) AS own FROM at_ports)
    WINDOW turns AS (PARTITION BY station_id, port ORDER BY since, energy_kwh DESC, file DESC, until, line)
),
judged AS (
    SELECT
        * EXCLUDE (own, earlier, later),
        coalesce(
            CASE
                WHEN energy_kwh IS NULL THEN begins_with(own, earlier) AND abs(until - earlier.until) <= 120
                WHEN energy_kwh = 0 THEN begins_with(own, earlier) OR begins_with(own, later) AND later.energy_kwh > 0
                ELSE (begins_with(own, earlier) OR until = earlier.until)
                    AND abs(energy_kwh - earlier.energy_kwh) <= 0.02 * energy_kwh
            END,
            false
        ) AS resent
    FROM neighbours
)
SELECT *, lead(start) OVER turns AS next_start, NOT resent AND until - lead(since) OVER turns > 60 AS runs_on
FROM judged
WINDOW turns AS (PARTITION BY station_id, port, resent ORDER BY since, until, energy_kwh, file, line);

-- A connector's number repeats at each of a station's chargers. Then sessions overlap often, and rightly.
CREATE TEMP TABLE port_ids AS
WITH counts AS (
    SELECT station_id, port, ports, count(*) AS sessions, count(*) FILTER (runs_on) AS overlapping
    FROM in_turn
    GROUP BY ALL
)
SELECT
    station_id, port, overlapping,
    overlapping <= greatest(3, sessions / 4)
        AND sum(overlapping) OVER () <= greatest(20, sum(sessions) OVER () / 20)
        AND coalesce(ports, 1) < 2 * greatest(2, count(*) OVER (PARTITION BY station_id)) AS is_one
FROM counts;

DELETE FROM in_turn WHERE (station_id, port) IN (SELECT (station_id, port) FROM port_ids WHERE NOT is_one);
UPDATE verdicts SET verdict = 'duplicate' WHERE rowid IN (SELECT position FROM in_turn WHERE resent);

-- A session whose stop was lost ended by the time that the next began, if it could have had its energy by then.
CREATE TEMP TABLE cuts AS
FROM in_turn
WHERE runs_on AND next_start > start
    AND coalesce(energy_kwh, 0) <= 2 * coalesce(power_kw, 175) * (epoch(next_start) - since) / 3600;

UPDATE verdicts SET "end" = next_start FROM cuts WHERE verdicts.rowid = position;
UPDATE verdicts SET verdict = 'over_a_week' WHERE verdict = 'kept' AND epoch("end") - epoch(start) > 7 * 86400;

SELECT
    count(*), coalesce(sum(round(until - epoch(next_start))) / 3600, 0),
    (SELECT count(*) FROM port_ids WHERE overlapping > 0 AND NOT is_one)
FROM cuts
WHERE NOT coalesce(start < $since::TIMESTAMPTZ OR start >= $until::TIMESTAMPTZ, false);
