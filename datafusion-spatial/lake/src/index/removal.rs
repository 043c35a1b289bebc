//! Deleting the indexes of a table that is itself being deleted.

use datafusion::catalog::Session;
use datafusion::common::Result;
use datafusion::datasource::listing::ListingTableUrl;

use super::catalog::IndexCatalog;

/// An index that cannot be read is left.
pub(crate) async fn remove_all_of(state: &dyn Session, table: &ListingTableUrl) -> Result<()> {
    let catalog = IndexCatalog::of(state)?;
    for name in catalog.folder.names().await? {
        if let Ok(Some(index)) = catalog.find(&name).await
            && (index.source_urls.iter()).any(|own| own.get_url() == table.get_url())
        {
            catalog.folder.begin_removal(&name).await?;
        }
        catalog.folder.finish_removal(&name).await?;
    }
    Ok(())
}
