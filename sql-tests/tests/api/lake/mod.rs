//! Delta tables, their upkeep, and indexes.

mod appends;
mod calls;
mod change_property;
mod changes;
mod clustering;
mod commits;
mod deleting;
mod faulty_store;
mod followers;
mod foreign;
mod index_changes;
mod index_property;
mod inserts;
mod log;
mod mapping;
mod metrics_property;
mod optimize;
mod plain_geometry;
mod stages;
mod streaming;
mod versions;
mod whole_index;

use std::path::PathBuf;

use datafusion::prelude::SessionContext;
use datafusion_spatial_sql_tests::{assert_has, context, rows, run};
use tempfile::TempDir;

/// A session with a folder of its own, which holds its warehouse.
struct Lake {
    ctx: SessionContext,
    folder: TempDir,
}

impl Lake {
    async fn new() -> Self {
        Self::with(context()).await
    }

    async fn with(ctx: SessionContext) -> Self {
        // Its name must stay text in paths and URLs.
        let folder = TempDir::with_prefix("a 100% lake ").unwrap();
        let lake = Self { ctx, folder };
        lake.run("SET spatial.warehouse = '$/warehouse'").await;
        lake
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Puts the folder in place of `$/`.
    fn sql(&self, text: &str) -> String {
        text.replace("$/", &format!("{}/", self.folder.path().display()))
    }

    async fn run(&self, sql: &str) {
        run(&self.ctx, &self.sql(sql)).await;
    }

    /// The rows, with spaces between values and commas between rows.
    async fn text(&self, sql: &str) -> String {
        let rows = rows(&self.ctx, &self.sql(sql)).await;
        let rows: Vec<_> = rows.iter().map(|row| row.join(" ")).collect();
        rows.join(", ")
    }
}

/// A query for points that are scattered over a square of 100 by 100, whatever their ids.
fn scattered(ids: std::ops::Range<u64>) -> String {
    format!(
        "SELECT id, x, y, ST_Point(x, y, 3857) AS geom FROM (
           SELECT id, id * 6353 % 10007 / 100.07 AS x, id * 7351 % 10037 / 100.37 AS y
           FROM range({}, {}) AS ids(id))",
        ids.start, ids.end
    )
}
