SELECT session, vehicle_id, station_id, start, "end"
FROM sessions
SEMI JOIN (SELECT DISTINCT vehicle_id FROM traces) USING (vehicle_id)
ORDER BY vehicle_id;
