//! How a scan learns of covering indexes, which a crate above this one keeps.

use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::Result;
use datafusion::datasource::physical_plan::FileScanConfig;

#[async_trait]
pub trait OfferIndexes: Send + Sync {
    /// Attaches the indexes that could stand in for a scan to its files.
    async fn offer(&self, state: &dyn Session, scan: &mut FileScanConfig) -> Result<()>;
}

/// The extension under which a session's configuration holds its indexes.
pub struct InstalledIndexes(pub Box<dyn OfferIndexes>);

/// Does nothing in a session without indexes.
pub async fn offer(state: &dyn Session, scan: &mut FileScanConfig) -> Result<()> {
    match state.config().get_extension::<InstalledIndexes>() {
        Some(installed) => installed.0.offer(state, scan).await,
        None => Ok(()),
    }
}
