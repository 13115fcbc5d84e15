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
numbered AS (
    SELECT day, has_soc, day - (row_number() OVER (PARTITION BY has_soc ORDER BY day))::INTEGER AS run
    FROM days LEFT JOIN traced_days USING (day)
),
-- Where no vehicle ever passes, days that follow each other and were traced alike are one row.
spans AS (
    SELECT true AS passed, day, 1 AS "days in a row", has_soc FROM numbered
    UNION ALL
    SELECT false, min(day), count(*), has_soc FROM numbered GROUP BY run, has_soc
),
poi_counts AS (
    SELECT grid_row, grid_col, count(*) AS pois FROM pois GROUP BY ALL
)
SELECT
    cell_id,
    day,
    "days in a row",
    CASE WHEN has_soc IS NOT NULL THEN coalesce(vehicles, 0) END::DOUBLE AS traffic_volume,
    CASE WHEN EXISTS (FROM pois) THEN coalesce(pois, 0) END::DOUBLE AS poi_count,
    CASE WHEN has_soc THEN coalesce(low_battery, 0) END::DOUBLE AS low_battery_vehicles
FROM cells
LEFT JOIN (SELECT DISTINCT grid_row, grid_col, true AS seen FROM traffic) USING (grid_row, grid_col)
JOIN spans ON passed = coalesce(seen, false)
LEFT JOIN poi_counts USING (grid_row, grid_col)
LEFT JOIN traffic USING (grid_row, grid_col, day);

FROM (SELECT COLUMNS(lambda name: NOT list_contains($replaced::VARCHAR[], name)) FROM regional)
JOIN layer_values USING (cell_id)
ORDER BY cell_id, day;
