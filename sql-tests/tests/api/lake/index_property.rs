//! Whatever happens to a table and its index, a query gives the same rows with and without it.

use std::fs;

use datafusion_spatial_sql_tests::{physical_plan, sorted_rows};
use fastrand::Rng;

use super::{Lake, log};

const STEPS: usize = 22;

const KEYS: [&str; 3] = ["geom", "ST_Point(x, y)", "seen, id"];

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Parquet,
    Delta,
}

struct Trial {
    lake: Lake,
    format: Format,
    key: &'static str,
    rng: Rng,
    next_id: u64,
    is_dropped: bool,
}

impl Trial {
    async fn new(format: Format, seed: u64) -> Self {
        let mut trial = Self {
            lake: Lake::new().await,
            format,
            key: KEYS[seed as usize % KEYS.len()],
            rng: Rng::with_seed(seed),
            next_id: 0,
            is_dropped: false,
        };
        trial.lake.run("SET spatial.target_file_size = '6K'").await;
        trial
            .lake
            .run(
                "CREATE TABLE zones AS SELECT value AS zone,
            ST_Buffer(ST_Point(value * 30, 40, 3857), 14) AS area FROM range(3)",
            )
            .await;
        if format == Format::Delta {
            let rows = trial.rows();
            let create = "CREATE TABLE t STORED AS DELTA LOCATION '$/t' PARTITIONED BY (part)";
            trial
                .lake
                .run(&format!("{create} AS SELECT *, 'a' AS part FROM ({rows})"))
                .await;
        }
        for _ in 0..3 {
            trial.append().await;
        }
        trial.create_index().await;
        trial
    }

    /// New rows, of which some have no place, with types that Delta lacks.
    fn rows(&mut self) -> String {
        let first = self.next_id;
        self.next_id += self.rng.u64(1..60);
        format!(
            "SELECT arrow_cast(id, 'UInt64') AS id, x, y, ST_Point(x, y, 3857) AS geom,
                    to_timestamp_nanos(id * 7351 % 1000 * 1000000000 + id) AS seen
             FROM (SELECT id, CASE WHEN id % 17 > 0 THEN id * 6353 % 10007 / 100.07 END AS x,
                          id * 7351 % 10037 / 100.37 AS y
                   FROM range({first}, {}) AS ids(id))",
            self.next_id
        )
    }

    async fn create_index(&self) {
        self.reopen().await;
        let included = "id, x, y, geom, seen, part";
        (self.lake.run(&format!(
            "CREATE INDEX i ON t ({}) INCLUDE ({included})",
            self.key
        )))
        .await;
    }

    async fn reopen(&self) {
        if self.format == Format::Parquet {
            let open = "CREATE OR REPLACE EXTERNAL TABLE t STORED AS PARQUET LOCATION '$/t/'";
            self.lake.run(open).await;
        }
    }

    async fn append(&mut self) {
        let part = ["a", "b"][self.rng.usize(..2)];
        let (name, rows) = (self.next_id, self.rows());
        self.lake
            .run(&match self.format {
                Format::Parquet => format!("COPY ({rows}) TO '$/t/part={part}/{name}.parquet'"),
                Format::Delta => format!("INSERT INTO t SELECT *, '{part}' FROM ({rows})"),
            })
            .await;
    }

    /// Overwrites or deletes a file, or some of its rows. One file always stays.
    async fn damage(&mut self) {
        let table = self.lake.path("t");
        if self.format == Format::Parquet {
            let folders = fs::read_dir(table).unwrap().map(|own| own.unwrap().path());
            let files = folders.flat_map(|own| fs::read_dir(own).unwrap());
            let mut files: Vec<_> = files.map(|own| own.unwrap().path()).collect();
            files.sort_unstable();
            let file = &files[self.rng.usize(..files.len())];
            if files.len() > 1 && self.rng.bool() {
                return fs::remove_file(file).unwrap();
            }
            let rows = self.rows();
            return self
                .lake
                .run(&format!("COPY ({rows}) TO '{}'", file.display()))
                .await;
        }
        let files = log::live_files(&table);
        let file = &files[self.rng.usize(..files.len())];
        let count = log::statistics(file)["numRecords"].as_u64().unwrap() as u16;
        let deleted: Vec<_> = (1..count).filter(|_| self.rng.bool()).collect();
        match self.rng.u8(..7) {
            0 => {
                let rows = self.rows();
                (self
                    .lake
                    .run(&format!("INSERT OVERWRITE t SELECT *, 'b' FROM ({rows})")))
                .await;
            }
            1 => self.lake.run("OPTIMIZE t").await,
            2 if files.len() > 1 => log::commit(&table, &[log::removal(file)]),
            _ if !deleted.is_empty() => log::delete_rows(&table, file, &deleted),
            _ => {}
        }
    }

