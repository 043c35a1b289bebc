//! OPTIMIZE and indexes across processes, some of which are killed.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::Duration;

use datafusion_spatial_sql_tests::count_files;

use crate::{Sandbox, assert_has};

const SETUP: &str = "SET spatial.target_file_size = '30K';
    CREATE EXTERNAL TABLE t (id BIGINT, geom GEOMETRY(0)) STORED AS DELTA LOCATION 't';";

const EVERYWHERE: &str =
    "SELECT count(*), sum(id) FROM t WHERE ST_DWithin(geom, ST_Point(0, 0), 1e6)";

const BATCH: u64 = 2500;

/// A Delta table of the ids from 0.
struct Table {
    shell: Sandbox,
    rows: u64,
}

impl Table {
    fn new() -> Self {
        let shell = Sandbox::new();
        let mut table = Self { shell, rows: 0 };
        let appends = table.append() + &table.append();
        table.run(&appends);
        table
    }

    fn append(&mut self) -> String {
        self.rows += BATCH;
        format!(
            "INSERT INTO t SELECT id, ST_Point(id * 6353 % 10007, id * 7351 % 10037)
             FROM range({}, {}) AS ids(id);",
            self.rows - BATCH,
            self.rows
        )
    }

    fn run(&self, sql: &str) -> String {
        self.shell.csv(&["-c", SETUP, "-c", sql])
    }

    fn start(&self, sql: &str) -> Child {
        let mut command = self.shell.command(&["-q", "-c", SETUP, "-c", sql]);
        let command = command.stdout(Stdio::null()).stderr(Stdio::piped());
        command.spawn().unwrap()
    }

    /// Kills a statement once it has made that many files. Gives whether it was still running.
    fn kill_after(&self, sql: &str, files: usize) -> bool {
        let folder = self.shell.0.path();
        let before = count_files(folder);
        let mut child = self.start(sql);
        while count_files(folder) < before + files && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        child.kill().unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.stderr.is_empty(), "{sql}: {output:?}");
        !output.status.success()
    }

    /// Each row is there once, with any index and without.
    #[track_caller]
    fn check(&self) {
        let output = self.run(&format!(
            "{EVERYWHERE}; SET spatial.enable_indexes = false; {EVERYWHERE}"
        ));
        let totals = format!("\n{},{}\n", self.rows, self.rows * (self.rows - 1) / 2);
        assert_eq!(output.matches(&totals).count(), 2, "{output}");
    }

    #[track_caller]
    fn check_index_is_fresh(&self) {
        let plan = self.run(&format!("EXPLAIN FORMAT indent {EVERYWHERE}"));
        assert_has(&plan, "IndexScanExec: index=i,");
        assert_has(&plan, "stale_files=0");
        self.check();
    }
}

/// Kills a statement at its first file, then at its second, and so on until it gets to its end.
fn kill_at_each_file(table: &Table, sql: &str) {
    let mut kills = 0;
    while table.kill_after(sql, kills + 1) {
        table.check();
        kills += 1;
    }
    assert!(kills > 0, "{sql} was never cut short");
}

#[test]
fn a_killed_optimize_needs_no_repair() {
    let table = Table::new();
    kill_at_each_file(&table, "OPTIMIZE t");
    let advice =
        table.run("VACUUM t RETAIN 0 HOURS; SELECT advice FROM clustering_metrics('t', 'geom')");
    assert_has(&advice, "fine");
    table.check();
}

#[test]
fn a_killed_index_build_or_refresh_needs_no_repair() {
    let mut table = Table::new();
    kill_at_each_file(
        &table,
        "CREATE INDEX IF NOT EXISTS i ON t (geom) INCLUDE (id)",
    );
    table.check_index_is_fresh();
    let append = table.append();
    table.run(&append);
    kill_at_each_file(&table, "REFRESH INDEX i");
    table.check_index_is_fresh();
}

#[test]
fn two_at_once_leave_each_row_once() {
    let mut table = Table::new();
    for (sql, refusal) in [
        ("OPTIMIZE t", Some("another writer")),
        (
            "CREATE INDEX i ON t (geom) INCLUDE (id)",
            Some("already exists"),
        ),
        ("REFRESH INDEX i", None),
        ("REFRESH INDEX i FULL", None),
    ] {
        let append = table.append();
        let children = [sql, sql, &append].map(|sql| table.start(sql));
        let [first, second, append] = children.map(|child| child.wait_with_output().unwrap());
        assert!(append.status.success(), "{append:?}");
        assert!(first.status.success() || second.status.success(), "{sql}");
        for failed in [first, second].iter().filter(|own| !own.status.success()) {
            let message = String::from_utf8_lossy(&failed.stderr);
            assert!(
                refusal.is_some_and(|own| message.contains(own)),
                "{sql}: {message}"
            );
        }
        table.check();
    }
    table.run("REFRESH INDEX i");
    table.check_index_is_fresh();
}

#[test]
fn vacuum_index_spares_the_query_of_another_process() {
    let mut table = Table::new();
    let appends: String = (0..6).map(|_| table.append()).collect();
    table.run(&format!(
        "{appends} CREATE INDEX i ON t (geom) INCLUDE (id)"
    ));
    // It stops when the pipe is full, with most of the index's files yet to be opened.
    let query = "SET datafusion.execution.target_partitions = 1;
        SET datafusion.execution.batch_size = 100;
        SELECT id, repeat('x', 100) FROM t WHERE ST_DWithin(geom, ST_Point(0, 0), 1e6)";
    let mut command = (table.shell).command(&["-q", "--format", "csv", "-c", SETUP, "-c", query]);
    let mut reader = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(reader.stdout.take().unwrap()).lines();
    lines.next().unwrap().unwrap();

    assert_has(
        &table.run("REFRESH INDEX i FULL; VACUUM INDEX i"),
        "\n0,0\n",
    );
    assert_eq!(lines.count() as u64, table.rows);
    assert!(reader.wait().unwrap().success());
    assert!(!table.run("VACUUM INDEX i").contains("\n0,0\n"));
    table.check_index_is_fresh();
}

#[test]
fn a_delta_folder_in_from_is_not_read_as_plain_parquet() {
    let shell = Sandbox::new();
    let create = "CREATE OR REPLACE TABLE t STORED AS DELTA LOCATION 'data/t' AS SELECT";
    shell.csv(&["-c", &format!("{create} 1 AS id; {create} 2 AS id")]);
    assert_eq!(shell.csv(&["-c", "SELECT * FROM 'data/t/'"]), "id\n2\n");
}

#[test]
fn the_example_measures_fixes_and_measures() {
    let example = "/../../examples/upkeep/measure_and_fix.sql";
    let output = Sandbox::new().csv(&["-f", &format!("{}{example}", env!("CARGO_MANIFEST_DIR"))]);
    let advice = |column| {
        let rows = output.lines().filter(|line| line.starts_with(column));
        Vec::from_iter(rows.filter_map(|row| row.rsplit(',').next()))
    };
    assert_eq!(advice("geom,"), ["recluster", "fine"]);
    assert_eq!(advice("trip_id,"), ["fine", "recluster"]);
    let answers = output.split("pickups,fares\n").skip(1);
    let answers: Vec<_> = answers.filter_map(|rest| rest.lines().next()).collect();
    assert!(answers.len() == 2 && answers[0] == answers[1], "{output}");
    assert_has(&output, "index: by_trip");
}
