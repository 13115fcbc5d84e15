-- A record made from totals stands for many days, and takes its cell's mean over them.
WITH labelled AS (
    SELECT station_id, station_days.cell_id, day, days, lon, lat, class
    FROM station_labels
    JOIN station_days USING (station_id, day)
    JOIN stations USING (station_id)
),
covered AS (
    SELECT *, day - unnest(range(least(days, 92)))::INTEGER AS covered_day FROM labelled
)
SELECT station_id, cell_id, covered.day, lon, lat, class, avg(COLUMNS(regional.* EXCLUDE (quarter, cell_id, covered_day)))
FROM covered
JOIN (SELECT * RENAME (day AS covered_day) FROM cell_days) AS regional USING (cell_id, covered_day)
GROUP BY station_id, cell_id, covered.day, lon, lat, class
ORDER BY station_id, covered.day;
