-- The days on which silence at a station means no demand, from one source's `activity`.
WITH fed AS (
    SELECT day, sum("rows") AS "rows" FROM activity GROUP BY day HAVING sum("rows") > 0
),
silences AS (
    SELECT day, lead(day) OVER (ORDER BY day) - day - 1 AS length, median("rows") OVER () AS usual_rows FROM fed
),
-- A small network has days without any use by chance. The feed is taken to be down when a silence
-- lasts a week, or would happen less than once in a thousand times at the usual rate.
feed_days AS (
    SELECT day + unnest(range(1 + if(length < 7 AND length * usual_rows < ln(1000), length, 0)))::INTEGER AS day
    FROM silences
),
gaps AS (
    SELECT
        station_id, day,
        feed_number - lag(feed_number) OVER (PARTITION BY station_id ORDER BY day) - 1 AS quiet_days, feed_number
    FROM activity
    ASOF JOIN (SELECT day, row_number() OVER (ORDER BY day) AS feed_number FROM feed_days) USING (day)
    WHERE active
),
lives AS (
    SELECT
        station_id,
        least(min(day), any_value(opened_by)) AS first_day,
        -- Its usual gaps are all but the longest twentieth of those it has had.
        if(
            (SELECT count(*) FROM feed_days) - max(feed_number)
                <= coalesce(quantile_disc(quiet_days, 0.95) FILTER (quiet_days > 0), 0),
            'infinity'::DATE, max(day)
        ) AS last_day
    FROM gaps
    JOIN stations USING (station_id)
    GROUP BY station_id
)
SELECT $source AS source, station_id, day
FROM lives
JOIN feed_days ON day BETWEEN first_day AND last_day
WHERE day BETWEEN $first_day AND $last_day;
