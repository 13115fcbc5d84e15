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

-- A cell whose days are stored in runs has one value throughout, so its rows need no weights.
CREATE TEMP TABLE cell_means AS
SELECT
    cell_id, lon, lat, publish,
    avg(traffic_volume) AS traffic_volume, avg(low_battery_vehicles) AS low_battery_vehicles
FROM masked
JOIN cells USING (cell_id)
GROUP BY cell_id, lon, lat, publish;

-- Every sixth day or so, which takes in each day of the week. Without traces all days are alike.
CREATE TEMP TABLE rated_days AS
WITH spans AS (
    SELECT day, "days in a row" FROM cell_days GROUP BY ALL
    HAVING count(traffic_volume) > 0 OR NOT EXISTS (FROM cell_days WHERE traffic_volume IS NOT NULL)
),
days AS (
    SELECT DISTINCT day + unnest(range("days in a row"))::INTEGER AS day FROM spans
),
chosen AS (
    SELECT day FROM days
    QUALIFY (row_number() OVER (ORDER BY day) - 1) % if(
        $traced AND EXISTS (FROM cell_days WHERE traffic_volume IS NOT NULL), greatest(1, count(*) OVER () // $days), 1000
    ) = 0
)
SELECT masked.* EXCLUDE ("days in a row") REPLACE ("rated day" AS day)
FROM masked
JOIN (
    SELECT spans.*, chosen.day AS "rated day"
    FROM spans JOIN chosen ON chosen.day - spans.day BETWEEN 0 AND "days in a row" - 1
) USING (day, "days in a row");
