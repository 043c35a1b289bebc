-- Takes in the files under ${data}, and says who is near their target.

SET spatial.warehouse = '${data}/warehouse';

CREATE OR REFRESH STREAMING TABLE pings COMMENT 'Every GPS ping of the fleet' AS
SELECT courier_id, time, ST_Point(longitude, latitude, 4326) AS point
FROM STREAM read_files('${data}/pings', format => 'json',
    schema => 'courier_id STRING, time TIMESTAMP, longitude DOUBLE, latitude DOUBLE');

CREATE OR REFRESH STREAMING TABLE routes COMMENT 'Every delivery that was assigned' AS
SELECT courier_id, route_id, ST_Point(target_longitude, target_latitude, 4326) AS target
FROM STREAM read_files('${data}/routes', format => 'json',
    schema => 'courier_id STRING, route_id BIGINT, target_longitude DOUBLE, target_latitude DOUBLE');

CREATE OR REFRESH MATERIALIZED VIEW active_routes AS
SELECT courier_id, route_id, target
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY courier_id ORDER BY route_id DESC) AS recency FROM routes)
WHERE recency = 1;

-- On GEOGRAPHY, a radius is in metres.
CREATE OR REFRESH MATERIALIZED VIEW geofences AS
SELECT courier_id, metres, ST_Buffer(target::geography, metres) AS fence
FROM active_routes, (VALUES (100), (1000)) AS radii(metres);

CREATE VIEW positions AS
SELECT p.courier_id, time, point,
       round(ST_Distance(point::geography, target::geography)) AS metres_to_go,
       CASE WHEN ST_DWithin(point::geography, target::geography, 100) THEN 'within 100 m'
            WHEN ST_DWithin(point::geography, target::geography, 1000) THEN 'within 1 km'
            ELSE 'on the way' END AS status
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY courier_id ORDER BY time DESC) AS recency FROM pings) p
JOIN active_routes r ON r.courier_id = p.courier_id
WHERE recency = 1;

COPY (
    SELECT courier_id, status, metres_to_go, point::geography AS shape FROM positions
    UNION ALL
    SELECT courier_id, 'fence of ' || metres || ' m', NULL, fence FROM geofences
) TO '${data}/map.html' OPTIONS (title 'Couriers in Austin', color 'status', reload '2');

-- The status of the fleet, in plain Databricks SQL.
WITH latest AS (
    SELECT *, ROW_NUMBER() OVER (PARTITION BY courier_id ORDER BY time DESC) AS recency FROM pings
)
SELECT p.courier_id,
       CASE WHEN ST_DWithin(ST_Transform(p.point, 32614), ST_Transform(r.target, 32614), 100) THEN 'within 100 m'
            WHEN ST_DWithin(ST_Transform(p.point, 32614), ST_Transform(r.target, 32614), 1000) THEN 'within 1 km'
            ELSE 'on the way' END AS status,
       DATEDIFF(MINUTE, p.time, current_timestamp()) AS minutes_since_ping
FROM latest p
JOIN active_routes r ON r.courier_id = p.courier_id
WHERE p.recency = 1
ORDER BY p.courier_id;
