INSERT INTO measured BY NAME
WITH readings AS (
    SELECT
        meters.* EXCLUDE (charging_fee, service_fee), hour_slot,
        -- A price may be listed less often than energy, and holds until the next is.
        last_value(charging_fee IGNORE NULLS) OVER station AS charging_fee,
        last_value(service_fee IGNORE NULLS) OVER station AS service_fee
    FROM meters
    JOIN clock ON slot = epoch_us(time) // 900000000
    WINDOW station AS (PARTITION BY station_id ORDER BY time)
    QUALIFY coalesce(energy_kwh, charging_hours) IS NOT NULL
),
spacing AS (
    SELECT station_id, least(quantile_disc(seconds, 0.1), 86400) AS seconds
    FROM (
        SELECT station_id, epoch(time) - lag(epoch(time)) OVER (PARTITION BY station_id ORDER BY time) AS seconds
        FROM readings
    )
    GROUP BY station_id
),
peaks AS (
    SELECT station_id, day, max(energy) AS peak_load_kw
    FROM (SELECT station_id, day, exact_sum(energy_kwh) AS energy FROM readings GROUP BY station_id, day, hour_slot)
    GROUP BY ALL
),
daily AS (
    SELECT
        station_id, day,
        exact_sum(energy_kwh) AS energy_kwh,
        exact_sum(charging_hours) AS charging_hours,
        weighted(charging_fee, coalesce(energy_kwh, charging_hours)) AS charging_fee,
        weighted(service_fee, coalesce(energy_kwh, charging_hours)) AS service_fee,
        if(count(energy_kwh) > 0, count(energy_kwh), count(*)) * any_value(seconds) / 86400 AS coverage
    FROM readings
    JOIN spacing USING (station_id)
    GROUP BY station_id, day
),
-- Some exports list every interval, and a gap in them is missing data. Others list only those with use.
listing AS (
    SELECT
        (SELECT median(coverage) >= 0.9 FROM daily)
            AND ((SELECT min(seconds) < 82800 FROM spacing) OR EXISTS (FROM daily WHERE coalesce(energy_kwh, charging_hours) = 0))
            AS lists_all,
        (SELECT count(energy_kwh) > 0 FROM daily) AS has_energy,
        (SELECT count(charging_hours) > 0 FROM daily) AS has_hours
)
SELECT
    'meters' AS source, station_id, day,
    lists_all AND (coverage < 0.9 OR has_energy AND daily.energy_kwh IS NULL) AS partial,
    CASE WHEN has_energy THEN coalesce(daily.energy_kwh, if(lists_all, NULL, 0)) END AS energy_kwh,
    CASE WHEN has_hours THEN coalesce(charging_hours, if(lists_all, NULL, 0)) END AS charging_hours,
    CASE WHEN has_energy AND seconds <= 3600 THEN coalesce(peak_load_kw, if(lists_all, NULL, 0)) END AS peak_load_kw,
    charging_fee, service_fee
FROM (SELECT station_id, day FROM working_days WHERE source = 'meters')
LEFT JOIN daily USING (station_id, day)
LEFT JOIN peaks USING (station_id, day)
LEFT JOIN spacing USING (station_id)
CROSS JOIN listing
WHERE coverage IS NOT NULL OR NOT lists_all;
