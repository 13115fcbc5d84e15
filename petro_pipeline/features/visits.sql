-- One shard of vehicles. A rest is a run of fixes without movement; a stop is a rest of five minutes
-- or more; a stay is a chain of rests with little driving between them, as in a queue.
--
-- The traces are stored by vehicle and time. On a shard's single thread, a window with an empty OVER ()
-- streams through them in that order, where PARTITION BY would sort them again.
CREATE TEMP TABLE rests AS
WITH pairs AS (
    SELECT
        *,
        coalesce(lag(vehicle) OVER () <> vehicle, true) AS is_first,
        coalesce(lead(vehicle) OVER () <> vehicle, true) AS is_last,
        lead(micros) OVER () AS next_micros,
        lead(lon) OVER () AS next_lon, lead(lat) OVER () AS next_lat, lead(soc) OVER () AS next_soc,
        lag(lon, 15) OVER () AS past_lon, lag(lat, 15) OVER () AS past_lat,
        lead(lon, 15) OVER () AS coming_lon, lead(lat, 15) OVER () AS coming_lat
    FROM (SELECT hash(vehicle_id) AS vehicle, epoch_us(time) AS micros, lon, lat, soc FROM traces)
),
steps AS (
    SELECT *, if(is_last, 0, metres(lon, lat, next_lon, next_lat)) AS length, (next_micros - micros) / 1e6 AS seconds
    FROM pairs
),
judged AS (
    SELECT
        vehicle, micros, next_micros, lon, lat, soc, next_soc, is_first, is_last, length,
        -- After a silence of a quarter of an hour, or an impossible leap, the path is unknown.
        is_last OR seconds > 900 OR too_fast(length, seconds) AS breaks,
        CASE
            WHEN breaks OR length < 0.5 * seconds THEN true
            -- Frequent fixes wander by metres while the vehicle stands still.
            WHEN length <= 30 THEN coalesce(
                metres(lon, lat, past_lon, past_lat) <= 30 OR metres(lon, lat, coming_lon, coming_lat) <= 30, false
            )
            ELSE false
        END AS still,
        -- A rest ends with the next movement, or where the vehicle turns up somewhere else.
        still AND length <= 150 AND NOT is_last AS stays_put
    FROM steps
),
edges AS (
    SELECT
        *,
        -- Whole millimetres add up exactly, wherever the shard began.
        sum(if(still, 0, floor(length * 1000))) OVER (ROWS UNBOUNDED PRECEDING)
            - if(still, 0, floor(length * 1000)) AS driven_mm,
        is_first OR (still AND NOT lag(stays_put) OVER ()) AS opens,
        (is_first OR still) AND NOT (stays_put AND lead(still) OVER ()) AS closes
    FROM judged
    QUALIFY opens OR closes
),
closings AS (
    SELECT
        *,
        struct_pack(
            until := if(stays_put, next_micros, micros),
            silent_until := if(still AND NOT is_last, next_micros, micros),
            soc := if(is_last, soc, coalesce(next_soc, soc)),
            breaks := breaks,
            leaves_unseen := still AND length > 150
        ) AS closing
    FROM edges
),
paired AS (
    SELECT *, if(closes, closing, lead(closing) OVER ()) AS last FROM closings QUALIFY opens
)
SELECT
    vehicle_id, micros AS since, last.until, last.silent_until, lon, lat, last.leaves_unseen,
    driven_mm / 1000 AS driven_m,
    last.soc - soc AS charge_gained,
    is_first OR last.breaks OR last.silent_until - micros >= 300e6 AS is_stop
FROM paired
JOIN (SELECT DISTINCT vehicle_id FROM traces) ON vehicle = hash(vehicle_id);

