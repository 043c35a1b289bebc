-- Makes up a small city in the layout of New York's taxi data, saves it under
-- examples/taxi/data, and opens it as the tables `zones` and `trips`.

-- A grid of 4 x 3 zones. Its inner corners are pushed aside, so the borders slant.
CREATE VIEW corners AS
SELECT i, j, concat(
    round(-74.02 + 0.02 * i + CASE WHEN i % 4 > 0 THEN 0.003 * ((i + 2 * j) % 5 - 2) ELSE 0 END, 3), ' ',
    round( 40.70 + 0.02 * j + CASE WHEN j % 3 > 0 THEN 0.003 * ((3 * i + j) % 5 - 2) ELSE 0 END, 3)
) AS corner
FROM range(5) AS x(i), range(4) AS y(j);

COPY (
    SELECT
        concat('MULTIPOLYGON (((',
               concat_ws(', ', sw.corner, se.corner, ne.corner, nw.corner, sw.corner),
               ')))') AS the_geom,
        concat(['Harbor', 'Market', 'Garden', 'Mill'][sw.i + 1], ' ',
               ['Point', 'Square', 'Heights'][sw.j + 1]) AS zone,
        4 * sw.j + sw.i + 1 AS "LocationID",
        CASE WHEN sw.i < 2 THEN 'Westside' ELSE 'Eastside' END AS borough
    FROM corners sw
    JOIN corners se ON se.i = sw.i + 1 AND se.j = sw.j
    JOIN corners ne ON ne.i = sw.i + 1 AND ne.j = sw.j + 1
    JOIN corners nw ON nw.i = sw.i AND nw.j = sw.j + 1
    ORDER BY "LocationID"
) TO 'examples/taxi/data/taxi_zones.csv';

-- 50,000 trips. Remainders stand in for random numbers, so each run gives the same city, and
-- the sum of two crowds the centre. As in the real data, some trips have no fix and say 0, 0.
COPY (
    SELECT
        n AS trip_id,
        CASE WHEN n % 50 = 0 THEN 0
             ELSE -74.02 + 0.04 * ((n * 6353 % 10007 + 0.5) / 10007 + (n * 4153 % 10009 + 0.5) / 10009)
        END AS pickup_longitude,
        CASE WHEN n % 50 = 0 THEN 0
             ELSE 40.70 + 0.03 * ((n * 7351 % 10037 + 0.5) / 10037 + (n * 2377 % 10039 + 0.5) / 10039)
        END AS pickup_latitude
    FROM range(50000) AS t(n)
) TO 'examples/taxi/data/trips.parquet';

CREATE EXTERNAL TABLE zones STORED AS CSV LOCATION 'examples/taxi/data/taxi_zones.csv';
CREATE EXTERNAL TABLE trips STORED AS PARQUET LOCATION 'examples/taxi/data/trips.parquet';
