SELECT
    $source AS source,
    label AS file,
    line,
    row_number() OVER (PARTITION BY label, line ORDER BY item, outcome) AS item,
    outcome AS reason,
    station_id::VARCHAR AS station_id,
    CASE WHEN isfinite(energy_kwh) THEN energy_kwh END AS energy_kwh
FROM outcomes
JOIN labels USING (file)
WHERE outcome NOT IN ('kept', 'other_quarter', 'empty')
ORDER BY ALL;
