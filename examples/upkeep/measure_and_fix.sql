-- Measures a table's layout, fixes it, and measures again. It writes under examples/upkeep/data.

SET spatial.warehouse = 'examples/upkeep/data/warehouse';
-- Small files, so that a small table has many.
SET spatial.target_file_size = '100K';

-- 40,000 pickups in the order of their arrival, so that each file has some from all over the city.
CREATE VIEW arrivals AS
SELECT n AS trip_id, 5 + n % 37 AS fare,
       ST_Point(-74.02 + 0.08 * (n * 6353 % 10007) / 10007,
                 40.70 + 0.06 * (n * 7351 % 10037) / 10037, 4326) AS geom
FROM range(40000) AS t(n);

CREATE OR REPLACE TABLE pickups STORED AS DELTA LOCATION 'examples/upkeep/data/pickups'
AS SELECT * FROM arrivals;

CREATE VIEW layout AS
SELECT "column", total_file_count AS files, round(average_overlap_depth, 1) AS depth,
       round(point_query_share, 2) AS point_query_share, advice
FROM clustering_metrics('pickups', 'trip_id', 'geom');

CREATE VIEW nearby AS
SELECT count(*) AS pickups, sum(fare) AS fares FROM pickups
WHERE ST_DWithin(geom, ST_Point(-73.98, 40.73, 4326), 0.003);

-- Measure: a query by trip reads one file, and a query by place reads them all.
SELECT * FROM layout;
SELECT * FROM nearby;

-- Fix, and measure again: now it is the other way round.
OPTIMIZE pickups CLUSTER BY (geom);
SELECT * FROM layout;
SELECT * FROM nearby;

-- A table has one order. An index is a copy of some columns in another.
CREATE INDEX IF NOT EXISTS by_trip ON pickups (trip_id) INCLUDE (fare);
REFRESH INDEX by_trip;
EXPLAIN SELECT fare FROM pickups WHERE trip_id = 12345;

-- Delete the files that were replaced.
VACUUM pickups RETAIN 0 HOURS;
VACUUM INDEX by_trip;
