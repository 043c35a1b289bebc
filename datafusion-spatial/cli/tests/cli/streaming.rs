//! Streaming across processes, some of which are killed; `--watch`; `--set`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::{Sandbox, assert_has};

const REFRESH: &str = "CREATE OR REFRESH STREAMING TABLE pings AS
    SELECT id, ST_Point(id, id) AS point
    FROM STREAM read_files('in', format => 'json', schema => 'id BIGINT');";

/// Kills the process if a test ends first.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

/// Puts a file of two pings in place at a stroke.
fn arrive(shell: &Sandbox, number: u64) {
    let (folder, ids) = (shell.0.path().join("in"), [2 * number, 2 * number + 1]);
    std::fs::create_dir_all(&folder).unwrap();
    let lines = ids.map(|id| format!("{{\"id\": {id}}}\n")).concat();
    std::fs::write(folder.join("next.tmp"), lines).unwrap();
    std::fs::rename(
        folder.join("next.tmp"),
        folder.join(format!("{number}.json")),
    )
    .unwrap();
}

#[test]
fn killed_and_competing_refreshes_take_each_ping_once() {
    let (shell, mut rng, mut files) = (Sandbox::new(), fastrand::Rng::with_seed(7), 1);
    arrive(&shell, 0);
    let started = Instant::now();
    shell.csv(&["-c", REFRESH]);
    let mut pace = started.elapsed();
    let upkeep = format!("{REFRESH} OPTIMIZE pings; VACUUM pings RETAIN 0 HOURS");
    let start = |sql: &str| {
        let mut command = shell.command(&["-q", "--watch", "1ms", "-c", sql]);
        Running(
            command
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    };
    let log = shell
        .0
        .path()
        .join("spatial-warehouse/tables/pings/_delta_log");
    let version = || {
        let names = std::fs::read_dir(&log)
            .unwrap()
            .map(|own| own.unwrap().file_name());
        let number = |name: &str| name.strip_suffix(".json")?.parse::<u32>().ok();
        names
            .filter_map(|name| number(name.to_str()?))
            .max()
            .unwrap()
    };
    let mut rounds = 0;
    while rounds < 12 || version() < 30 {
        let before = version();
        let _both = [
            start(REFRESH),
            start(if rounds % 3 == 2 { &upkeep } else { REFRESH }),
        ];
        for _ in 0..rng.u32(2..8) {
            std::thread::sleep(pace.mul_f64(rng.f64()));
            arrive(&shell, files);
            files += 1;
        }
        rounds += 1;
        // On a busy machine, every process may die before its first commit.
        if version() == before {
            pace = pace.mul_f64(1.3);
            assert!(pace.as_secs() < 20, "the refreshes commit nothing");
        }
    }
    let totals = format!("{upkeep}; SELECT count(*), count(DISTINCT id), max(id) + 1 FROM pings");
    let pings = 2 * files;
    assert_has(
        &shell.csv(&["-c", &totals]),
        &format!("\n{pings},{pings},{pings}\n"),
    );
}

#[test]
fn watch_reports_each_round_and_outlives_a_bad_file() {
    let shell = Sandbox::new().with("in/0.json", "{\"id\": 0}\n{\"id\": oops}\n");
    let script = format!("CREATE TABLE each_round (n INT); {REFRESH}");
    let mut command = shell.command(&["--format", "csv", "--watch", "20ms", "-c", &script]);
    let (output, writer) = std::io::pipe().unwrap();
    let _watching = Running(
        command
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .spawn()
            .unwrap(),
    );
    drop(command);
    let mut lines = BufReader::new(output).lines().map(Result::unwrap);
    let deadline = Instant::now() + Duration::from_secs(120);
    let mut wait_for = |part: &str| {
        let mut in_time = lines.by_ref().take_while(|_| Instant::now() < deadline);
        assert!(
            in_time.any(|line| line.contains(part)),
            "no line has {part:?}"
        );
    };
    wait_for("0.json' is malformed: line 2");
    wait_for("Round 2");
    arrive(&shell, 0);
    wait_for("pings,created,1,2");
    arrive(&shell, 1);
    wait_for("pings,appended,1,2");
    wait_for("pings,unchanged,0,0");
}

#[test]
fn a_value_stays_text_within_quotes() {
    let value = r#"it's \'; DROP TABLE "t"; -- ${n}"#;
    let sql = r#"SELECT '${v}' AS a, E'${v}' AS b, 1-${n} AS "${v}", '$${v}' AS c /* ${unset} */"#;
    let set = format!("v={value}");
    let output = Sandbox::new().run(&[
        "-q", "--format", "json", "--set", &set, "--set", "n=-2", "-c", sql,
    ]);
    let expected = serde_json::json!([{"a": value, "b": value, value: 3, "c": "${v}"}]);
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&output).unwrap(),
        expected
    );
}

#[test]
fn a_name_without_a_value_is_an_error() {
    let shell = Sandbox::new();
    assert_has(&shell.fail(&["-c", "SELECT ${n}"]).1, "--set n=");
    assert_has(
        &shell.fail(&["--set", "a=1", "-c", "SELECT '${n}'"]).1,
        "--set n=",
    );
    assert_eq!(shell.csv(&["-c", "SELECT '${n}' AS a"]), "a\n${n}\n");
}

#[test]
fn the_couriers_example_keeps_its_fences_and_its_map() {
    let shell = Sandbox::new();
    let file = |name| {
        format!(
            "{}/../../examples/couriers/{name}.sql",
            env!("CARGO_MANIFEST_DIR")
        )
    };
    let check = "SELECT count(*) AS n FROM pings;
        SELECT count(*) AS n, bool_and(status = 'on the way' OR metres_to_go <= 1000) AS are_near,
               count(*) FILTER (WHERE status = 'within 100 m') BETWEEN 1 AND 20 AS some_arrived
        FROM positions;
        SELECT count(*) AS n, bool_and(ST_Area(fence) / (pi() * metres * metres) BETWEEN 0.98 AND 1.01) AS in_metres
        FROM geofences";
    let round = || {
        let (simulate, pipeline) = (file("simulate"), file("pipeline"));
        shell.csv(&[
            "--set",
            "data=it's",
            "--set",
            "seed=1",
            "-f",
            &simulate,
            &pipeline,
            "-c",
            check,
        ])
    };
    round();
    let output = round();
    for part in [
        "pings,appended,",
        "n\n100\n",
        "50,true,true",
        "100,true",
        "courier_id,status,minutes_since_ping\ncourier-0",
    ] {
        assert_has(&output, part);
    }
    let map = std::fs::read_to_string(shell.0.path().join("it's/map.html")).unwrap();
    assert_eq!(map.matches("courier_id: courier-07").count(), 3);
}
