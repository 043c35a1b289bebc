-- Loads a Shapefile and a CSV into a database, and cleans them. Both files are made up.
--
--   datafusion-spatial-cli --database city -p examples/database -f examples/database/load.sql
--   datafusion-spatial-cli --database city -f examples/database/report.sql

-- The zones are in feet, their names are untidy, and one outline crosses itself.
CREATE OR REPLACE TABLE zones AS
SELECT name, ST_Transform(geometry, 4326) AS geom FROM 'zones.shp';

UPDATE zones SET name = initcap(trim(name));
UPDATE zones SET geom = ST_MakeValid(geom) WHERE NOT ST_IsValid(geom);

-- One pickup is there twice, two have no true position, and one is a refund.
CREATE OR REPLACE TABLE pickups (
    id BIGINT NOT NULL,
    time TIMESTAMP,
    fare DECIMAL(6, 2),
    geom GEOMETRY(POINT, 4326),
    zone TEXT
) AS SELECT DISTINCT id, time, fare, ST_Point(lon, lat, 4326), NULL FROM 'pickups.csv';

DELETE FROM pickups WHERE geom IS NULL OR ST_Equals(geom, ST_Point(0, 0)) OR fare < 0;
UPDATE pickups SET zone = z.name FROM zones z WHERE ST_Contains(z.geom, pickups.geom);

CREATE OR REPLACE VIEW fares_by_zone AS
SELECT coalesce(zone, 'Elsewhere') AS zone, count(*) AS pickups, sum(fare) AS fares
FROM pickups GROUP BY 1;
