-- Opens the real data as the tables `zones` and `trips`. Run it in place of small_city.sql, and
-- name the folder that holds the two files with --data-path.

-- A row a zone: the_geom (WKT in longitude and latitude), zone, LocationID and borough.
CREATE EXTERNAL TABLE zones STORED AS CSV LOCATION 'taxi_zones.csv';

-- A row a trip: pickup_longitude and pickup_latitude.
CREATE EXTERNAL TABLE trips STORED AS PARQUET LOCATION 'trips.parquet';
