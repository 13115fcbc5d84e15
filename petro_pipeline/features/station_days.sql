-- Sessions speak first, meters supply what they lack, and totals serve stations that have neither.
WITH daily AS (
    SELECT
        station_id, day, 1 AS days, bool_and(partial) AS partial,
        arg_min(COLUMNS(* EXCLUDE (source, station_id, day, partial)), partial::INTEGER * 2 + (source = 'meters')::INTEGER)
    FROM measured
    GROUP BY station_id, day
),
periods AS (
    -- Where only the month or year of opening is known, its middle stands for it.
    SELECT *, last_day - least(greatest(first_day, opened + ((opened_by - opened) // 2)::INTEGER), last_day) + 1 AS days
    FROM totals
    JOIN stations USING (station_id)
    WHERE station_id NOT IN (SELECT station_id FROM daily)
        -- Nothing at all over a whole period is a dead feed, not a measurement.
        AND coalesce(energy_kwh, charging_hours) > 0
),
means AS (
    SELECT
        station_id, last_day AS day, days, false AS partial,
        sessions / days AS sessions,
        energy_kwh / days AS energy_kwh,
        charging_hours / days AS charging_hours,
        60 * charging_hours / nullif(sessions, 0) AS avg_charging_min
    FROM periods
)
SELECT combined.*, cell_id
FROM (FROM daily UNION ALL BY NAME FROM means) AS combined
JOIN stations USING (station_id);
