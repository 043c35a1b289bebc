use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::prompt::{PATIENCE, Prompt, press_ctrl_c};
use crate::{Sandbox, assert_has};

/// Each would take many minutes, without once giving up its thread.
const ENDLESS: [&str; 7] = [
    "SELECT count(DISTINCT c) FROM (SELECT ST_ClusterDBSCAN(ST_MakeLine(ST_Point(0, value), ST_Point(1e6, 1e6 + value)), 0.1, 5) OVER () c FROM range(60000))",
    "SELECT count(DISTINCT c) FROM (SELECT ST_ClusterKMeans(ST_Point(random(), random()), 30000) OVER () c FROM range(60000))",
    "SELECT ST_NPoints(ST_Union(ST_MakeLine(ST_Point(random(), random()), ST_Point(random(), random())))) FROM range(9000)",
    "SELECT sum(ST_FrechetDistance('LINESTRING(0 0,1 1)', ST_MakeLine(ST_Point(value, 0), ST_Point(0, 1)), 0.0001)) FROM range(8000)",
    // This one is worked out while it is planned.
    "SELECT ST_NPoints(ST_Buffer(ST_Node(ST_Segmentize(ST_Boundary(ST_Buffer(ST_Point(0, 0), 1, 200000)), 1e-6)), 1))",
    "SELECT count(*) FROM range(1000000) a JOIN range(1000000) b ON a.value * b.value = -1",
    "SELECT max(a.value + b.value) FROM range(1000000) a, range(1000000) b",
];

/// Long enough for a statement to be well into its work.
const HEAD_START: Duration = Duration::from_millis(500);

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_ends_the_work_and_the_session_lives_on() {
    let sandbox = Sandbox::new();
    let mut prompt = Prompt::new(&sandbox);
    prompt.ask("CREATE TABLE kept STORED AS DELTA LOCATION 'kept/' AS SELECT 41 AS a;");
    let tasks = format!("/proc/{}/task", prompt.child.id());
    let threads = || {
        std::fs::read_dir(&tasks)
            .unwrap()
            .map(|task| task.unwrap().file_name())
    };
    for sql in ENDLESS {
        prompt.enter(&format!("SELECT 6 * 7; {sql}; DROP TABLE kept;"));
        prompt.wait_for("42\r\n");
        sleep(HEAD_START);
        let main = prompt.child.id().to_string();
        let busy: Vec<_> = threads().filter(|thread| *thread != *main).collect();
        press_ctrl_c(&prompt.child);
        assert_has(&prompt.wait_for_prompt(), "Cancelled.");
        let cancelled = Instant::now();
        while threads().any(|thread| busy.contains(&thread)) {
            assert!(cancelled.elapsed() < PATIENCE, "still running: {sql}");
            sleep(Duration::from_millis(10));
        }
    }
    assert_has(&prompt.ask("SELECT a + 2 FROM kept;"), "43");
}

#[test]
fn ctrl_c_ends_a_script_that_a_library_keeps_busy() {
    let sandbox = Sandbox::new();
    let sql = "SELECT 1; SELECT levenshtein(repeat('a', 900000), repeat('b', 900000))";
    let mut command = sandbox.command(&["-q", "-c", sql]);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    output.read_line(&mut String::new()).unwrap();
    sleep(HEAD_START);
    press_ctrl_c(&child);
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn ctrl_c_lets_a_writer_remove_its_files() {
    let sandbox = Sandbox::new();
    let sql = "COPY (SELECT ST_Point(value, 0) AS g FROM range(1000000000000)) TO 'out/t.parquet'
               OPTIONS (max_row_group_size 1000)";
    let mut child = sandbox.command(&["-c", sql]).spawn().unwrap();
    let files = || datafusion_spatial_sql_tests::count_files(sandbox.0.path());
    // The sandbox has one of its own.
    while files() < 2 {
        assert_eq!(child.try_wait().unwrap(), None);
        sleep(Duration::from_millis(10));
    }
    press_ctrl_c(&child);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(files(), 1);
}
