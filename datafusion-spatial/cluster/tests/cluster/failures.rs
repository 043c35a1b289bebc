//! Processes that die, or were never there.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use datafusion_spatial_sql_tests::{error, query, run, sorted_rows};

use crate::{Cluster, PATIENCE, assert_has, count_files, free_port, session, wait_until};

const ENDLESS: &str = "SELECT id FROM p, range(1000000000000) WHERE (id + value) % 9 = 10";

#[tokio::test(flavor = "multi_thread")]
async fn a_join_loses_no_row_with_an_executor() {
    let points =
        "SELECT id, ST_Point(id * 6353 % 10007, id * 7351 % 10037) AS g FROM range(9000) AS t(id)";
    let sql = "SELECT a.id % 10, count(*), count(b.id), sum(b.id) FROM p a
               LEFT JOIN p b ON ST_DWithin(a.g, b.g, 60) AND a.id <> b.id GROUP BY 1";
    let mut answered = 0;
    // The executor dies during a survey, during the shuffle, and during the join.
    for share in [0.1, 0.6, 0.85] {
        let mut cluster = Cluster::with_timeout(6);
        let (pair, folder) = (cluster.pair(), cluster.work_folder(1));
        pair.store(&pair.local, "p", points, "id").await;
        run(&pair.remote, "SET spatial.join_mode = 'partitioned'").await;
        pair.assert_same(sql).await;
        let files = count_files(&folder);

        let remote = pair.remote.clone();
        let running = tokio::spawn(async move { query(&remote, sql).await });
        let is_due =
            || running.is_finished() || count_files(&folder) as f64 > files as f64 * (1.0 + share);
        tokio::task::block_in_place(|| wait_until("the executor to work", is_due));
        cluster.processes[2].kill().unwrap();
        match tokio::time::timeout(PATIENCE, running)
            .await
            .unwrap()
            .unwrap()
        {
            Ok((_, mut rows)) => {
                rows.sort();
                assert_eq!(rows, sorted_rows(&pair.local, sql).await);
                answered += 1;
            }
            Err(error) => assert_has(&error.to_string().to_lowercase(), "executor"),
        }
    }
    assert!(answered > 0, "no join was finished by the other executor");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cancelled_query_frees_its_executors() {
    let cluster = Cluster::start();
    let pair = cluster.pair();
    pair.store(&pair.local, "p", "SELECT id FROM range(3) AS t(id)", "id")
        .await;
    let written = || [0, 1].map(|own| count_files(&cluster.work_folder(own)));
    // Four of these would take every core for good.
    for _ in 0..4 {
        let (remote, before) = (pair.remote.clone(), written());
        let running = tokio::spawn(async move { query(&remote, ENDLESS).await });
        tokio::task::block_in_place(|| wait_until("a task to begin", || written() != before));
        tokio::time::sleep(Duration::from_millis(200)).await;
        assert!(!running.is_finished());
        running.abort();
    }
    let answer = tokio::time::timeout(PATIENCE / 3, pair.assert_same("SELECT sum(id) FROM p"));
    assert_eq!(answer.await.unwrap(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_job_begins_anew_when_rows_are_lost_with_an_executor() {
    let mut cluster = Cluster::with_timeout(6);
    let pair = cluster.pair();
    pair.store(&pair.local, "p", "SELECT id FROM range(3) AS t(id)", "id")
        .await;
    let endless = ENDLESS.replace("FROM p,", "FROM (SELECT id FROM p WHERE random() < 2),");
    let remote = pair.remote.clone();
    let running = tokio::spawn(async move { query(&remote, &endless).await });
    // The join is the second stage, and reads the drawn rows of the first.
    let folders = [0, 1].map(|executor| cluster.work_folder(executor));
    let jobs_at = |executor: usize, stage: &str| {
        let inner = |folder: PathBuf| std::fs::read_dir(folder).into_iter().flatten().flatten();
        let jobs = inner(folders[executor].clone()).flat_map(|own| inner(own.path()));
        let jobs = jobs.filter(|job| job.path().join(stage).exists());
        HashSet::<_>::from_iter(jobs.map(|job| job.file_name()))
    };
    let joining = || &jobs_at(0, "2") | &jobs_at(1, "2");
    tokio::task::block_in_place(|| wait_until("the join", || !joining().is_empty()));
    let (first, holder) = (joining(), usize::from(!jobs_at(1, "1").is_empty()));
    cluster.processes[1 + holder].kill().unwrap();
    let has_new_job = || !jobs_at(1 - holder, "1").is_subset(&first);
    tokio::task::block_in_place(|| wait_until("another job", has_new_job));
    assert!(!running.is_finished());
}

#[tokio::test]
async fn a_missing_scheduler_is_named() {
    let (port, folder) = (free_port(), tempfile::tempdir().unwrap());
    let (ctx, path) = (
        session(port, &folder.path().join("none")),
        folder.path().join("a.csv"),
    );
    std::fs::write(&path, "n\n1\n").unwrap();
    run(
        &ctx,
        &format!(
            "CREATE EXTERNAL TABLE t STORED AS CSV LOCATION '{}'",
            path.display()
        ),
    )
    .await;
    let expected = format!("no answer from the scheduler at df://127.0.0.1:{port}");
    assert_has(&error(&ctx, "SELECT * FROM t").await, &expected);
}
