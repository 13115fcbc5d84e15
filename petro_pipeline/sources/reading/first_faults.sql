SELECT outcome, count(*) AS "rows", min((file, line, station_id::VARCHAR)) AS first
FROM outcomes
WHERE list_contains($faults, outcome)
GROUP BY outcome
ORDER BY "rows" DESC, outcome;
