//! The `CLUSTER BY` of a table, by which its writes sort their rows.
//!
//! It is a plain property, since Delta's own feature for this would keep other writers out.

use std::sync::Arc;

use datafusion::common::{Result, plan_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};

use super::{Columns, Snapshot};
use crate::sort_key::Key;

/// Holds [`Key::to_sql`].
pub(crate) const CLUSTER_BY: &str = "spatial.clusterBy";

/// The property of a table with this key. It is empty for none.
pub(crate) fn key_property(key: Option<&Key>) -> (String, String) {
    (
        CLUSTER_BY.to_owned(),
        key.map(Key::to_sql).unwrap_or_default(),
    )
}

impl Columns {
    pub fn check_cluster_key(&self, key: &Key) -> Result<()> {
        let mut names = key.columns().iter();
        match names.find(|own| self.partitioned_by.contains(own)) {
            Some(name) => plan_err!("cannot cluster by '{name}', which is a partition column"),
            None => Ok(()),
        }
    }

    pub fn cluster_key(&self, text: &str) -> Result<Key> {
        let key = Key::from_sql(text, &self.shown)?;
        self.check_cluster_key(&key).map(|()| key)
    }

    /// Sorts rows that have these columns, if there is a key.
    pub async fn sort(
        &self,
        rows: SendableRecordBatchStream,
        key: Option<&Key>,
        context: &Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        match key {
            Some(key) => key.sort_as(rows, &self.shown, context).await,
            None => Ok(rows),
        }
    }
}

impl Snapshot {
    /// A key whose columns another program has dropped is none.
    pub fn cluster_key(&self, columns: &Columns) -> Option<Key> {
        columns.cluster_key(self.property(CLUSTER_BY)?).ok()
    }
}
