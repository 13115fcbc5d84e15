-- Leaves cell_means and rated_days, in which traffic that is too thin to be anonymous is zero.
CREATE TEMP TABLE crowds AS
SELECT
    cell_id,
    max(traffic_volume) >= $fewest OR NOT $traced AS has_traffic,
    max(low_battery_vehicles) >= $fewest OR NOT $traced AS has_low_battery
FROM cell_days
GROUP BY cell_id;

CREATE TEMP VIEW masked AS
SELECT cell_days.* REPLACE (
    traffic_volume * has_traffic::INTEGER AS traffic_volume,
    low_battery_vehicles * has_low_battery::INTEGER AS low_battery_vehicles
)
FROM cell_days
JOIN crowds USING (cell_id);

CREATE TEMP TABLE cell_means AS
SELECT
    cell_id, lon, lat, publish,
    avg(traffic_volume) AS traffic_volume, avg(low_battery_vehicles) AS low_battery_vehicles
FROM masked
JOIN cells USING (cell_id)
GROUP BY cell_id, lon, lat, publish;

-- Every sixth day or so, which takes in each day of the week. Without traces all days are alike.
CREATE TEMP TABLE rated_days AS
WITH days AS (
    SELECT day FROM cell_days GROUP BY day
    HAVING count(traffic_volume) > 0 OR NOT EXISTS (FROM cell_days WHERE traffic_volume IS NOT NULL)
),
chosen AS (
    SELECT day FROM days
    QUALIFY (row_number() OVER (ORDER BY day) - 1) % if(
        $traced AND EXISTS (FROM cell_days WHERE traffic_volume IS NOT NULL), greatest(1, count(*) OVER () // $days), 1000
    ) = 0
)
FROM masked SEMI JOIN chosen USING (day);
