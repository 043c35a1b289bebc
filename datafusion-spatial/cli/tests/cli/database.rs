//! `--database` across processes, some of which are killed.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::Duration;

use datafusion_spatial_sql_tests::count_files;

use crate::remote::Server;
use crate::{Sandbox, assert_has, parts};

const TABLES: &str = "SELECT string_agg(table_name, ' ' ORDER BY table_name) AS names
    FROM information_schema.tables WHERE table_schema = 'public'";

impl Sandbox {
    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// What the statements print, without the first line.
    #[track_caller]
    fn in_database(&self, sql: &str) -> String {
        let output = self.csv(&["--database", "db", "-c", sql]);
        Vec::from_iter(output.lines().skip(1)).join("\n")
    }

    fn start_in_database(&self, sql: &str) -> Child {
        let mut command = self.command(&["-q", "--database", "db", "-c", sql]);
        let command = command.stdout(Stdio::null()).stderr(Stdio::piped());
        command.spawn().unwrap()
    }

    /// The folders of the database's tables, and anything beside them.
    fn table_folders(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path("db/delta")).into_iter().flatten();
        let names = entries.map(|own| own.unwrap().file_name().into_string().unwrap());
        let mut names = Vec::from_iter(names);
        names.sort();
        names
    }
}

#[test]
fn the_example_loads_and_cleans_and_a_second_process_reports() {
    let example = format!("{}/../../examples/database", env!("CARGO_MANIFEST_DIR"));
    let [load, report] = ["load", "report"].map(|name| format!("{example}/{name}.sql"));
    let shell = Sandbox::new();
    shell.csv(&["--database", "city", "-p", &example, "-f", &load]);
    assert_eq!(
        shell.csv(&["--database", "city", "-f", &report]),
        "zone,pickups,fares\nElsewhere,1,52.00\nHarbour,3,29.00\nMarket,4,35.50\n\
         Old Town,2,35.50\nParks,2,30.00\nid,nearest_zone\n12,Parks\n"
    );
}

#[test]
fn a_moved_database_is_whole_from_any_working_directory() {
    let shell = Sandbox::new()
        .with("work/stays.csv", "n\n1\n")
        .with("work/db/raw/moves.csv", "n\n2\n")
        .with("work/in/1.json", "{\"n\": 4}\n")
        .with("later/stays.csv", "n\n100\n");
    let run = |folder: &str, database: &str, sql: &str| {
        shell.csv(&["--database", database, "-p", folder, "-c", sql])
    };
    run(
        "work",
        "work/db",
        "CREATE TABLE t AS SELECT id, ST_Point(id * 6353 % 1007, id * 7351 % 1037, 3857) AS geom
           FROM range(2000) AS ids(id);
         CREATE INDEX i ON t (geom) INCLUDE (id);
         CREATE EXTERNAL TABLE stays STORED AS CSV LOCATION 'stays.csv';
         CREATE EXTERNAL TABLE moves STORED AS CSV LOCATION 'db/raw/';
         CREATE VIEW files AS FROM 'stays.csv' UNION ALL FROM read_csv('db/raw/*.csv');
         CREATE STREAMING TABLE s AS SELECT n FROM STREAM read_files('in', format => 'json');
         CREATE MATERIALIZED VIEW m AS FROM 'stays.csv' UNION ALL FROM s;
         CREATE VIEW sums AS SELECT (SELECT count(*) FROM t) AS t, (SELECT sum(n) FROM stays) AS stays,
           (SELECT sum(n) FROM moves) AS moves, (SELECT sum(n) FROM files) AS files,
           (SELECT sum(n) FROM m) AS m",
    );
    let check = |database: &str, sums: &str| {
        let output = run(
            "later",
            database,
            "REFRESH STREAMING TABLE s; REFRESH MATERIALIZED VIEW m; FROM sums; SHOW INDEXES",
        );
        assert_has(&output, &format!("t,stays,moves,files,m\n{sums}\n"));
        assert_has(&output, "fresh");
    };

    // With the files around it.
    fs::rename(shell.path("work"), shell.path("project")).unwrap();
    fs::write(shell.path("project/in/2.json"), "{\"n\": 8}\n").unwrap();
    check("project/db", "2000,1,2,3,13");
    fs::rename(shell.path("project"), shell.path("work")).unwrap();
    fs::write(shell.path("work/in/3.json"), "{\"n\": 16}\n").unwrap();
    check("work/db", "2000,1,2,3,29");

    // Alone.
    fs::rename(shell.path("work/db"), shell.path("later/my [db] 100%")).unwrap();
    fs::write(shell.path("work/in/4.json"), "{\"n\": 32}\n").unwrap();
    check("later/my [db] 100%", "2000,1,2,3,61");
}

