//! `ALTER TABLE .. CLUSTER BY`, which rewrites no file.

use std::collections::HashMap;

use datafusion::common::Result;
use datafusion::logical_expr::Expr;
use deltalake_core::DeltaTableError;
use deltalake_core::kernel::{Action, MetadataExt};
use deltalake_core::protocol::DeltaOperation;

use crate::delta::{CLUSTER_BY, DeltaTable, NewFiles, Snapshot, check_takes_rows, named};
use crate::sort_key::Key;

/// An empty key is `NONE`.
pub(crate) async fn cluster_by(table: &DeltaTable, key: &[Expr]) -> Result<()> {
    let (read, columns) = (table.current_to_write().await?, table.columns());
    check_takes_rows(&read)?;
    let key = (!key.is_empty()).then(|| Key::new(key, &columns.shown));
    let key = key.transpose()?;
    (key.iter()).try_for_each(|own| columns.check_cluster_key(own))?;
    let text = key.as_ref().map(Key::to_sql);
    let properties = HashMap::from([(CLUSTER_BY.to_owned(), text.clone().unwrap_or_default())]);
    let operation = DeltaOperation::SetTableProperties { properties };
    let prepare = |latest: Option<&Snapshot>| {
        let metadata = read.same_table(latest)?.state.metadata().clone();
        let metadata = match text.clone() {
            Some(text) => metadata.add_config_key(CLUSTER_BY.to_owned(), text),
            None => metadata.remove_config_key(CLUSTER_BY),
        };
        let metadata = Action::Metadata(metadata.map_err(DeltaTableError::from)?);
        Ok(vec![named(&operation, "CLUSTER BY"), metadata])
    };
    let log = table.log();
    (log.commit(Some(&read), operation.clone(), NewFiles::none(log), prepare)).await
}
