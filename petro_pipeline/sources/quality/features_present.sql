-- Which features the sources hold the makings of.
WITH
    s AS (SELECT count(COLUMNS('(.*)')) > 0 AS "\1" FROM sessions),
    m AS (SELECT count(COLUMNS('(.*)')) > 0 AS "\1" FROM meters),
    t AS (SELECT count(COLUMNS('(.*)')) > 0 AS "\1" FROM totals),
    g AS (SELECT count(*) > 0 AS fixes, count(soc) > 0 AS soc FROM traces),
    shared AS (SELECT EXISTS (FROM sessions WHERE vehicle_id IN (SELECT DISTINCT vehicle_id FROM traces)) AS ids)
SELECT
    s.start OR t.sessions AS sessions,
    s.energy_kwh OR m.energy_kwh OR t.energy_kwh AS energy_kwh,
    s.start OR m.charging_hours OR t.charging_hours OR EXISTS (FROM polls) AS charging_hours,
    s.energy_kwh OR m.energy_kwh AS peak_load_kw,
    s.start OR t.sessions AND t.charging_hours AS avg_charging_min,
    s.charging_fee AND s.energy_kwh OR m.charging_fee AS charging_fee,
    s.service_fee AND s.energy_kwh OR m.service_fee AS service_fee,
    s.wait_min OR shared.ids AS avg_wait_min,
    s.distance_km OR shared.ids AS avg_distance_km,
    g.fixes AS traffic_volume,
    EXISTS (FROM pois) AS poi_count,
    g.soc AS low_battery_vehicles
FROM s, m, t, g, shared;
