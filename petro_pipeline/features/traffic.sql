-- One shard of vehicles: how many were in each cell on each day, and how many with a low battery.
-- `bands` gives the width of each row's cells, and `clock` the local day of each quarter of an hour.
CREATE TEMP TABLE charging AS
SELECT
    hash(vehicle_id) AS vehicle, epoch_us(set_out) AS set_out, epoch_us(moved_on) AS moved_on,
    unnest(range(epoch_us(set_out) // 21600000000, epoch_us(moved_on) // 21600000000 + 1)) AS period
FROM visits;

WITH pairs AS (
    SELECT
        *,
        lead(vehicle) OVER () = vehicle AND lead(micros) OVER () - micros <= 900000000 AS drives_on,
        lead(micros) OVER () AS next_micros,
        lead(lon) OVER () AS next_lon, lead(lat) OVER () AS next_lat, lead(soc) OVER () AS next_soc
    FROM (SELECT hash(vehicle_id) AS vehicle, epoch_us(time) AS micros, lon, lat, soc FROM traces)
),
located AS (
    SELECT
        pairs.*, own.grid_row,
        floor(lon / width)::INTEGER AS grid_col,
        floor(next_lat / $height)::INTEGER AS next_row,
        floor(next_lon / width)::INTEGER AS next_col
    FROM pairs
    LEFT JOIN bands AS own ON own.grid_row = floor(lat / $height)::INTEGER
),
fixes AS MATERIALIZED (
    SELECT
        * EXCLUDE (next_col, drives_on) REPLACE (floor(lat / $height)::INTEGER AS grid_row),
        -- A step to the same cell, or straight to the next in the row, crosses no other.
        drives_on AND coalesce(next_row <> grid_row OR abs(next_col - grid_col) > 1, true) AS may_cross
    FROM located
    -- From setting out for a charger to the end of the trip from it, only the first and last fix count.
    ANTI JOIN charging
        ON located.vehicle = charging.vehicle AND micros // 21600000000 = period
        AND micros > set_out AND micros < moved_on
),
-- The straight line to the next fix, cut into one piece for each row of the grid that it crosses.
pieces AS (
    SELECT *, unnest(range(least(grid_row, next_row), greatest(grid_row, next_row) + 1))::INTEGER AS piece_row
    FROM fixes
    ANTI JOIN charging ON fixes.vehicle = charging.vehicle AND micros = set_out
    WHERE may_cross AND NOT too_fast(metres(lon, lat, next_lon, next_lat), 1e-6 * (next_micros - micros))
),
spans AS (
    SELECT
        pieces.* EXCLUDE (grid_col), width,
        -- How far along the line the piece begins and ends, from 0 to 1.
        CASE WHEN piece_row = pieces.grid_row THEN 0
            ELSE ((piece_row + (next_lat < lat)::INTEGER) * $height - lat) / (next_lat - lat) END AS enters,
        CASE WHEN piece_row = next_row THEN 1
            ELSE ((piece_row + (next_lat > lat)::INTEGER) * $height - lat) / (next_lat - lat) END AS leaves,
        floor((lon + enters * (next_lon - lon)) / width)::INTEGER AS first_col,
        floor(if(leaves = 1, next_lon, lon + leaves * (next_lon - lon)) / width)::INTEGER AS last_col
    FROM pieces
    JOIN bands ON bands.grid_row = piece_row
),
between_fixes AS (
    SELECT
        *,
        -- The middle of the way through the cell.
        CASE WHEN first_col = last_col THEN (enters + leaves) / 2
            ELSE least(greatest(((grid_col + 0.5) * width - lon) / (next_lon - lon), enters), leaves) END AS along
    FROM (
        SELECT *, unnest(range(least(first_col, last_col), greatest(first_col, last_col) + 1))::INTEGER AS grid_col
        FROM spans
    )
    -- The fixes speak for their own cells.
    WHERE NOT (piece_row = grid_row AND grid_col = first_col) AND NOT (piece_row = next_row AND grid_col = last_col)
),
passes AS (
    SELECT vehicle, grid_row, grid_col, micros, soc FROM fixes WHERE grid_col IS NOT NULL
    UNION ALL
    SELECT vehicle, piece_row, grid_col, micros + (along * (next_micros - micros))::BIGINT, soc + along * (next_soc - soc)
    FROM between_fixes
),
vehicles AS (
    SELECT grid_row, grid_col, day_number, vehicle, bool_or(soc <= 20) AS low
    FROM passes
    JOIN clock ON slot = micros // 900000000
    GROUP BY ALL
)
SELECT grid_row, grid_col, day_number, count(*)::INTEGER AS vehicles, count_if(low)::INTEGER AS low_battery
FROM vehicles
GROUP BY ALL;
