//! Writes to a Delta table that end early: a full disk, Ctrl-C and a kill.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use datafusion_spatial_sql_tests::count_files;

use crate::{Sandbox, assert_has, parts};

const OPEN: &str = "CREATE EXTERNAL TABLE t (id BIGINT, noise DOUBLE) STORED AS DELTA LOCATION 't'";

fn insert(rows: u64) -> String {
    format!("INSERT INTO t SELECT value, random() FROM range({rows})")
}

fn table() -> Sandbox {
    let shell = Sandbox::new();
    shell.csv(&["-c", OPEN, "-c", &insert(3)]);
    shell
}

fn assert_as_before(shell: &Sandbox) {
    assert_eq!(
        count_files(&shell.0.path().join("t")),
        3,
        "two commits and one file"
    );
    assert_has(
        &shell.csv(&["-c", OPEN, "-c", "SELECT count(id) FROM t"]),
        "\n3\n",
    );
}

fn has_half_written_file(folder: &Path) -> bool {
    let mut entries = std::fs::read_dir(folder).unwrap().flatten();
    entries.any(|own| own.file_name().to_string_lossy().ends_with("#1"))
}

/// An INSERT that has begun a file, and is far from its end.
fn writing(shell: &Sandbox) -> Child {
    let mut command = shell.command(&["-q", "-c", OPEN, "-c", &insert(1 << 30)]);
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    while !has_half_written_file(&shell.0.path().join("t")) {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(5));
    }
    child
}

#[test]
fn a_full_disk_is_a_plain_error_that_leaves_nothing() {
    // A file that is written at once, and one that is written in parts.
    for rows in [50_000, 600_000] {
        let shell = table();
        let mut limited = Command::new("sh");
        limited
            .args(["-c", "trap '' XFSZ; ulimit -f 200; exec \"$@\"", "sh"])
            .arg(shell.command(&[]).get_program())
            .args(["-q", "-c", OPEN, "-c", &insert(rows)])
            .current_dir(shell.0.path())
            .env("HOME", shell.0.path());
        let (status, _, errors) = parts(limited.output().unwrap());
        assert_has(&errors, "File too large");
        assert!(status == Some(1) && !errors.contains("panic"), "{errors}");
        assert_as_before(&shell);
    }
}

#[test]
fn ctrl_c_leaves_nothing() {
    let shell = table();
    let mut child = writing(&shell);
    let signal = format!("kill -INT {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &signal])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_as_before(&shell);
}

#[test]
fn vacuum_removes_a_half_written_file_once_its_writer_is_dead() {
    let shell = table();
    let vacuum = || shell.csv(&["-c", OPEN, "-c", "VACUUM t RETAIN 0 HOURS"]);
    let mut child = writing(&shell);
    let while_it_lives = vacuum();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_has(&while_it_lives, "\n0,0\n");
    assert_has(&vacuum(), "\n1,");
    assert_as_before(&shell);
}
