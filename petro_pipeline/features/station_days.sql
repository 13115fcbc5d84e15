-- Sessions speak first, meters and then polls supply what they lack, and totals serve stations that have none of them.
WITH daily AS (
    SELECT
        station_id, day, 1 AS days, bool_and(partial) AS partial,
        arg_min(
            COLUMNS(* EXCLUDE (source, station_id, day, partial)),
            partial::INTEGER * 3 + list_position(['sessions', 'meters', 'polls'], source)
        )
    FROM measured
    -- Polls have no energy, so beside a source that has, they would add days that look empty.
    WHERE source <> 'polls' OR (station_id, day) IN (SELECT (station_id, day) FROM measured WHERE source <> 'polls')
        OR station_id NOT IN (SELECT station_id FROM measured WHERE source <> 'polls' UNION SELECT station_id FROM totals)
    GROUP BY station_id, day
),
served AS (
    SELECT
        *,
        -- Where only the month or year of opening is known, its middle stands for it.
        least(last_day, closed) - greatest(first_day, opened + ((opened_by - opened) // 2)::INTEGER) + 1 AS days_open
    FROM totals
    JOIN stations USING (station_id)
    WHERE station_id NOT IN (SELECT station_id FROM daily)
    -- Nothing at all in a whole quarter is a dead feed, not a measurement.
    QUALIFY max(coalesce(energy_kwh, charging_hours)) OVER (PARTITION BY station_id) > 0
),
periods AS (
    -- Use before the opening shows that the date is wrong.
    SELECT *, if(days_open > 0, days_open, last_day - first_day + 1) AS days
    FROM served
    WHERE days_open > 0 OR coalesce(energy_kwh, charging_hours) > 0
),
means AS (
    SELECT
        station_id, last_day AS day, days, partial,
        sessions / days AS sessions,
        energy_kwh / days AS energy_kwh,
        charging_hours / days AS charging_hours,
        60 * charging_hours / nullif(sessions, 0) AS avg_charging_min
    FROM periods
)
SELECT combined.*, cell_id
FROM (FROM daily UNION ALL BY NAME FROM means) AS combined
JOIN stations USING (station_id);