    async fn step(&mut self) {
        match (self.rng.u8(..12), self.is_dropped) {
            (0..=2, _) => self.append().await,
            (3..=5, _) => self.damage().await,
            (6..=8, false) => self.lake.run("REFRESH INDEX i").await,
            (9, false) => self.lake.run("REFRESH INDEX i FULL").await,
            (10, false) => self.lake.run("VACUUM INDEX i").await,
            (_, false) => {
                self.lake.run("DROP INDEX i").await;
                self.is_dropped = true;
            }
            (choice, true) => {
                if choice == 11 {
                    self.lake.run("VACUUM INDEX i").await;
                    self.create_index().await;
                } else {
                    self.lake.run("RESTORE INDEX i").await;
                }
                self.is_dropped = false;
            }
        }
        self.reopen().await;
    }

    fn query(&mut self) -> String {
        let place = if self.key == KEYS[0] {
            "geom"
        } else {
            "ST_Point(x, y, 3857)"
        };
        let target = format!(
            "ST_Point({}, {}, 3857)",
            self.rng.u8(..100),
            self.rng.u8(..100)
        );
        let near = match self.key == KEYS[2] {
            true => format!("seen > to_timestamp({})", self.rng.u16(..900)),
            false => format!("ST_DWithin({place}, {target}, 40)"),
        };
        match self.rng.u8(..6) {
            0 => format!("SELECT id, x, geom, seen, part FROM t WHERE {near}"),
            1 => format!("SELECT part, count(*), max(seen) FROM t WHERE {near} GROUP BY part"),
            2 => format!("SELECT id FROM t WHERE {near} AND part = 'a' AND id % 2 = 0"),
            3 => format!(
                "SELECT id, zone FROM t JOIN zones ON ST_Contains(area, {place}) AND {near}"
            ),
            4 => format!(
                "SELECT zone, count(id) FROM zones LEFT JOIN t ON ST_Contains(area, {place}) GROUP BY zone"
            ),
            _ => format!("SELECT id FROM t ORDER BY ST_Distance({place}, {target}), id LIMIT 5"),
        }
    }
}

async fn holds_for(format: Format) {
    let (mut used, mut used_while_stale) = (0, 0);
    for seed in 0..3 {
        let mut trial = Trial::new(format, seed).await;
        for step in 0..STEPS {
            trial.step().await;
            let pushes_filters = trial.rng.bool();
            let setting = "datafusion.execution.parquet.pushdown_filters";
            (trial.lake.run(&format!("SET {setting} = {pushes_filters}"))).await;
            for _ in 0..2 {
                let (query, lake) = (trial.query(), &trial.lake);
                lake.run("SET spatial.enable_indexes = false").await;
                let expected = sorted_rows(&lake.ctx, &query).await;
                lake.run("SET spatial.enable_indexes = true").await;
                let plan = physical_plan(&lake.ctx, &query).await;
                let found = sorted_rows(&lake.ctx, &query).await;
                assert_eq!(found, expected, "seed {seed}, step {step}: {query}\n{plan}");
                let is_used = plan.contains("IndexScanExec");
                assert!(!(is_used && trial.is_dropped), "{plan}");
                used += usize::from(is_used);
                used_while_stale += usize::from(is_used && !plan.contains("stale_files=0"));
            }
        }
    }
    assert!(
        used >= 40 && used_while_stale >= 10,
        "{used}, {used_while_stale}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn an_index_of_a_folder_changes_no_result() {
    holds_for(Format::Parquet).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_index_of_a_delta_table_changes_no_result() {
    holds_for(Format::Delta).await;
}
