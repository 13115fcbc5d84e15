CREATE TEMP TABLE regional AS
WITH traffic AS (
    SELECT grid_row, grid_col, day, sum(vehicles) AS vehicles, sum(low_battery) AS low_battery
    FROM counts
    JOIN (SELECT DISTINCT day_number, day FROM clock) USING (day_number)
    GROUP BY ALL
),
-- A day without a single fix is missing data, not an empty road. So is charge on a day without a reading.
traced_days AS (
    SELECT day, bool_or(has_soc) AS has_soc
    FROM (SELECT epoch_us(time) // 900000000 AS slot, count(soc) > 0 AS has_soc FROM traces GROUP BY slot)
    JOIN clock USING (slot)
    GROUP BY day
),
days AS (
    SELECT day FROM station_days UNION SELECT day FROM traced_days
),
poi_counts AS (
    SELECT grid_row, grid_col, count(*) AS pois FROM pois GROUP BY ALL
)
SELECT
    cell_id,
    day,
    CASE WHEN has_soc IS NOT NULL THEN coalesce(vehicles, 0) END::DOUBLE AS traffic_volume,
    CASE WHEN EXISTS (FROM pois) THEN coalesce(pois, 0) END::DOUBLE AS poi_count,
    CASE WHEN has_soc THEN coalesce(low_battery, 0) END::DOUBLE AS low_battery_vehicles
FROM cells
CROSS JOIN days
LEFT JOIN traced_days USING (day)
LEFT JOIN poi_counts USING (grid_row, grid_col)
LEFT JOIN traffic USING (grid_row, grid_col, day);

FROM (SELECT COLUMNS(lambda name: NOT list_contains($replaced::VARCHAR[], name)) FROM regional)
JOIN layer_values USING (cell_id)
ORDER BY cell_id, day;
