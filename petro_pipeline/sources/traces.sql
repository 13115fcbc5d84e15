-- Cleans one shard of `fixes`, leaving the table `dropped` and returning the rest in order.
--
-- The shard is sorted once. On its single thread, a window with an empty OVER () then streams
-- through the rows in that order, where PARTITION BY would sort them again.
CREATE TEMP TABLE ordered AS
SELECT vehicle_id, epoch_us(time) AS micros, lon, lat, soc, file, line
FROM fixes
ORDER BY vehicle_id, micros;

CREATE TEMP MACRO too_fast(distance, micros) AS distance > 500 AND distance > 50e-6 * micros;

-- Of fixes with one time, the same one is kept whatever order they came in.
CREATE TEMP TABLE repeats AS
WITH tied AS (
    SELECT rowid AS position, *
    FROM ordered
    QUALIFY (micros = lag(micros) OVER () AND vehicle_id = lag(vehicle_id) OVER ())
        OR (micros = lead(micros) OVER () AND vehicle_id = lead(vehicle_id) OVER ())
)
SELECT position, file, line
FROM tied
QUALIFY row_number() OVER (PARTITION BY vehicle_id, micros ORDER BY lon, lat, soc, file, line) > 1;

DELETE FROM ordered WHERE rowid IN (SELECT position FROM repeats);

CREATE TEMP TABLE oddities AS
WITH beside AS (
    SELECT
        rowid AS position, vehicle_id, micros, lon, lat, soc, file, line,
        lag(vehicle_id) OVER () = vehicle_id AS has_previous,
        lag(micros) OVER () AS previous_micros, lag(lon) OVER () AS previous_lon, lag(lat) OVER () AS previous_lat,
        lag(soc) OVER () AS previous_soc,
        lead(vehicle_id) OVER () = vehicle_id AS has_next,
        lead(micros) OVER () AS next_micros, lead(lon) OVER () AS next_lon, lead(lat) OVER () AS next_lat,
        lead(soc) OVER () AS next_soc
    FROM ordered
),
legs AS (
    SELECT
        *,
        CASE WHEN has_previous THEN too_fast(metres(lon, lat, previous_lon, previous_lat), micros - previous_micros) END AS fast_in
    FROM beside
),
around AS (
    SELECT *, lead(fast_in) OVER () AS fast_out, lag(fast_in) OVER () AS fast_before, lead(fast_in, 2) OVER () AS fast_after
    FROM legs
),
tested AS (
    SELECT
        position, file, line,
        CASE
            -- Out and back at over 180 km/h on at least one leg, to about where it had been.
            WHEN has_previous AND has_next THEN (fast_in OR fast_out)
                AND NOT too_fast(metres(previous_lon, previous_lat, next_lon, next_lat), next_micros - previous_micros)
                AND 2 * metres(previous_lon, previous_lat, next_lon, next_lat)
                    < least(metres(lon, lat, previous_lon, previous_lat), metres(lon, lat, next_lon, next_lat))
            -- At either end of a trace, the odd one out is the fix whose neighbour agrees with the next.
            WHEN has_next THEN fast_out AND NOT fast_after
            ELSE fast_in AND NOT fast_before
        END AS jump,
        has_previous AND has_next AND next_micros - previous_micros <= 120e6 AND abs(next_soc - previous_soc) <= 5
            AND abs(soc - previous_soc) > 30 AS stray_soc
    FROM around
)
FROM tested WHERE jump OR stray_soc;

UPDATE ordered SET soc = NULL WHERE rowid IN (SELECT position FROM oddities WHERE stray_soc);
DELETE FROM ordered WHERE rowid IN (SELECT position FROM oddities WHERE jump);

CREATE TEMP VIEW dropped AS
SELECT file, line, 'duplicate' AS outcome FROM repeats
UNION ALL
SELECT file, line, 'jump' FROM oddities WHERE jump;

SELECT vehicle_id, make_timestamptz(micros) AS time, lon, lat, soc FROM ordered;
