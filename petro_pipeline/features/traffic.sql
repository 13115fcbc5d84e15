-- One shard of vehicles: how many were in each cell on each day, and how many with a low battery.
-- `bands` gives the width of the grid's columns, and `clock` the local day of each quarter of an hour.
CREATE TEMP TABLE charging AS
SELECT
    vehicle_id, epoch_us(set_out) AS set_out, epoch_us(moved_on) AS moved_on,
    unnest(range(epoch_us(set_out) // 21600000000, epoch_us(moved_on) // 21600000000 + 1)) AS period
FROM visits;

WITH pairs AS (
    SELECT
        vehicle_id, epoch_us(time) AS micros, lon, lat, soc,
        lead(vehicle_id) OVER () = vehicle_id AS has_next,
        lead(epoch_us(time)) OVER () AS next_micros,
        lead(lon) OVER () AS next_lon, lead(lat) OVER () AS next_lat, lead(soc) OVER () AS next_soc,
        sum((vehicle_id <> previous_id)::INTEGER) OVER (ROWS UNBOUNDED PRECEDING)::INTEGER AS vehicle
    FROM (SELECT *, lag(vehicle_id, 1, '') OVER () AS previous_id FROM traces)
),
-- From setting out for a charger to the end of the trip from it, only the first and last fix count.
counted AS (
    SELECT
        vehicle, micros, lon, lat, soc, next_micros, next_lon, next_lat, next_soc,
        floor(lat / $height)::INTEGER AS grid_row,
        floor(next_lat / $height)::INTEGER AS next_row,
        has_next AND next_micros - micros <= 900e6 AND charging.set_out IS NULL AS drives_on
    FROM pairs
    ANTI JOIN charging AS during
        ON pairs.vehicle_id = during.vehicle_id AND micros // 21600000000 = during.period
        AND micros > during.set_out AND micros < during.moved_on
    LEFT JOIN (SELECT DISTINCT vehicle_id, set_out FROM charging) AS charging
        ON pairs.vehicle_id = charging.vehicle_id AND micros = charging.set_out
),
-- The straight line to the next fix, cut into one piece for each row of the grid that it crosses.
pieces AS (
    SELECT
        *,
        unnest(if(
            drives_on AND next_row <> grid_row AND metres(lon, lat, next_lon, next_lat) <= greatest(500, 70e-6 * (next_micros - micros)),
            range(least(grid_row, next_row), greatest(grid_row, next_row) + 1), [grid_row::BIGINT]
        ))::INTEGER AS piece_row
    FROM counted
),
spans AS (
    SELECT
        pieces.*, width,
        drives_on AND metres(lon, lat, next_lon, next_lat) <= greatest(500, 70e-6 * (next_micros - micros)) AS drawn,
        -- How far along the line the piece begins and ends, from 0 to 1.
        CASE WHEN piece_row = grid_row THEN 0
            ELSE ((piece_row + (next_row < grid_row)::INTEGER) * $height - lat) / (next_lat - lat) END AS enters,
        CASE WHEN NOT drawn THEN 0 WHEN piece_row = next_row THEN 1
            ELSE ((piece_row + (next_row > grid_row)::INTEGER) * $height - lat) / (next_lat - lat) END AS leaves,
        floor(if(enters = 0, lon, lon + enters * (next_lon - lon)) / width)::INTEGER AS first_col,
        floor(CASE leaves WHEN 0 THEN lon WHEN 1 THEN next_lon ELSE lon + leaves * (next_lon - lon) END / width)::INTEGER AS last_col
    FROM pieces
    JOIN bands USING (piece_row)
),
crossed AS (
    SELECT *, unnest(range(least(first_col, last_col), greatest(first_col, last_col) + 1))::INTEGER AS grid_col
    FROM spans
),
passes AS (
    SELECT
        vehicle, piece_row, grid_col, soc, next_soc, micros, next_micros,
        -- The middle of the way through the cell; the fix's own cell is taken at the fix.
        CASE
            WHEN piece_row = grid_row AND grid_col = first_col THEN 0
            WHEN first_col = last_col THEN (enters + leaves) / 2
            ELSE least(greatest(((grid_col + 0.5) * width - lon) / (next_lon - lon), enters), leaves)
        END AS along
    FROM crossed
    -- The next fix speaks for its own cell.
    WHERE (piece_row = grid_row AND grid_col = first_col) OR NOT (piece_row = next_row AND grid_col = last_col)
),
vehicles AS (
    SELECT
        piece_row, grid_col, day_number, vehicle,
        bool_or(if(along = 0, soc, soc + along * (next_soc - soc)) <= 20) AS low
    FROM passes
    JOIN clock ON clock.slot = if(along = 0, micros, micros + (along * (next_micros - micros))::BIGINT) // 900000000
    GROUP BY ALL
)
SELECT
    piece_row AS grid_row, grid_col, day_number,
    count(*)::INTEGER AS vehicles, count_if(low)::INTEGER AS low_battery
FROM vehicles
GROUP BY ALL;
