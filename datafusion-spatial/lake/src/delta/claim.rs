//! Taking a folder for a new table, so that no one else's file is later deleted as the table's.

use datafusion::common::{Result, plan_err};
use futures::{StreamExt, TryStreamExt};
use object_store::ObjectStoreExt;
use object_store::path::Path;

use super::own_files::{UNFINISHED, has_generated_name, is_bookkeeping};
use super::{Log, local};

impl Log {
    /// Runs the `work` that writes and commits the first version.
    pub async fn creating<T>(
        &self,
        is_in_the_way: fn(&Path) -> bool,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.claim(is_in_the_way).await?;
        let outcome = work.await;
        self.release().await;
        outcome
    }

    /// Refuses a folder with a file that `is_in_the_way`, unless an earlier try at the table left it.
    async fn claim(&self, is_in_the_way: fn(&Path) -> bool) -> Result<()> {
        let (folder, marker) = (self.folder(), Path::from(UNFINISHED));
        let mut files = folder.list(None);
        let mut is_marked = false;
        while let Some(file) = files.try_next().await? {
            let path = &file.location;
            if *path == marker || !is_in_the_way(path) {
                continue;
            }
            is_marked = is_marked || self.head(&marker).await?.is_some();
            // A first refresh of a streaming table also writes to a hidden folder.
            if is_marked && (has_generated_name(path) || is_bookkeeping(path)) {
                continue;
            }
            // Another writer has just made the table, as the commit will find.
            if self.store.is_delta_table_location().await? {
                return Ok(());
            }
            return plan_err!(
                "a new Delta table needs an empty folder, but {} holds '{path}'",
                self.url
            );
        }
        folder.put(&marker, Default::default()).await?;
        Ok(())
    }

    /// Ends a claim, unless it still has to vouch for files that no commit names.
    async fn release(&self) {
        let marker = Path::from(UNFINISHED);
        if matches!(self.store.is_delta_table_location().await, Ok(true))
            || (local::has_no_writer(self) && self.folder().list(None).take(2).count().await == 1)
        {
            self.delete(vec![marker]).await.ok();
        }
    }
}
