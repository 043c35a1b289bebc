-- Moves 50 made-up couriers through Austin by one step, and drops their pings and new routes as
-- files. The same ${seed} gives the same places.

CREATE EXTERNAL TABLE clock (step BIGINT) STORED AS DELTA LOCATION '${data}/clock';
INSERT OVERWRITE clock SELECT coalesce(max(step), -1) + 1 FROM clock;

-- A delivery takes 40 steps, and the couriers are at different points of theirs.
CREATE VIEW legs AS
SELECT courier, step, (step + 7 * courier) / 40 AS leg, (step + 7 * courier) % 40 AS age
FROM clock, range(1, 51) AS couriers(courier);

-- Where the last delivery ended and where this one does. Squaring scatters the places.
CREATE VIEW stops AS
SELECT courier, is_target,
       -97.80 + 0.12 * (key * key % 10007) / 10007 AS longitude,
        30.22 + 0.11 * (key * key % 10037) / 10037 AS latitude
FROM (SELECT courier, is_target, (${seed} * 7919 + courier * 6353 + (leg + is_target) * 104729) % 1000003 AS key
      FROM legs, range(2) AS ends(is_target));

-- A courier drives east or west, then north or south, and waits at the door.
CREATE VIEW couriers AS
SELECT 'courier-' || lpad(l.courier::text, 2, '0') AS courier_id, l.step, l.leg, l.age,
       DATEADD(MINUTE, -(l.courier % 4), current_timestamp()) AS time,  -- Some pings are minutes late.
       a.longitude + (b.longitude - a.longitude) * least(l.age / 17.0, 1) AS longitude,
       a.latitude + (b.latitude - a.latitude) * least(greatest(l.age / 17.0 - 1, 0), 1) AS latitude,
       b.longitude AS target_longitude, b.latitude AS target_latitude
FROM legs l
JOIN stops a ON a.courier = l.courier AND a.is_target = 0
JOIN stops b ON b.courier = l.courier AND b.is_target = 1;

COPY (SELECT courier_id, time, longitude, latitude FROM couriers) TO '${data}/pings/' STORED AS JSON OPTIONS (mode 'append');

COPY (SELECT courier_id, leg AS route_id, target_longitude, target_latitude FROM couriers WHERE age = 0 OR step = 0)
TO '${data}/routes/' STORED AS JSON OPTIONS (mode 'append');
