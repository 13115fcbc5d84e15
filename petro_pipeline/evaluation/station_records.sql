-- A record made from totals stands for many days, and takes its cell's mean over them.
WITH labelled AS (
    SELECT station_id, station_days.cell_id, day, days, lon, lat, class
    FROM station_labels
    JOIN station_days USING (station_id, day)
    JOIN stations USING (station_id)
),
covered AS (
    SELECT *, day - unnest(range(least(days, 92)))::INTEGER AS covered_day FROM labelled
),
regional AS (
    SELECT * EXCLUDE (quarter, day, "days in a row"), day + unnest(range("days in a row"))::INTEGER AS covered_day
    FROM cell_days SEMI JOIN stations USING (cell_id)
)
SELECT station_id, cell_id, day, lon, lat, class, avg(COLUMNS(regional.* EXCLUDE (cell_id, covered_day)))
FROM covered
JOIN regional USING (cell_id, covered_day)
GROUP BY station_id, cell_id, day, lon, lat, class
ORDER BY station_id, day;
