//! Random statements leave the same rows in a Delta table, in a table in memory and in a plain model.

use datafusion_spatial_sql_tests::rows;
use fastrand::Rng;

use super::Lake;

#[derive(Clone, Copy, PartialEq)]
struct Row {
    id: i64,
    part: i64,
    n: Option<i64>,
    spot: Option<(i64, i64)>,
    /// A column that comes and goes.
    extra: Option<i64>,
}

struct Model {
    rows: Vec<Row>,
    /// The present name of the column `n`.
    n: &'static str,
    has_extra: bool,
    next_id: i64,
    random: Rng,
}

/// Each is an id, and the corner of a square of 30. They overlap.
const ZONES: [(i64, i64, i64); 3] = [(1, 0, 0), (2, 20, 20), (3, 60, 50)];

type Test = Box<dyn Fn(&Row) -> bool>;

fn text(value: Option<i64>) -> String {
    value.map_or("NULL".to_owned(), |own| own.to_string())
}

fn is_in(row: &Row, (left, bottom): (i64, i64), side: i64) -> bool {
    let is_between = |value, low| (low..=low + side).contains(&value);
    (row.spot).is_some_and(|(x, y)| is_between(x, left) && is_between(y, bottom))
}

fn is_in_zone(row: &Row, zone: &(i64, i64, i64)) -> bool {
    is_in(row, (zone.1, zone.2), 30)
}

impl Model {
    fn new_row(&mut self, id: i64) -> Row {
        let random = &mut self.random;
        Row {
            id,
            part: random.i64(0..2),
            n: (random.u8(..5) > 0).then(|| random.i64(0..9)),
            spot: (random.u8(..9) > 0).then(|| (random.i64(0..100), random.i64(0..100))),
            extra: None,
        }
    }

    fn fresh_rows(&mut self, count: i64) -> Vec<Row> {
        self.next_id += count;
        (self.next_id - count..self.next_id)
            .map(|id| self.new_row(id))
            .collect()
    }

    fn values(rows: &[Row]) -> String {
        let row = |row: &Row| {
            let (x, y) = (
                text(row.spot.map(|own| own.0)),
                text(row.spot.map(|own| own.1)),
            );
            let (id, part, n) = (row.id, row.part, text(row.n));
            format!("({id}, {part}, {n}::BIGINT, ST_Point({x}, {y}, 3857))")
        };
        format!("VALUES {}", Vec::from_iter(rows.iter().map(row)).join(", "))
    }

    fn condition(&mut self) -> (String, Test) {
        let (n, k) = (self.n, self.random.i64(0..9));
        let (x, y) = (self.random.i64(0..70), self.random.i64(0..70));
        let sum: i64 = self.rows.iter().filter_map(|own| own.n).sum();
        match self.random.u8(..7) {
            0 => (format!("t.{n} > {k}"), Box::new(move |row| row.n > Some(k))),
            1 => (format!("t.{n} IS NULL"), Box::new(|row| row.n.is_none())),
            2 => (
                format!("t.part = 1 AND t.id % 3 = {}", k % 3),
                Box::new(move |row| row.part == 1 && row.id % 3 == k % 3),
            ),
            3 | 4 => (
                format!(
                    "ST_Intersects(t.geom, ST_MakeEnvelope({x}, {y}, {x} + 35, {y} + 35, 3857))"
                ),
                Box::new(move |row| is_in(row, (x, y), 35)),
            ),
            5 => (
                "t.id % 2 = 0 AND NOT EXISTS (SELECT 1 FROM zones z WHERE ST_Covers(z.geom, t.geom))".to_owned(),
                Box::new(|row| row.id % 2 == 0 && !ZONES.iter().any(|own| is_in_zone(row, own))),
            ),
            _ => (
                format!("t.id % 4 = (SELECT coalesce(sum({n}), 0) % 4 FROM TABLE_NAME)"),
                Box::new(move |row| row.id % 4 == sum % 4),
            ),
        }
    }

    fn delete(&mut self, test: impl Fn(&Row) -> bool) -> usize {
        self.rows.extract_if(.., |own| test(own)).count()
    }

    fn update(&mut self, test: impl Fn(&Row) -> bool, change: impl Fn(&mut Row)) -> usize {
        self.rows
            .iter_mut()
            .filter(|own| test(own))
            .map(change)
            .count()
    }

