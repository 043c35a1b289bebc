//! Locations, copies, and the formats other than Parquet on files that SQL cannot make.

mod arrow;
mod columns;
mod copies;
mod csv;
mod flatgeobuf;
mod geojson;
mod geopackage;
mod locations;
mod round_trip;
mod shapefile;
mod spreadsheets;
mod threads;
mod tiles;
mod xml;

use std::sync::Arc;

use datafusion::execution::SessionStateBuilder;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::prelude::SessionContext;
use datafusion_spatial::SessionStateBuilderExt;
use datafusion_spatial_sql_tests::{config, context, error, query, rows};
use tempfile::TempDir;

/// A session and a folder, for which `$` stands in SQL.
struct Files {
    ctx: SessionContext,
    folder: TempDir,
}

impl Files {
    fn new() -> Self {
        Self {
            ctx: context().enable_url_table(),
            folder: TempDir::new().unwrap(),
        }
    }

    fn with_memory_limit(bytes: usize) -> Self {
        let runtime = RuntimeEnvBuilder::new().with_memory_limit(bytes, 1.0);
        let state = SessionStateBuilder::new()
            .with_config(config().with_target_partitions(1))
            .with_runtime_env(Arc::new(runtime.build().unwrap()))
            .with_default_features()
            .with_spatial();
        Self {
            ctx: SessionContext::new_with_state(state.build()).enable_url_table(),
            ..Self::new()
        }
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.folder.path().join(name)).unwrap()
    }

    fn expand(&self, sql: &str) -> String {
        sql.replace('$', self.folder.path().to_str().unwrap())
    }

    /// The rows of a statement, with `|` between their values.
    async fn rows(&self, sql: &str) -> Vec<String> {
        let rows = rows(&self.ctx, &self.expand(sql)).await;
        rows.iter().map(|row| row.join("|")).collect()
    }

    /// The name and type of each column of a file.
    async fn columns(&self, name: &str) -> String {
        let described = rows(&self.ctx, &self.expand(&format!("DESCRIBE '$/{name}'"))).await;
        let columns: Vec<_> = described.iter().map(|row| row[..2].join(" ")).collect();
        columns.join(", ")
    }

    async fn assert_fails(&self, sql: &str, parts: &[&str]) {
        let message = error(&self.ctx, &self.expand(sql)).await;
        for part in parts {
            assert!(message.contains(part), "{part:?} is not in: {message}");
        }
    }

    /// Reading a file must fail with its name and `cause`.
    async fn assert_unreadable(&self, name: &str, cause: &str) {
        let sql = format!("SELECT * FROM '$/{name}'");
        self.assert_fails(&sql, &[name, cause]).await;
    }

    /// Cuts a part of a table short at many places, and overwrites many of its bytes.
    ///
    /// A cut must give the same rows or an error. No damage may cause a panic.
    async fn damage(&self, part: &str, table: &str) {
        let (whole, sql) = (
            self.read(part),
            self.expand(&format!("SELECT * FROM '$/{table}'")),
        );
        let expected = rows(&self.ctx, &sql).await;
        for place in (1..whole.len()).step_by(whole.len() / 60 + 1) {
            self.write(part, &whole[..place]);
            match query(&self.ctx, &sql).await {
                Ok((_, found)) => assert_eq!(found, expected, "{part} cut at {place}"),
                Err(error) => assert!(error.to_string().contains(table), "{error}"),
            }
            let mut changed = whole.clone();
            changed[place] ^= 0x7f;
            self.write(part, changed);
            if let Err(error) = query(&self.ctx, &sql).await {
                assert!(
                    !error.to_string().contains("panic"),
                    "{part} at {place}: {error}"
                );
            }
        }
        self.write(part, whole);
    }
}
