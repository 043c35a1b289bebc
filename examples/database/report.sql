-- Reads what load.sql has left in the database, from any later process and any folder.

SELECT * FROM fares_by_zone ORDER BY zone;

-- The zone nearest to each pickup that is in none.
SELECT p.id, z.name AS nearest_zone
FROM pickups p JOIN zones z ON ST_KNN(p.geom, z.geom, 1)
WHERE p.zone IS NULL;
