-- Gives each row of `spool` its verdict, on its own merits and as a repeat.
CREATE TEMP TABLE verdicts AS
WITH timed AS (
    SELECT
        spool.* EXCLUDE (station_id, "end", later_end),
        coalesce(spellings.station_id, spool.station_id) AS station_id,
        spellings.station_id IS NOT NULL AS known,
        coalesce(
            CASE WHEN "end" < start THEN later_end ELSE "end" END,
            CASE WHEN abs(duration) < 1e9 THEN make_timestamptz(epoch_us(start) + round(duration * 1e6)::BIGINT) END
        ) AS "end"
    FROM spool
    LEFT JOIN spellings ON spellings.written = spool.station_id AND spellings.operator IS NOT DISTINCT FROM spool.operator
),
-- One quarter's export may have energy where another's has none.
with_energy AS (
    SELECT DISTINCT date_trunc('quarter', to_timestamp(slot * 900)) AS since
    FROM (SELECT DISTINCT epoch_us(start) // 900000000 AS slot FROM spool WHERE energy_kwh IS NOT NULL AND start IS NOT NULL)
),
tested AS (
    SELECT
        * EXCLUDE (malformed, known, credit_reference_id, operator, scoped, blank, reservation) REPLACE (
            -- In a row that has lost a value, what stands in the station's place may be a vehicle's id.
            if(known OR start <= "end", station_id, NULL) AS station_id
        ),
        (epoch_us("end") - epoch_us(start)) / 3.6e9 AS hours,
        CASE
            WHEN malformed THEN 'malformed_row'
            WHEN blank AND coalesce(energy_kwh, 0) = 0 AND coalesce(duration, 0) = 0 THEN 'empty'
            WHEN start IS NULL THEN 'bad_time'
            WHEN credit_reference_id IS NOT NULL THEN 'credit'
            WHEN session_id IN (SELECT credit_reference_id FROM spool) THEN 'credited'
            WHEN reservation AND coalesce(energy_kwh, 0) = 0 THEN 'reservation'
            WHEN hours = 0 AND coalesce(energy_kwh, 0) = 0 THEN 'failed_attempt'
            WHEN NOT known THEN 'unknown_station'
            WHEN "end" IS NULL THEN 'no_end'
            WHEN hours < 0 THEN 'end_before_start'
            WHEN energy_kwh IS NULL AND CASE WHEN energy_kwh IS NULL THEN date_trunc('quarter', start) END IN (FROM with_energy)
                THEN 'missing_energy'
            WHEN NOT isfinite(energy_kwh) THEN 'energy_not_a_number'
            WHEN energy_kwh < 0 THEN 'negative_energy'
            -- Times written to the minute can hide up to a minute of charging.
            WHEN energy_kwh > least($max_kwh, $max_kw * (hours + 1 / 60)) THEN 'impossible_energy'
        END AS reason
    FROM timed
)
SELECT
    * EXCLUDE (reason, hours, duration, updated),
    coalesce(
        reason,
        -- With an id, a repeat may be a correction, and the newest, or the file that sorts last, wins.
        -- Only a dated record can correct its start, as other ids may begin afresh in each file. With no id,
        -- only a row that is the same in everything is a repeat.
        CASE WHEN row_number() OVER (
            PARTITION BY
                reason, station_id, session_id, port_id,
                CASE WHEN session_id IS NULL OR updated IS NULL THEN start END,
                CASE WHEN session_id IS NULL THEN vehicle_id END,
                CASE WHEN session_id IS NULL THEN "end" END,
                CASE WHEN session_id IS NULL THEN round(energy_kwh, 6) END
            ORDER BY updated DESC, file DESC, "end" DESC, energy_kwh DESC, charging_fee, service_fee, line
        ) > 1 THEN 'duplicate' END,
        'kept'
    ) AS verdict
FROM tested;

-- Two exports of one session can differ in their columns, or in whether they keep the seconds. Rows of
-- different files that agree to the minute and in energy are the same, unless an id tells them apart.
UPDATE verdicts SET verdict = 'duplicate'
WHERE rowid IN (
    WITH candidates AS (
        SELECT
            rowid AS position, file, session_id, port_id, vehicle_id,
            (station_id, epoch_us(start) // 60000000, epoch_us("end") // 60000000, round(energy_kwh, 2)) AS likeness,
            count(*) OVER (PARTITION BY likeness, file) AS in_file
        FROM verdicts
        WHERE verdict = 'kept' AND (SELECT max(file) > 0 FROM verdicts)
    ),
    shared AS (
        SELECT likeness, arg_max(file, (in_file, session_id IS NOT NULL, file)) AS fullest
        FROM candidates
        GROUP BY likeness
        HAVING min(file) < max(file)
            AND greatest(count(DISTINCT session_id), count(DISTINCT port_id), count(DISTINCT vehicle_id)) <= max(in_file)
    )
    SELECT position FROM candidates JOIN shared USING (likeness) WHERE file <> fullest
);
