//! A write that fails leaves things as they were.

use std::fs;
use std::time::Duration;

use datafusion_spatial::SessionContextExt;
use datafusion_spatial_sql_tests::{error, run};
use tempfile::TempDir;

use super::{context, files_in, path_in};

/// Divides by zero after many row groups have been sent.
const FAILS_LATE: &str = "(SELECT value % 400 AS part, 1 / (value - 50000) AS n, ST_Point(value, 0) g FROM range(60000))";
const IN_SMALL_PARTS: &str = "SET datafusion.execution.objectstore_writer_buffer_size = 1000";
const IN_ORDER: &str = "SET datafusion.execution.target_partitions = 1";

#[tokio::test]
async fn the_file_that_would_be_replaced_stays() {
    let (ctx, folder) = (context(), TempDir::new().unwrap());
    let path = path_in(&folder, "a.parquet");
    run(&ctx, &format!("COPY (SELECT ST_Point(1, 2) g) TO '{path}'")).await;
    let before = fs::read(&path).unwrap();
    for setting in [IN_ORDER, IN_SMALL_PARTS] {
        run(&ctx, setting).await;
        let copy = format!("COPY {FAILS_LATE} TO '{path}' OPTIONS (max_row_group_size 1000)");
        assert!(error(&ctx, &copy).await.contains("Divide by zero"));
        assert_eq!(files_in(&folder).len(), 1);
        assert_eq!(fs::read(&path).unwrap(), before);
    }
}

#[tokio::test]
async fn a_folder_gets_no_file() {
    let (ctx, folder) = (context(), TempDir::new().unwrap());
    let target = format!("'{}' STORED AS PARQUET", path_in(&folder, ""));
    for setting in [IN_ORDER, IN_SMALL_PARTS] {
        run(&ctx, setting).await;
        // The second makes more files than can wait.
        for layout in ["PARTITIONED BY (part)", "OPTIONS (target_file_size 1)"] {
            let message = error(&ctx, &format!("COPY {FAILS_LATE} TO {target} {layout}")).await;
            assert!(message.contains("Divide by zero"), "{message}");
            assert_eq!(files_in(&folder).len(), 0, "{layout}");
        }
    }
}

#[tokio::test]
async fn one_file_that_cannot_be_stored_takes_the_others_back() {
    let (ctx, folder) = (context(), TempDir::new().unwrap());
    fs::write(path_in(&folder, "part=7"), "not a folder").unwrap();
    let copy = format!(
        "COPY (SELECT value AS part, ST_Point(value, 0) g FROM range(20)) TO '{}'
         STORED AS PARQUET PARTITIONED BY (part)",
        path_in(&folder, "")
    );
    assert!(error(&ctx, &copy).await.contains("part=7"));
    assert_eq!(files_in(&folder).len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cancelled_write_leaves_no_file() {
    let (ctx, folder) = (context(), TempDir::new().unwrap());
    let copy = format!(
        "COPY (SELECT ST_Point(value, 0) g FROM range(100000000000)) TO '{}'
         STORED AS PARQUET OPTIONS (target_file_size 1)",
        path_in(&folder, "")
    );
    let write = tokio::spawn(ctx.spatial_sql(&copy).await.unwrap().collect());
    let until = async |is_empty: bool| {
        while files_in(&folder).is_empty() != is_empty {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    let patience = Duration::from_secs(120);
    tokio::time::timeout(patience, until(false)).await.unwrap();
    write.abort();
    assert!(write.await.unwrap_err().is_cancelled());
    tokio::time::timeout(patience, until(true)).await.unwrap();
}
