use crate::{Sandbox, assert_has};

#[test]
fn the_memory_limit_holds() {
    let shell = Sandbox::new();
    let sql = "SELECT cardinality(array_agg(value)) AS n FROM range(300000)";
    assert_eq!(shell.csv(&["-m", "1GB", "-c", sql]), "n\n300000\n");
    for pool in ["greedy", "fair"] {
        let (_, error) = shell.fail(&["-m", "100k", "--mem-pool-type", pool, "-c", sql]);
        assert_has(&error, "Resources exhausted");
        assert_has(&error, pool);
    }
    assert_has(&shell.fail(&["-m", "12x"]).1, "such as 512m");
    assert_has(&shell.fail(&["-m", "99999999999t"]).1, "too large");
}

#[test]
fn flags_reach_the_settings() {
    let out = Sandbox::new().csv(&["-b", "77", "-d", "3g", "-c", "SHOW ALL"]);
    assert_has(&out, "datafusion.execution.batch_size,77\n");
    assert_has(&out, "datafusion.runtime.max_temp_directory_size,3G\n");
    assert_has(&out, "datafusion.explain.format,tree\n");
}

#[test]
fn the_data_path_moves_data_but_not_scripts() {
    let shell = Sandbox::new()
        .with("data/t.csv", "a\n1\n")
        .with("a.sql", "SELECT * FROM 't.csv'");
    assert_eq!(shell.csv(&["-p", "data", "-f", "a.sql"]), "a\n1\n");
    assert_has(&shell.fail(&["-p", "nowhere"]).1, "nowhere");
}

#[test]
fn the_default_rc_file_is_skipped_for_scripts() {
    let shell = Sandbox::new()
        .with(".datafusionrc", "SELECT 1 AS home")
        .with("other", "SELECT 2 AS other");
    assert_eq!(shell.csv(&[]), "home\n1\n");
    assert_eq!(shell.csv(&["-r", "other"]), "other\n2\n");
    assert_eq!(shell.csv(&["-c", "SELECT 3 AS a"]), "a\n3\n");
}

const ENDLESS_JOIN: &str = "SELECT count(*) FROM range(1000000000000) a JOIN range(1000000000000) b
    ON ST_DWithin(ST_Point(a.value, 0), ST_Point(b.value, 1), 1)";

#[test]
fn a_disk_limit_of_zero_keeps_a_join_from_spilling() {
    let (_, error) = Sandbox::new().fail(&["-m", "2m", "-d", "0", "-c", ENDLESS_JOIN]);
    assert_has(&error, "Resources exhausted");
}

#[cfg(unix)]
#[test]
fn ctrl_c_removes_the_spill_files_of_a_script() {
    let (shell, spill) = (Sandbox::new(), tempfile::tempdir().unwrap());
    let mut command = shell.command(&["-m", "2m", "-d", "1g", "-c", ENDLESS_JOIN]);
    let mut child = command.env("TMPDIR", spill.path()).spawn().unwrap();
    let folders = || {
        spill
            .path()
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path())
    };
    let has_files =
        |folder: std::path::PathBuf| folder.read_dir().is_ok_and(|files| files.count() > 0);
    while !folders().any(has_files) {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    let kill = format!("kill -INT {}", child.id());
    std::process::Command::new("sh")
        .args(["-c", &kill])
        .status()
        .unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(folders().count(), 0);
}