    /// Makes a change, and gives its SQL and the count that it reports.
    fn step(&mut self) -> (String, Option<usize>) {
        let (n, (condition, test)) = (self.n, self.condition());
        let update = |set: &str| format!("UPDATE TABLE_NAME t SET {set} WHERE {condition}");
        let choice = if self.rows.len() < 15 {
            0
        } else {
            self.random.u8(..17)
        };
        let (sql, count) = match choice {
            0 | 1 => {
                let rows = self.fresh_rows(20);
                self.rows.extend(&rows);
                let values = Self::values(&rows);
                (
                    format!("INSERT INTO TABLE_NAME (id, part, {n}, geom) {values}"),
                    20,
                )
            }
            2 | 3 => (
                format!("DELETE FROM TABLE_NAME t WHERE {condition}"),
                self.delete(test),
            ),
            4 => (
                format!(
                    "DELETE FROM TABLE_NAME t USING zones z WHERE z.id < 3 AND ST_Covers(z.geom, t.geom) AND {condition}"
                ),
                self.delete(|row| test(row) && ZONES[..2].iter().any(|own| is_in_zone(row, own))),
            ),
            5 => (
                update(&format!("{n} = {n} + 3")),
                self.update(test, |row| row.n = row.n.map(|own| own + 3)),
            ),
            6 => (
                update(&format!("geom = ST_Translate(geom, 40, 0), {n} = NULL")),
                self.update(test, |row| {
                    (row.spot, row.n) = (row.spot.map(|(x, y)| (x + 40, y)), None)
                }),
            ),
            7 => (
                update("part = 1 - part"),
                self.update(test, |row| row.part = 1 - row.part),
            ),
            8 => (
                format!(
                    "UPDATE TABLE_NAME t SET {n} = coalesce({n}, 0) + z.id / 3 + 1 FROM zones z WHERE ST_Covers(z.geom, t.geom)"
                ),
                self.update(
                    |row| ZONES.iter().any(|own| is_in_zone(row, own)),
                    |row| {
                        row.n = Some(row.n.unwrap_or(0) + 1 + i64::from(is_in_zone(row, &ZONES[2])))
                    },
                ),
            ),
            9..=11 => self.merge(),
            12 if self.has_extra => (
                update("extra = id"),
                self.update(test, |row| row.extra = Some(row.id)),
            ),
            12 | 13 => {
                self.has_extra = !self.has_extra;
                self.update(|_| true, |row| row.extra = None);
                let step = if self.has_extra {
                    "ADD COLUMN extra BIGINT"
                } else {
                    "DROP COLUMN extra"
                };
                return (format!("ALTER TABLE TABLE_NAME {step}"), None);
            }
            14 => {
                self.n = if n == "n" { "m" } else { "n" };
                return (
                    format!("ALTER TABLE TABLE_NAME RENAME COLUMN {n} TO {}", self.n),
                    None,
                );
            }
            15 => {
                self.update(|_| true, |row| row.spot = row.spot.map(|(x, y)| (y, x)));
                let sql = "ALTER TABLE TABLE_NAME ALTER COLUMN geom TYPE GEOMETRY(3857) USING ST_FlipCoordinates(geom)";
                return (sql.to_owned(), None);
            }
            _ => ("TRUNCATE TABLE_NAME".to_owned(), self.delete(|_| true)),
        };
        (sql, Some(count))
    }

