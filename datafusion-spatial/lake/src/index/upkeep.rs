//! DROP INDEX, RESTORE INDEX, VACUUM INDEX and SHOW INDEXES.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use datafusion::catalog::Session;
use datafusion::common::{Result, plan_err};
use deltalake_core::protocol::DeltaOperation;

use super::catalog::{Index, IndexCatalog};
use super::readers::{clear_unread, finish_removal};
use super::record::{Identity, Record};
use crate::delta::{NewFiles, Snapshot};
use crate::upkeep::vacuum::report;

/// Whether there is an index of that name that is not dropped.
pub async fn exists(state: &dyn Session, name: &str) -> Result<bool> {
    let index = IndexCatalog::of(state)?.find(name).await?;
    Ok(index.is_some_and(|index| !index.record.dropped))
}

pub async fn drop(state: &dyn Session, name: &str) -> Result<()> {
    set_dropped(state, name, true).await
}

pub async fn restore(state: &dyn Session, name: &str) -> Result<()> {
    set_dropped(state, name, false).await
}

async fn set_dropped(state: &dyn Session, name: &str, dropped: bool) -> Result<()> {
    let index = IndexCatalog::of(state)?.get(name).await?;
    match (index.record.dropped, dropped) {
        (true, true) => return plan_err!("index '{name}' is dropped already"),
        (false, false) => return plan_err!("index '{name}' is not dropped"),
        _ => {}
    }
    let record = Record {
        dropped,
        ..index.record.clone()
    };
    let operation = DeltaOperation::SetTableProperties {
        properties: [("dropped".to_owned(), dropped.to_string())].into(),
    };
    let prepare = |latest: Option<&Snapshot>| Ok(vec![index.restated(&record, latest)?]);
    let read = &index.snapshot;
    read.log
        .commit(Some(read), operation, NewFiles::none(&read.log), prepare)
        .await
}

/// Removes a dropped index, or the files that a live one has replaced. Those that a running query
/// may read are left for the next time.
pub async fn vacuum(state: &dyn Session, name: &str) -> Result<RecordBatch> {
    let warehouse = IndexCatalog::of(state)?;
    if let Some(deleted) = finish_removal(&warehouse.folder, name, None).await? {
        return report(&deleted);
    }
    let index = warehouse.get(name).await?;
    if !index.record.dropped {
        return report(&clear_unread(&index.snapshot).await?);
    }
    warehouse.folder.begin_removal(name).await?;
    let dropped_at = (index.snapshot.commit_file.as_ref()).map(|own| own.last_modified);
    let deleted = finish_removal(&warehouse.folder, name, dropped_at).await?;
    report(&deleted.unwrap_or_default())
}

pub(crate) struct Row {
    name: String,
    /// `None` if it cannot be read.
    index: Option<Arc<Index>>,
    /// `None` if its table cannot be.
    stale_share: Option<f64>,
}

impl Row {
    fn state(&self) -> &'static str {
        match &self.index {
            None => "unreadable",
            Some(index) if index.record.dropped => "dropped",
            Some(_) if self.stale_share == Some(0.0) => "fresh",
            Some(_) => "stale",
        }
    }
}

pub async fn show(state: &dyn Session) -> Result<RecordBatch> {
    let warehouse = IndexCatalog::of(state)?;
    let mut rows = Vec::new();
    for name in warehouse.folder.names().await? {
        let Some(index) = warehouse.find(&name).await.transpose().map(Result::ok) else {
            continue;
        };
        let stale_share = match &index {
            Some(index) => stale_share(state, index).await.ok(),
            None => None,
        };
        rows.push(Row {
            name,
            index,
            stale_share,
        });
    }
    listing(&rows)
}

pub(crate) fn listing(rows: &[Row]) -> Result<RecordBatch> {
    let indexes = || rows.iter().map(|row| row.index.as_deref());
    let texts = |of: fn(&Record) -> String| -> ArrayRef {
        Arc::new(StringArray::from_iter(
            indexes().map(|own| Some(of(&own?.record))),
        ))
    };
    let names = StringArray::from_iter_values(rows.iter().map(|row| &row.name));
    let states = StringArray::from_iter_values(rows.iter().map(Row::state));
    let sizes = Int64Array::from_iter(indexes().map(|own| Some(own?.bytes() as i64)));
    let shares = Float64Array::from_iter(rows.iter().map(|row| row.stale_share));
    let columns: [(_, ArrayRef); _] = [
        ("name", Arc::new(names)),
        ("table", texts(|record| record.table.clone())),
        ("columns", texts(|record| record.key.to_string())),
        ("included", texts(|record| record.included.join(", "))),
        ("state", Arc::new(states)),
        ("size_bytes", Arc::new(sizes)),
        ("stale_share", Arc::new(shares)),
    ];
    let columns = columns.map(|(name, values)| (name, values, true));
    Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
}

/// The share of the table's bytes, as it is or as it was if that is more, that do not match.
async fn stale_share(state: &dyn Session, index: &Index) -> Result<f64> {
    let mut record = index.record.clone();
    let current = record.current_files(state).await?;
    if record.arrow_schema != index.record.arrow_schema {
        return Ok(1.0);
    }
    let (mut fresh, mut total) = (0, 0);
    for file in &current.files {
        total += file.object_meta.size;
        if index.ids.contains_key(&Identity::of(&current.store, file)) {
            fresh += file.object_meta.size;
        }
    }
    let total = total.max(index.source_bytes());
    Ok((total - fresh) as f64 / total.max(1) as f64)
}