#[test]
fn what_is_missing_spoils_only_itself_and_only_meanwhile() {
    let shell = Sandbox::new().with("a.csv", "n\n1\n");
    shell.in_database(
        "CREATE EXTERNAL TABLE a STORED AS CSV LOCATION 'a.csv'; CREATE VIEW v AS FROM a;
         CREATE TABLE d (n INT) USING DELTA LOCATION 'd';
         CREATE TABLE t AS SELECT ST_Point(1, 2) AS geom",
    );
    fs::remove_file(shell.path("a.csv")).unwrap();
    fs::remove_dir_all(shell.path("d")).unwrap();
    assert_eq!(shell.in_database(TABLES), "a d t v");
    assert_has(&shell.in_database("\\dt"), "public,v,VIEW");
    assert_eq!(
        shell.in_database("SELECT f_table_name FROM geometry_columns"),
        "t"
    );
    let failure = |sql| shell.fail(&["--database", "db", "-c", sql]).1;
    assert_has(&failure("FROM v"), "in the external table 'a'");
    assert_has(&failure("FROM v"), "there is no such file");
    assert_has(&failure("FROM d"), "there is no Delta table at");
    let shell = shell.with("a.csv", "n\n2\n");
    assert_eq!(shell.in_database("DROP TABLE d; FROM v"), "2");
}

#[test]
fn a_folder_that_cannot_be_a_database_is_refused_and_left_alone() {
    let stray = r#"{"format_version": 1, "schemas": {}, "unnamed": [".."]}"#;
    for (record, cause) in [
        ("{", "its record is damaged"),
        (r#"{"format_version": 2}"#, "it has format version 2"),
        (stray, "'..' is no table's folder"),
    ] {
        let shell = Sandbox::new().with("db/database.json", record);
        let (_, message) = shell.fail(&["--database", "db", "-c", "CREATE TABLE t (a INT)"]);
        assert_has(&message, cause);
        assert_eq!(
            fs::read_to_string(shell.path("db/database.json")).unwrap(),
            record
        );
    }
    let shell = Sandbox::new();
    for (folder, cause) in [("stdin", "is a file"), ("memory://db", "cannot be a URL")] {
        assert_has(
            &shell.fail(&["--database", folder, "-c", "SELECT 1"]).1,
            cause,
        );
    }
}

#[test]
fn only_the_folders_of_its_own_tables_are_deleted() {
    let shell = Sandbox::new().with("db/delta/t/notes.txt", "mine");
    shell.in_database("CREATE TABLE t AS SELECT 1 AS a; CREATE TABLE u AS FROM t");
    assert_eq!(shell.table_folders(), ["t", "t_2", "u"]);
    shell.in_database("DROP TABLE t");
    assert_eq!(shell.table_folders(), ["t", "u"]);
    assert_eq!(count_files(&shell.path("db/delta/t")), 1);
}

#[test]
fn a_piped_table_is_temporary() {
    let shell = Sandbox::new().with("stdin", "n\n5\n");
    shell.in_database(
        "CREATE EXTERNAL TABLE piped STORED AS CSV LOCATION '/dev/stdin'; CREATE TABLE t AS FROM piped",
    );
    assert_eq!(
        shell.in_database(&format!("SELECT names, n FROM ({TABLES}), t")),
        "t,5"
    );
}

#[test]
fn no_secret_is_stored() {
    let shell = Sandbox::new().with("b/t.csv", "n\n1\n");
    let url = Server::new(&shell).url;
    let create = format!(
        "CREATE EXTERNAL TABLE t STORED AS CSV LOCATION 's3://b/t.csv' OPTIONS (
           'aws.endpoint' '{url}', 'aws.allow_http' 'true', 'aws.region' 'moon-1',
           'aws.access_key_id' 'hunter1', 'aws.secret_access_key' 'hunter2'); FROM t"
    );
    assert_eq!(shell.in_database(&create), "1");
    let signed = format!("'{url}/b/t.csv?sig=hunter3'");
    for sql in [
        format!("CREATE EXTERNAL TABLE u STORED AS CSV LOCATION {signed}"),
        format!("CREATE MATERIALIZED VIEW u AS FROM {signed}"),
        format!("CREATE VIEW u AS SELECT {signed} AS link"),
    ] {
        assert_has(
            &shell.fail(&["--database", "db", "-c", &sql]).1,
            "stores no secret",
        );
    }
    let record = fs::read_to_string(shell.path("db/database.json")).unwrap();
    assert!(!record.contains("hunter"), "{record}");
    assert_eq!(count_files(&shell.path("db")), 2, "the record and its lock");

    let mut later = shell.command(&["-q", "--format", "csv", "--database", "db", "-c", "FROM t"]);
    later.envs([
        ("AWS_ACCESS_KEY_ID", "key"),
        ("AWS_SECRET_ACCESS_KEY", "secret"),
        ("AWS_REGION", "moon-1"),
        ("AWS_ENDPOINT", url.as_str()),
    ]);
    let (_, rows, errors) = parts(later.output().unwrap());
    assert_eq!((&*rows, &*errors), ("n\n1\n", ""));
}

