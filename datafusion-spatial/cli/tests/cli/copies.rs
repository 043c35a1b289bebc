//! What a COPY leaves when its process is killed, and names that are also folders.

use std::time::Duration;

use datafusion_spatial_sql_tests::{assert_has, count_files};

use crate::Sandbox;

#[test]
fn a_killed_copy_shows_no_file_and_the_next_one_clears_up() {
    for (target, old) in [
        ("'out/a.csv'", "out/a.csv"),
        ("'out/' STORED AS CSV", "out/old.csv"),
    ] {
        let sandbox = Sandbox::new().with(old, "value\n-1\n");
        let copy = |rows: u64| {
            format!("COPY (SELECT * FROM range({rows})) TO {target} OPTIONS (mode 'overwrite')")
        };
        let small_parts = "SET datafusion.execution.objectstore_writer_buffer_size = 1000";
        let mut command = sandbox.command(&["-q", "-c", small_parts, &copy(1 << 50)]);
        let (mut shell, folder) = (command.spawn().unwrap(), sandbox.0.path().join("out"));
        // The old file, a lock, and some bytes.
        while count_files(&folder) < 3 {
            assert!(shell.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(10));
        }
        shell.kill().unwrap();
        shell.wait().unwrap();
        assert_eq!(sandbox.csv(&["-c", "SELECT * FROM 'out/'"]), "value\n-1\n");

        sandbox.csv(&["-c", &copy(1)]);
        assert_eq!(sandbox.csv(&["-c", "SELECT * FROM 'out/'"]), "value\n0\n");
        assert_eq!(count_files(&folder), 1);
    }
}

#[cfg(unix)]
#[test]
fn a_full_disk_is_named_and_keeps_the_old_file() {
    for name in ["a.csv", "a.parquet", "a.arrow"] {
        let sandbox = Sandbox::new().with(name, "as before");
        let copy = format!("COPY (SELECT random() FROM range(50000)) TO '{name}'");
        let output = std::process::Command::new("sh")
            .args(["-c", "trap '' XFSZ; ulimit -f 100; exec \"$0\" -c \"$1\""])
            .args([env!("CARGO_BIN_EXE_datafusion-spatial-cli"), &copy])
            .current_dir(sandbox.0.path())
            .output();
        let (status, _, errors) = crate::parts(output.unwrap());
        assert_eq!(status, Some(1));
        assert_has(&errors, "cannot write");
        assert_has(&errors, "too large");
        assert_eq!(
            std::fs::read(sandbox.0.path().join(name)).unwrap(),
            b"as before"
        );
        assert_eq!(count_files(sandbox.0.path()), 2);
    }
}

#[test]
fn a_table_may_have_the_name_of_a_folder() {
    let sandbox = Sandbox::new().with("trips/a.csv", "a\n1\n");
    let statements = [
        "CREATE TABLE trips AS SELECT a + 1 AS a FROM 'trips'",
        "SELECT * FROM trips",
    ];
    assert_eq!(sandbox.csv(&[&["-c"], &statements[..]].concat()), "a\n2\n");
}
