WITH tallies AS (
    -- Summed as decimals, so that the total does not depend on the order of the rows.
    SELECT outcome, count(*) AS "rows", sum(TRY_CAST(energy_kwh AS DECIMAL(30, 9))) AS energy_kwh
    FROM outcomes
    GROUP BY outcome
    UNION ALL BY NAME
    SELECT * REPLACE (TRY_CAST(energy_kwh AS DECIMAL(30, 9)) AS energy_kwh) FROM counted WHERE "rows" > 0
)
SELECT
    $source AS source,
    outcome,
    sum("rows")::BIGINT AS "rows",
    sum(energy_kwh)::DOUBLE AS energy_kwh,
    list_contains($faults, outcome) AS fault
FROM tallies
GROUP BY outcome
ORDER BY outcome;
