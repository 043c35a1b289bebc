//! A stream of a table across processes, some of which are killed.

use std::process::Stdio;
use std::time::Instant;

use crate::{Sandbox, assert_has};

const OPEN: &str = "CREATE EXTERNAL TABLE raw (id BIGINT) STORED AS DELTA LOCATION 'raw';";

const REFRESH: &str = "CREATE OR REFRESH STREAMING TABLE clean AS SELECT id FROM STREAM(raw);
    CREATE OR REFRESH STREAMING TABLE twice AS SELECT 2 * id AS id FROM STREAM clean;";

const ROUNDS: u64 = 10;

#[test]
fn killed_and_competing_refreshes_pass_each_row_on_once() {
    let (shell, mut rng) = (Sandbox::new(), fastrand::Rng::with_seed(3));
    let started = Instant::now();
    shell.csv(&["-c", OPEN, "-c", REFRESH]);
    let pace = started.elapsed();
    for round in 0..ROUNDS {
        let mut sql = format!(
            "INSERT INTO raw VALUES ({}), ({} + 1);",
            2 * round,
            2 * round
        );
        if round % 3 == 2 {
            sql += "OPTIMIZE raw; OPTIMIZE clean";
        }
        shell.csv(&["-c", OPEN, "-c", &sql]);
        let [mut first, mut second] = [(); 2].map(|()| {
            let mut command = shell.command(&["-q", "-c", OPEN, "-c", REFRESH]);
            command.stdout(Stdio::null()).spawn().unwrap()
        });
        std::thread::sleep(pace.mul_f64(2.0 * rng.f64()));
        first.kill().unwrap();
        first.wait().unwrap();
        if round % 2 == 0 {
            assert!(second.wait().unwrap().success());
        } else {
            second.kill().unwrap();
            second.wait().unwrap();
        }
    }
    let totals = "SELECT count(*), count(DISTINCT id), max(id) FROM twice";
    let output = shell.csv(&["-c", OPEN, "-c", REFRESH, "-c", totals]);
    let rows = 2 * ROUNDS;
    assert_has(&output, &format!("\n{rows},{rows},{}\n", 2 * (rows - 1)));
}