    fn merge(&mut self) -> (String, usize) {
        let mut source = self.fresh_rows(3);
        let known = Vec::from_iter(self.rows.iter().step_by(4).map(|own| own.id));
        source.extend(known.into_iter().map(|id| self.new_row(id)));
        let (n, [inserts, sweeps]) = (self.n, [self.random.bool(), self.random.bool()]);
        let mut sql = format!(
            "MERGE INTO TABLE_NAME t USING ({}) s(id, part, v, geom) ON t.id = s.id
             WHEN MATCHED AND s.v IS NULL THEN DELETE
             WHEN MATCHED AND s.v < 4 THEN UPDATE SET {n} = s.v
             WHEN MATCHED AND s.v < 8 THEN UPDATE SET geom = s.geom",
            Self::values(&source)
        );
        let (before, mut count) = (std::mem::take(&mut self.rows), 0);
        for mut row in before.iter().copied() {
            count += 1;
            match source
                .iter()
                .find(|own| own.id == row.id)
                .map(|own| (own.n, own.spot))
            {
                Some((None, _)) => continue,
                Some((n @ Some(..4), _)) => row.n = n,
                Some((Some(..8), spot)) => row.spot = spot,
                None if sweeps && row.id % 5 == 0 => continue,
                _ => count -= 1,
            }
            self.rows.push(row);
        }
        if inserts {
            sql += &format!(
                " WHEN NOT MATCHED THEN INSERT (id, part, {n}, geom) VALUES (id, part, v, geom)"
            );
            self.rows.extend(&source[..3]);
            count += 3;
        }
        if sweeps {
            sql += " WHEN NOT MATCHED BY SOURCE AND id % 5 = 0 THEN DELETE";
        }
        (sql, count)
    }

    /// A query, and its rows.
    fn check(&self, condition: &str, test: impl Fn(&Row) -> bool) -> (String, Vec<String>) {
        let (n, extra) = (self.n, if self.has_extra { "extra" } else { "NULL" });
        let sql = format!(
            "SELECT id, part, {n}, ST_X(geom)::BIGINT, ST_Y(geom)::BIGINT, {extra} FROM TABLE_NAME t WHERE {condition} ORDER BY id"
        );
        let shown = |row: &Row| {
            let (x, y) = row.spot.unzip();
            [Some(row.id), Some(row.part), row.n, x, y, row.extra]
                .map(text)
                .join(" ")
        };
        (
            sql,
            self.rows
                .iter()
                .filter(|own| test(own))
                .map(shown)
                .collect(),
        )
    }
}

async fn agree(seed: u64, partitioning: &str, prunes: bool, has_index: bool) {
    let lake = Lake::new().await;
    let columns = "(id BIGINT, part BIGINT, n BIGINT, geom GEOMETRY(3857))";
    let zones = ZONES
        .map(|(id, x, y)| format!("({id}, ST_MakeEnvelope({x}, {y}, {x} + 30, {y} + 30, 3857))"));
    for sql in [
        format!("SET spatial.enable_pruning = {prunes}"),
        format!(
            "CREATE TABLE zones AS SELECT * FROM (VALUES {}) z(id, geom)",
            zones.join(", ")
        ),
        format!("CREATE TABLE memory {columns}"),
        format!(
            "CREATE EXTERNAL TABLE stored {columns} STORED AS DELTA {partitioning} LOCATION '$/t'"
        ),
    ] {
        lake.run(&sql).await;
    }
    let mut model = Model {
        rows: Vec::new(),
        n: "n",
        has_extra: false,
        next_id: 0,
        random: Rng::with_seed(seed),
    };
    for step in 0..24 {
        let (statement, count) = model.step();
        let (condition, test) = model.condition();
        let checks = [model.check("true", |_| true), model.check(&condition, test)];
        for table in ["memory", "stored"] {
            let statement = statement.replace("TABLE_NAME", table);
            let reported = lake.text(&statement).await;
            assert_eq!(
                reported,
                count.map_or(String::new(), |own| own.to_string()),
                "{statement}"
            );
            for (query, expected) in &checks {
                let found = rows(&lake.ctx, &query.replace("TABLE_NAME", table)).await;
                let found = Vec::from_iter(found.iter().map(|own| own.join(" ")));
                assert_eq!(found, *expected, "{query} after {statement}");
            }
        }
        if has_index && step % 6 == 1 {
            let included = if model.has_extra { ", extra" } else { "" };
            let (n, name) = (model.n, format!("by_place_{step}"));
            lake.run(&format!(
                "CREATE INDEX {name} ON stored (geom) INCLUDE (id, part, {n}{included})"
            ))
            .await;
        }
    }
}

#[tokio::test]
async fn with_pruning() {
    agree(1, "", true, false).await;
}

#[tokio::test]
async fn with_pruning_partitions_and_indexes() {
    agree(2, "PARTITIONED BY (part)", true, true).await;
}

#[tokio::test]
async fn with_indexes_alone() {
    agree(3, "", false, true).await;
}

#[tokio::test]
async fn with_neither() {
    agree(4, "PARTITIONED BY (part)", false, false).await;
}
