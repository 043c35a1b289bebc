-- Pickups in each zone. Run small_city.sql or new_york.sql first.
SELECT borough, zone, count(*) AS pickups
FROM trips
JOIN zones ON ST_Contains(ST_GeomFromText(the_geom), ST_Point(pickup_longitude, pickup_latitude))
GROUP BY "LocationID", borough, zone
ORDER BY pickups DESC, zone;
