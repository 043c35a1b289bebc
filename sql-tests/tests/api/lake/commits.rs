//! Commits whose answer is lost or misleading.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::object_store::{ObjectStore, ObjectStoreExt};
use datafusion_spatial_sql_tests::query;
use futures::TryStreamExt;

use super::faulty_store::{Fate, FaultyStore, Reply};
use super::{Lake, assert_has};

const CREATE: &str = "CREATE TABLE t STORED AS DELTA LOCATION 'faulty://store/t' AS SELECT 1 AS id";
const INSERT: &str = "INSERT INTO t VALUES (2)";
const IDS: &str = "SELECT id FROM t ORDER BY id";
const STREAM: &str = "CREATE OR REFRESH STREAMING TABLE s AS
    SELECT * FROM STREAM read_files('faulty://store/in/', format => 'csv')";

pub(super) async fn faulty_lake() -> (Lake, Arc<FaultyStore>) {
    let (lake, store) = (Lake::new().await, Arc::new(FaultyStore::default()));
    let url = ObjectStoreUrl::parse("faulty://store").unwrap();
    lake.ctx.register_object_store(url.as_ref(), store.clone());
    lake.run("SET spatial.warehouse = 'faulty://store/warehouse'")
        .await;
    (lake, store)
}

impl FaultyStore {
    fn inject(&self, fate: Fate, reply: Reply, times: usize) {
        let mut faults = self.faults.lock().unwrap();
        assert!(faults.is_empty(), "the last statement made no commit");
        faults.extend(std::iter::repeat_n((fate, reply), times));
    }

    async fn write(&self, path: &str, text: &'static str) {
        self.inner.put(&path.into(), text.into()).await.unwrap();
    }

    async fn data_files(&self) -> usize {
        // What is deleted on a drop is deleted by a task.
        tokio::task::yield_now().await;
        let files: Vec<_> = self.inner.list(None).try_collect().await.unwrap();
        let is_data = |path: &str| path.ends_with(".snappy.parquet");
        files
            .iter()
            .filter(|own| is_data(own.location.as_ref()))
            .count()
    }
}

#[tokio::test]
async fn each_statement_happens_once_whatever_the_store_replies() {
    for (fate, reply) in [
        (Fate::Lands, Reply::AlreadyExists),
        (Fate::Lands, Reply::Precondition),
        (Fate::Lands, Reply::Timeout),
        (Fate::IsDelayed, Reply::Timeout),
        (Fate::IsDelayed, Reply::AlreadyExists),
    ] {
        let (lake, store) = faulty_lake().await;
        let run = async |statement: &str| {
            store.inject(fate, reply, 1);
            lake.run(statement).await;
        };
        for (statement, ids) in [
            (CREATE, "1"),
            (INSERT, "1, 2"),
            ("OPTIMIZE t", "1, 2"),
            ("CREATE INDEX i ON t (id)", "1, 2"),
            ("INSERT OVERWRITE t VALUES (3)", "3"),
            ("REFRESH INDEX i", "3"),
            ("DROP INDEX i", "3"),
        ] {
            run(statement).await;
            assert_eq!(
                lake.text(IDS).await,
                ids,
                "{statement}: {fate:?}, {reply:?}"
            );
        }
        for text in ["id\n1\n", "id\n1\n2\n"] {
            store.write("in/a.csv", text).await;
            run(STREAM).await;
        }
        run("CREATE MATERIALIZED VIEW v AS SELECT count(*), sum(id) FROM s").await;
        assert_eq!(lake.text("SELECT * FROM v").await, "2 3");
        assert_eq!(store.data_files().await, 9, "none was deleted");
    }
}

#[tokio::test]
async fn a_lost_race_is_run_again_however_it_is_reported() {
    for reply in [Reply::AlreadyExists, Reply::Precondition, Reply::Timeout] {
        let (lake, store) = faulty_lake().await;
        lake.run(CREATE).await;
        store.inject(Fate::IsBeaten, reply, 2);
        lake.run(INSERT).await;
        assert_eq!(lake.text(IDS).await, "1, 2");
    }
}

#[tokio::test]
async fn a_commit_that_may_have_landed_keeps_its_files() {
    for fate in [Fate::LandsUnseen, Fate::IsDelayed] {
        let (lake, store) = faulty_lake().await;
        lake.run(CREATE).await;
        store.inject(fate, Reply::Timeout, 3);
        assert_has(&lake.error(INSERT).await, "cannot tell whether version 1");
        assert_eq!(store.data_files().await, 2);
        store.is_unreadable.store(false, Ordering::SeqCst);
        let late = store.late.lock().unwrap().take();
        if let Some((path, bytes)) = late {
            assert_eq!(lake.text(IDS).await, "1");
            store.inner.put(&path, bytes).await.unwrap();
        }
        assert_eq!(lake.text(IDS).await, "1, 2");
    }
}

#[tokio::test]
async fn a_commit_that_is_refused_deletes_its_files() {
    let (lake, store) = faulty_lake().await;
    lake.run(CREATE).await;
    store.inject(Fate::IsDelayed, Reply::Denied, 1);
    assert_has(&lake.error(INSERT).await, "injected");
    assert_eq!(store.data_files().await, 1);
}

#[tokio::test]
async fn a_statement_that_is_cancelled_in_its_commit_keeps_its_files() {
    let (lake, store) = faulty_lake().await;
    lake.run(CREATE).await;
    for statement in [INSERT, "OPTIMIZE t"] {
        store.inject(Fate::Lands, Reply::Never, 1);
        tokio::select! {
            _ = query(&lake.ctx, statement) => panic!("{statement} got an answer"),
            () = store.hangs.notified() => {}
        }
        assert_eq!(lake.text(IDS).await, "1, 2");
    }
    assert_eq!(store.data_files().await, 3);
}

#[tokio::test]
async fn a_stream_opens_only_the_files_that_have_changed() {
    let (lake, store) = faulty_lake().await;
    let reads = || store.inbox_reads.swap(0, Ordering::SeqCst);
    store.write("in/a.csv", "id\n1\n").await;
    store.write("in/waits.csv", "id\n2").await;
    for _ in ["new", "touched"] {
        lake.run(STREAM).await;
        assert!(reads() > 0);
        lake.run(STREAM).await;
        assert_eq!(reads(), 0);
        store.write("in/a.csv", "id\n1\n").await;
    }
}