#[test]
fn processes_at_once_lose_no_name_and_no_row() {
    let shell = Sandbox::new();
    let children = ["a", "b", "c"].map(|name| {
        shell.start_in_database(&format!(
            "CREATE TABLE IF NOT EXISTS shared (who TEXT); INSERT INTO shared VALUES ('{name}');
             CREATE TABLE {name}0 AS SELECT 1 AS n; CREATE TABLE {name}1 AS FROM {name}0;
             DROP TABLE {name}0; ALTER TABLE {name}1 RENAME TO {name}2; CREATE VIEW {name}3 AS FROM {name}2;
             CREATE TABLE contested AS SELECT '{name}' AS who"
        ))
    });
    let outputs = children.map(|child| parts(child.wait_with_output().unwrap()));
    let losers = Vec::from_iter(outputs.iter().filter(|own| own.0 != Some(0)));
    assert_eq!(losers.len(), 2, "{outputs:?}");
    for (_, _, message) in losers {
        assert_has(message, "table 'contested' already exists");
    }
    assert_eq!(
        shell.in_database(TABLES),
        "a2 a3 b2 b3 c2 c3 contested shared"
    );
    assert_eq!(shell.in_database("FROM shared ORDER BY 1"), "a\nb\nc");
    assert_eq!(shell.table_folders().len(), 5);
}

/// Each statement with the tables after it, and the sum of the table or view `t`.
const STEPS: [(&str, &str); 5] = [
    (
        "CREATE TABLE a AS SELECT value AS n FROM range(3000)",
        "a t,",
    ),
    ("CREATE OR REPLACE VIEW t AS FROM a", "a t,4498500"),
    (
        "CREATE OR REPLACE TABLE a AS SELECT n + 1 AS n FROM a",
        "a t,4501500",
    ),
    ("CREATE OR REPLACE VIEW t AS SELECT 7 AS n", "a t,7"),
    ("DROP TABLE a", "t,7"),
];

#[test]
fn a_killed_statement_is_done_or_not_done() {
    let shell = Sandbox::new();
    shell.in_database("CREATE VIEW t AS SELECT NULL::INT AS n");
    let state = || {
        shell.in_database(&format!(
            "SELECT names, (SELECT sum(n) FROM t) FROM ({TABLES})"
        ))
    };
    let (mut before, mut kills) = ("t,", 0);
    for (sql, after) in STEPS {
        // It is killed at its first change of the folder, then at its second, and so on.
        for changes in 1.. {
            let files = || count_files(&shell.path("db"));
            let (mut seen, mut left) = (files(), changes);
            let mut child =
                shell.start_in_database(&format!("SET spatial.target_file_size = '8K'; {sql}"));
            while left > 0 && child.try_wait().unwrap().is_none() {
                std::thread::sleep(Duration::from_micros(200));
                let now = files();
                left -= usize::from(std::mem::replace(&mut seen, now) != now);
            }
            child.kill().unwrap();
            let output = child.wait_with_output().unwrap();
            assert!(output.stderr.is_empty(), "{sql}: {output:?}");
            kills += usize::from(!output.status.success());
            let found = state();
            // The next process has cleared away what was left.
            assert_eq!(
                shell.table_folders().len(),
                usize::from(found.starts_with('a')),
                "{sql}"
            );
            if found == after {
                break;
            }
            assert_eq!((&*found, output.status.success()), (before, false), "{sql}");
        }
        before = after;
    }
    assert!(kills > 0, "nothing was cut short");
}

#[cfg(unix)]
#[test]
fn a_prompt_sees_and_completes_the_tables_of_another_process() {
    let shell = Sandbox::new();
    let mut prompt = crate::prompt::Prompt::with_args(&shell, &["--database", "db"]);
    assert!(!prompt.greeting.contains("will not be kept"));
    shell.in_database("CREATE TABLE boroughs AS SELECT 41 AS outline");
    assert_has(&prompt.ask("SELECT outl\t + 1 AS x FROM boro\t;"), "42");
    shell.in_database("CREATE OR REPLACE TABLE boroughs AS SELECT 'replaced' AS name");
    assert_has(&prompt.ask("FROM boroughs;"), "replaced");
}

#[cfg(unix)]
#[test]
fn a_prompt_without_a_database_says_once_that_tables_are_not_kept() {
    let shell = Sandbox::new();
    let mut prompt = crate::prompt::Prompt::with_args(&shell, &[]);
    assert_has(&prompt.greeting, "Tables will not be kept");
    assert!(!prompt.ask("CREATE TABLE t (a INT);").contains("kept"));
    assert!(
        !shell
            .run(&["-c", "CREATE TABLE t (a INT)"])
            .contains("kept")
    );
}
