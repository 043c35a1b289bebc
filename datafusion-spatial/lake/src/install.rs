//! Adding Delta tables and indexes to a session.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Result;
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::execution::SessionStateBuilder;
use datafusion_spatial_formats::indexes::{InstalledIndexes, OfferIndexes};
use datafusion_spatial_metrics::{InstalledLake, Lake, Layout};

use crate::delta::{self, DeltaFactory, DeltaTable};
use crate::index::{self, KnownIndexes};
use crate::streaming;

/// A host's own factory for `STORED AS DELTA` stays. A second call changes nothing.
pub fn install(builder: &mut SessionStateBuilder) {
    let config = builder.config().get_or_insert_default();
    if config.get_extension::<InstalledLake>().is_none() {
        config.set_extension(Arc::new(InstalledLake(Arc::new(DeltaLake))));
        config.set_extension(Arc::new(InstalledIndexes(Box::new(DeltaLake))));
        config.set_extension(Arc::new(KnownIndexes::default()));
    }
    let factories = builder.table_factories().get_or_insert_default();
    (factories.entry(delta::FORMAT.to_owned())).or_insert_with(|| Arc::new(DeltaFactory));
}

struct DeltaLake;

#[async_trait]
impl Lake for DeltaLake {
    async fn table_at(
        &self,
        state: &dyn Session,
        location: &str,
    ) -> Result<Option<Arc<dyn TableProvider>>> {
        let table = match streaming::open(state, location).await? {
            None => DeltaTable::find(state.runtime_env(), location).await?,
            named => named,
        };
        Ok(table.map(|table| Arc::new(table) as _))
    }

    async fn layout_of(&self, table: &dyn TableProvider) -> Result<Option<Layout>> {
        match table.downcast_ref::<DeltaTable>() {
            Some(table) => table.current().await?.layout(&table.schema()).map(Some),
            None => Ok(None),
        }
    }
}

#[async_trait]
impl OfferIndexes for DeltaLake {
    async fn offer(&self, state: &dyn Session, scan: &mut FileScanConfig) -> Result<()> {
        index::offer(state, scan).await
    }
}
