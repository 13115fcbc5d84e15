-- The most ports that each station shows in its last quarter of polls, up to this one. Ports that are named add up.
WITH quarterly AS (
    SELECT
        spellings.station_id, date_trunc('quarter', time) AS since,
        coalesce(nullif(count(DISTINCT port_id), 0), max(ports)) AS named, max(ports) AS most
    FROM spool
    JOIN spellings ON spellings.written = spool.station_id AND spellings.operator IS NOT DISTINCT FROM spool.operator
    WHERE NOT malformed AND coalesce(time < $until::TIMESTAMPTZ, time IS NOT NULL)
    GROUP BY ALL
)
SELECT station_id, arg_max(greatest(named, most), since)::DOUBLE AS ports FROM quarterly GROUP BY station_id;
