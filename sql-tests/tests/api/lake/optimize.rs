//! OPTIMIZE beside other writers, and within a memory limit.

use std::sync::Arc;

use datafusion::execution::SessionStateBuilder;
use datafusion::execution::memory_pool::{
    GreedyMemoryPool, MemoryPool, MemoryReservation, UnboundedMemoryPool,
};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::prelude::SessionContext;
use datafusion_spatial::SessionStateBuilderExt;
use datafusion_spatial_sql_tests::{config, error};
use serde_json::Value;

use super::{Lake, assert_has, log, scattered};

const CREATE: &str = "CREATE TABLE t STORED AS DELTA LOCATION '$/t' AS";
const CHECKSUM: &str = "SELECT count(*), count(DISTINCT id), sum(id) FROM t";

fn with_pool(pool: Arc<dyn MemoryPool>) -> SessionContext {
    let runtime = RuntimeEnvBuilder::new().with_memory_pool(pool);
    let builder = SessionStateBuilder::new()
        .with_config(config())
        .with_runtime_env(runtime.build_arc().unwrap())
        .with_default_features();
    SessionContext::new_with_state(builder.with_spatial().build())
}

/// Runs something when the next write begins, which is after it has read the table's log.
#[derive(Default)]
struct Interloper {
    pool: UnboundedMemoryPool,
    action: std::sync::Mutex<Option<Box<dyn FnOnce() + Send>>>,
}

impl std::fmt::Debug for Interloper {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

impl std::fmt::Display for Interloper {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

impl MemoryPool for Interloper {
    fn name(&self) -> &str {
        "interloper"
    }

    fn try_grow(
        &self,
        reservation: &MemoryReservation,
        bytes: usize,
    ) -> datafusion::error::Result<()> {
        if reservation.consumer().name() == "DeltaWriter"
            && let Some(action) = self.action.lock().unwrap().take()
        {
            action();
        }
        self.pool.try_grow(reservation, bytes)
    }

    fn grow(&self, reservation: &MemoryReservation, bytes: usize) {
        self.pool.grow(reservation, bytes);
    }

    fn shrink(&self, reservation: &MemoryReservation, bytes: usize) {
        self.pool.shrink(reservation, bytes);
    }

    fn reserved(&self) -> usize {
        self.pool.reserved()
    }
}

/// A table of the ids 0 to 99 in two files. During the next write, another session runs `sql`.
async fn interrupted_by(sql: &str) -> Lake {
    let pool = Arc::new(Interloper::default());
    let lake = Lake::with(with_pool(pool.clone())).await;
    lake.run(&format!("{CREATE} {}", scattered(0..50))).await;
    lake.run(&format!("INSERT INTO t {}", scattered(50..100)))
        .await;
    let script = [
        "SET spatial.warehouse = '$/warehouse'",
        "CREATE EXTERNAL TABLE t STORED AS DELTA LOCATION '$/t'",
        sql,
    ]
    .map(|sql| lake.sql(sql));
    let other = move || {
        let ctx = datafusion_spatial_sql_tests::context();
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            for sql in script {
                datafusion_spatial_sql_tests::run(&ctx, &sql).await;
            }
        });
    };
    *pool.action.lock().unwrap() = Some(Box::new(|| std::thread::spawn(other).join().unwrap()));
    lake
}

fn parquet_files(lake: &Lake, folder: &str) -> usize {
    let entries = std::fs::read_dir(lake.path(folder)).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.extension().is_some_and(|own| own == "parquet"))
        .count()
}

#[tokio::test]
async fn an_append_during_optimize_is_kept() {
    let lake = interrupted_by(&format!("INSERT INTO t {}", scattered(100..101))).await;
    lake.run("OPTIMIZE t").await;
    assert_eq!(lake.text(CHECKSUM).await, "101 101 5050");
    let rows = |file: &Value| log::statistics(file)["numRecords"].as_i64().unwrap();
    let files = log::live_files(&lake.path("t"));
    assert_eq!(files.iter().map(rows).collect::<Vec<_>>(), [100, 1]);
}

#[tokio::test]
async fn an_optimize_during_an_append_is_kept() {
    let lake = interrupted_by("OPTIMIZE t").await;
    lake.run(&format!("INSERT INTO t {}", scattered(100..101)))
        .await;
    assert_eq!(lake.text(CHECKSUM).await, "101 101 5050");
}

#[tokio::test]
async fn a_write_that_would_double_lose_or_revive_rows_gives_way() {
    let overwrite = "INSERT OVERWRITE t SELECT * FROM t WHERE id < 3";
    let append = format!("INSERT INTO t {}", scattered(100..101));
    for (first, second, left) in [
        ("OPTIMIZE t", "OPTIMIZE t", "100 100 4950"),
        (overwrite, "OPTIMIZE t", "3 3 3"),
        (&append, overwrite, "101 101 5050"),
    ] {
        let lake = interrupted_by(first).await;
        assert_has(&error(&lake.ctx, second).await, "another writer");
        assert_eq!(lake.text(CHECKSUM).await, left, "{first}; {second}");
        assert_eq!(parquet_files(&lake, "t"), 3, "{first}; {second}");
    }
}

#[tokio::test]
async fn of_two_indexes_of_one_name_the_first_stays() {
    let lake = interrupted_by("CREATE INDEX i ON t (id)").await;
    assert_has(
        &error(&lake.ctx, "CREATE INDEX i ON t (geom)").await,
        "already exists",
    );
    assert_has(&lake.text("SHOW INDEXES").await, "i t id");
    assert_eq!(parquet_files(&lake, "warehouse/indexes/i"), 1);
}

#[tokio::test]
async fn vacuum_spares_the_files_of_a_running_write() {
    let lake = Lake::new().await;
    lake.run(&format!("{CREATE} {}", scattered(0..50))).await;
    for name in ["recent", "old"] {
        std::fs::write(lake.path(&format!("t/{name}.parquet")), "1234").unwrap();
    }
    let old = std::fs::File::open(lake.path("t/old.parquet")).unwrap();
    old.set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(lake.text("VACUUM t RETAIN 0 HOURS").await, "1 4");
    assert!(lake.path("t/recent.parquet").exists());
    assert_eq!(lake.text(CHECKSUM).await, "50 50 1225");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_table_larger_than_the_pool_is_sorted() {
    let pool = Arc::new(GreedyMemoryPool::new(3 << 20));
    let lake = Lake::with(with_pool(pool.clone())).await;
    let wide = format!(
        "SELECT *, repeat('-', 200) AS note FROM ({})",
        scattered(0..25_000)
    );
    // The pool has no room to merge a batch from each of four threads.
    lake.run("SET datafusion.execution.target_partitions = 1")
        .await;
    lake.run(&format!("{CREATE} {wide}")).await;
    lake.run("SET datafusion.execution.target_partitions = 4")
        .await;
    lake.run("SET spatial.target_file_size = '100K'").await;
    for key in ["geom", "y, id", "ST_Point(x, y)"] {
        let report = lake.text(&format!("OPTIMIZE t CLUSTER BY ({key})")).await;
        let after = report.split("after").nth(1).unwrap();
        assert_has(after, "fine");
        assert_eq!(
            lake.text("SELECT count(*), sum(id) FROM t").await,
            "25000 312487500"
        );
        assert_eq!(pool.reserved(), 0);
    }
}