CREATE TEMP TABLE stays AS
WITH apart AS (
    SELECT
        *,
        coalesce(metres(lon, lat, lag(lon) OVER vehicle, lag(lat) OVER vehicle) > 300
            OR driven_m - lag(driven_m) OVER vehicle > 400, true) AS opens_stay
    FROM rests
    WINDOW vehicle AS (PARTITION BY vehicle_id ORDER BY since)
)
SELECT *, sum(opens_stay::INTEGER) OVER (PARTITION BY vehicle_id ORDER BY since) AS stay
FROM apart;

WITH own_sessions AS (
    SELECT
        session, vehicle_id, station_id, epoch_us(start) AS start, epoch_us("end") AS finish,
        lag(epoch_us("end")) OVER (PARTITION BY vehicle_id ORDER BY start, session) AS previous_finish
    FROM sessions
),
-- A charger's clock and a vehicle's differ, so the rest is looked for midway through the session.
by_session AS (
    SELECT own.vehicle_id, stays.stay, own.station_id, session, start, previous_finish
    FROM (SELECT *, (start + finish) // 2 AS midway FROM own_sessions) AS own
    ASOF JOIN stays ON own.vehicle_id = stays.vehicle_id AND own.midway >= stays.since
    WHERE stays.silent_until >= start - 300e6 OR stays.is_stop AND stays.silent_until >= start - 3600e6
),
-- A stop by a station in which charge rises. Where neither charge nor a shared id can tell, any stop by one.
by_stopping AS (
    SELECT
        vehicle_id, stay,
        arg_min(station_id, (metres(stays.lon, stays.lat, stations.lon, stations.lat), station_id)) AS station_id
    FROM stays
    JOIN (
        SELECT *, floor(lat * 500)::INTEGER + unnest([-1, 0, 1]) AS strip FROM stations
    ) AS stations ON stations.strip = floor(stays.lat * 500)::INTEGER
    WHERE coalesce(charge_gained >= 1, NOT $ids_are_shared AND vehicle_id NOT IN (SELECT vehicle_id FROM sessions))
        AND is_stop
        AND metres(stays.lon, stays.lat, stations.lon, stations.lat) <= 150
        AND (vehicle_id, stay) NOT IN (SELECT (vehicle_id, stay) FROM by_session)
    GROUP BY ALL
),
at_station AS (
    SELECT
        vehicle_id, station_id, session, start, previous_finish,
        min(since) AS arrived, max(until) AS departed, min(driven_m) AS driven_m
    FROM (FROM by_session UNION ALL BY NAME FROM by_stopping)
    JOIN stays USING (vehicle_id, stay)
    JOIN stations USING (station_id)
    WHERE metres(stays.lon, stays.lat, stations.lon, stations.lat) <= 150
    GROUP BY vehicle_id, stay, station_id, session, start, previous_finish
),
stops AS (
    FROM rests WHERE is_stop
)
SELECT
    at_station.vehicle_id,
    row_number() OVER (PARTITION BY at_station.vehicle_id ORDER BY arrived, session) AS visit,
    station_id,
    session,
    -- Where the trace begins or ends at the charger, the visit takes in that first or last fix.
    make_timestamptz(coalesce(origin.until, arrived - 1)) AS set_out,
    make_timestamptz(coalesce(destination.since, departed + 1)) AS moved_on,
    -- A second session in one stay has no wait and no trip of its own.
    coalesce(previous_finish < arrived, true) AS has_trip,
    CASE WHEN has_trip AND start IS NOT NULL THEN greatest(start - arrived, 0) / 60e6 END AS wait_min,
    CASE WHEN has_trip AND NOT origin.leaves_unseen THEN round(at_station.driven_m - origin.driven_m, 3) / 1000 END AS distance_km
FROM at_station
ASOF LEFT JOIN stops AS origin ON at_station.vehicle_id = origin.vehicle_id AND arrived > origin.since
ASOF LEFT JOIN stops AS destination ON at_station.vehicle_id = destination.vehicle_id AND departed < destination.since
ORDER BY 1, 2;
